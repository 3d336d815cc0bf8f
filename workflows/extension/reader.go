// Package extension reads Lockstep's own model extensions, the namespace
// urn:lockstep:model:1, and gives them their meaning when a case runs. BPMN and
// CMMN share it, so that an activity or a checkpoint behaves alike in both.
//
// This package is not part of the promised API.
package extension

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// Namespace is that of the extensions.
const Namespace = "urn:lockstep:model:1"

// Zeebe is the namespace of Camunda 8's extensions.
const Zeebe = "http://camunda.org/schema/zeebe/1.0"

// The codes of problems.
const (
	CodeMalformed   = "MALFORMED"
	CodeLimit       = "LIMIT_EXCEEDED"
	CodeDuplicateID = "DUPLICATE_ID"
	CodeDangling    = "DANGLING_REFERENCE"
	CodeExpression  = "BAD_EXPRESSION"
	CodeExtension   = "BAD_EXTENSION"
	CodeUnsupported = "UNSUPPORTED_ELEMENT"
	CodeStructure   = "BAD_STRUCTURE"
	CodeUnreachable = "UNREACHABLE"
	CodeMissingFile = "MISSING_FILE"
	CodeProse       = "CONDITION_NOT_RUN"
	CodeUnbound     = "UNBOUND"
	CodeUnset       = "UNSET_VARIABLE"
	CodeDoubtful    = "DOUBTFUL_CONDITION"
)

// attributes lists each extension element's attributes, separated by spaces.
var attributes = map[string]string{
	"workflow":   "version strict",
	"rule":       "",
	"input":      "name type values required default",
	"step":       "id technique when",
	"output":     "name type values required",
	"check":      "name expect match result optional",
	"prove":      "kind",
	"scope":      "allow deny",
	"resource":   "id",
	"checkpoint": "variable comment when assurance approver default autoAdvanceMs",
	"option":     "id label waives",
	"set":        "name value",
	"decision":   "ref result",
	"connector":  "type result retries timeout",
	"arg":        "name value",
}

// Files tells a reader what lies beside the model.
type Files interface {
	Technique(id string) (string, bool)
	Resource(id string) (string, bool)
	TechniquesLike(id string) []string
	ResourcesLike(id string) []string
}

// Reader reads the extensions of one file, and collects the file's problems.
type Reader struct {
	Problems []engine.Problem
	// Native tells that the file uses Lockstep's extensions, and Plain that it uses neither those nor Zeebe's.
	Native, Plain bool
	// Usage is that of the workflow being read.
	Usage Usage
	// DecisionFiles are the DMN files beside the model, by name.
	DecisionFiles map[string][]byte

	file      string
	root      *xmldoc.Element
	files     Files
	names     []string        // declared variables, which FEEL's lexer needs
	data      map[string]bool // the names of the drawing's data objects
	owners    map[string]string
	decisions *decisions
}

// NewReader prepares to read the file whose root element is given.
func NewReader(file string, root *xmldoc.Element, files Files) *Reader {
	r := &Reader{file: file, root: root, files: files, Plain: true, data: map[string]bool{}}
	r.collectNames(root)
	slices.Sort(r.names)
	r.names = slices.Compact(r.names)
	return r
}

func (r *Reader) collectNames(element *xmldoc.Element) {
	r.Native = r.Native || element.Space == Namespace
	r.Plain = r.Plain && !r.Native && element.Space != Zeebe
	if name := Title(element.Attr("name")); slices.Contains([]string{"dataObject", "dataObjectReference", "property", "caseFileItem"}, element.Name) {
		// A drawing's caption is no variable's name if FEEL could take it for an expression.
		r.data[name] = true
		if strings.Contains(name, "-") && !strings.ContainsAny(name, " ()") {
			r.names = append(r.names, name)
		}
	}
	if element.Space == Namespace {
		for _, attr := range []string{"name", "variable", "comment", "result"} {
			name := element.Attr(attr)
			// A check's name is a command's, and plain words lex without help.
			if strings.ContainsAny(name, " -./+*'") && (element.Name != "check" && element.Name != "arg" || attr != "name") {
				r.names = append(r.names, name)
			}
		}
	}
	for _, child := range element.Children {
		r.collectNames(child)
	}
}

// Errorf records a problem that keeps the workflow from running.
func (r *Reader) Errorf(at *xmldoc.Element, id, code, format string, args ...any) {
	r.report(engine.Error, at, id, code, fmt.Sprintf(format, args...))
}

// Warnf records a problem that the workflow can run with.
func (r *Reader) Warnf(at *xmldoc.Element, id, code, format string, args ...any) {
	r.report(engine.Warning, at, id, code, fmt.Sprintf(format, args...))
}

func (r *Reader) report(severity engine.Severity, at *xmldoc.Element, id, code, message string) {
	r.Problems = append(r.Problems, engine.Problem{
		File: r.file, Line: at.Line, Element: id, Severity: severity, Code: code, Message: message})
}

// MaxPlaceholders bounds the {{ expressions }} of one text, since each that is not closed is followed to the text's end.
const MaxPlaceholders = 200

// TooManyPlaceholders is the message for a text with more.
const TooManyPlaceholders = "This text has more than %d {{ expressions }}. Split it, or move it to a technique."

// Template compiles text with {{ expressions }} in it.
func (r *Reader) Template(at *xmldoc.Element, id, text string) engine.Template {
	if strings.Count(text, "{{") > MaxPlaceholders {
		r.report(engine.Error, at, id, CodeLimit, fmt.Sprintf(TooManyPlaceholders, MaxPlaceholders))
		return nil
	}
	var template engine.Template
	for text = Prose(text); text != ""; {
		before, rest, _ := strings.Cut(text, "{{")
		end := closingBraces(rest)
		if end < 0 {
			return append(template, engine.TemplatePart{Text: text})
		}
		if before != "" {
			template = append(template, engine.TemplatePart{Text: before})
		}
		template = append(template, engine.TemplatePart{Text: rest[:end], Expression: r.Expression(at, id, rest[:end])})
		text = rest[end+2:]
	}
	return template
}

// closingBraces finds the }} that ends an expression, past its own strings and contexts.
func closingBraces(text string) int {
	depth := 0
	quoted := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{':
			depth++
		case c == '}' && depth > 0:
			depth--
		case strings.HasPrefix(text[i:], "}}"):
			return i
		}
	}
	return strings.Index(text, "}}")
}

// Prose trims text, and takes off the indentation that XML gave its lines.
func Prose(text string) string {
	lines := strings.Split(strings.TrimRight(text, " \t\n"), "\n")
	if strings.TrimSpace(lines[0]) != "" {
		// Text that starts on the tag's own line was not laid out, so its indentation is the author's.
		return strings.TrimSpace(text)
	}
	margin := len(text)
	for _, line := range lines {
		if body := strings.TrimLeft(line, " \t"); body != "" {
			margin = min(margin, len(line)-len(body))
		}
	}
	for i, line := range lines {
		lines[i] = line[min(margin, len(line)):]
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// Title is a name on one line: modelling tools keep a label's line breaks.
func Title(name string) string { return strings.Join(strings.Fields(name), " ") }

// Of returns an element's extensions, and reports any that is not among those allowed there.
func (r *Reader) Of(owner *xmldoc.Element, allowed ...string) []*xmldoc.Element {
	var found []*xmldoc.Element
	id := owner.Attr("id")
	for _, holder := range owner.All(owner.Space, "extensionElements") {
		found = append(found, r.children(holder, id, owner.Name, allowed)...)
	}
	for _, stray := range owner.Children {
		if stray.Space == Namespace {
			r.Errorf(stray, id, CodeExtension, "ls:%s stands outside extensionElements, where it has no effect. Move it inside.", stray.Name)
		}
	}
	return found
}

func (r *Reader) children(holder *xmldoc.Element, id, place string, allowed []string) []*xmldoc.Element {
	var found []*xmldoc.Element
	for _, child := range holder.Children {
		switch {
		case child.Space != Namespace:
			if child.Space == "ls" || strings.HasPrefix(child.Space, "urn:lockstep:") {
				r.Errorf(child, id, CodeExtension, "%s is in the namespace %q. Declare xmlns:ls=%q.", child.Name, child.Space, Namespace)
			}
		case !slices.Contains(allowed, child.Name):
			r.Errorf(child, id, CodeExtension, "ls:%s has no meaning on %s.%s", child.Name, place, near.Hint(child.Name, allowed))
		default:
			known := strings.Fields(attributes[child.Name])
			for _, name := range child.AttrNames() {
				if !slices.Contains(known, name) {
					r.Errorf(child, id, CodeExtension, "ls:%s has no attribute %q.%s", child.Name, name, near.Hint(name, known))
				}
			}
			found = append(found, child)
		}
	}
	return found
}

func (r *Reader) required(element *xmldoc.Element, id, attr string) string {
	value := element.Attr(attr)
	if value == "" {
		r.Errorf(element, id, CodeExtension, "ls:%s needs the attribute %q.", element.Name, attr)
	}
	return value
}

// oneOf reads an attribute with a fixed set of values; the first is its default.
func (r *Reader) oneOf(element *xmldoc.Element, id, attr string, values ...string) string {
	value := element.Attr(attr)
	if value != "" && !slices.Contains(values, value) {
		r.Errorf(element, id, CodeExtension, "%s=%q on ls:%s is not one of: %s.", attr, value, element.Name,
			strings.Join(slices.DeleteFunc(slices.Clone(values), func(v string) bool { return v == "" }), ", "))
	} else if value != "" {
		return value
	}
	return values[0]
}

func (r *Reader) flag(element *xmldoc.Element, id, attr string, fallback bool) bool {
	text := element.Attr(attr)
	value, err := strconv.ParseBool(text)
	if err != nil {
		if text != "" {
			r.Errorf(element, id, CodeExtension, "%s=%q on ls:%s is neither true nor false.", attr, text, element.Name)
		}
		return fallback
	}
	return value
}

// distinct reports a name that an earlier sibling took.
func (r *Reader) distinct(seen map[string]bool, element *xmldoc.Element, id, name string) {
	key := element.Name + " " + name
	if seen[key] {
		r.Errorf(element, id, CodeDuplicateID, "ls:%s appears twice. Remove or rename one.", strings.TrimSpace(key))
	}
	seen[key] = true
}

// Declare notes that an element sets a variable, which protects it from the agent elsewhere.
func (r *Reader) Declare(variable, id string) { r.declare(engine.Variable{Name: variable}, id) }

func (r *Reader) declare(variable engine.Variable, id string) {
	if variable.Name == "" {
		return
	}
	r.Usage.declared = append(r.Usage.declared, variable)
	if _, taken := r.owners[variable.Name]; !taken {
		r.owners[variable.Name] = id
	}
}
