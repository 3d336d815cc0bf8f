// Package extension implements Lockstep's extensions to BPMN and CMMN: the XML elements in the
// namespace urn:lockstep:model:1, such as ls:check and ls:checkpoint. Both engines use it, so that
// an activity or a checkpoint behaves the same way in both.
//
// It has two halves. [Reader] (reader.go, declarations.go, expressions.go) compiles the extensions
// when a model is loaded, and collects the model's problems. The functions in runtime.go apply them
// while a case runs. Like the engines, the package must never do I/O or read a clock.
//
// This package is not part of the promised API.
package extension

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// Namespace is the XML namespace of Lockstep's extensions.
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

// knownAttributes lists the attributes of each extension element, separated by spaces.
var knownAttributes = map[string]string{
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

// Files gives a reader access to the techniques and resources that belong to the model.
type Files interface {
	// Technique returns the text of a technique, and whether it exists.
	Technique(id string) (string, bool)
	// Resource returns the text of a resource, and whether it exists.
	Resource(id string) (string, bool)
	// SuggestTechniques returns the ids to suggest in place of an unknown technique.
	SuggestTechniques(id string) []string
	// SuggestResources returns the ids to suggest in place of an unknown resource.
	SuggestResources(id string) []string
}

// Reader reads the extensions of one file, and collects the file's problems.
type Reader struct {
	Problems []engine.Problem
	// UsesLockstep is true if the file uses Lockstep's extensions. Such a file is held to stricter rules.
	UsesLockstep bool
	// IsPlainDrawing is true if the file uses neither Lockstep's extensions nor Zeebe's. Its
	// conditions may then be prose.
	IsPlainDrawing bool
	// Usage records how the workflow being read uses its variables.
	Usage Usage
	// DecisionFiles holds the DMN files of the model's bundle, by name.
	DecisionFiles map[string][]byte

	file          string
	root          *xmldoc.Element
	files         Files
	variableNames []string          // names with spaces or operators, which FEEL's lexer must know
	dataObjects   map[string]bool   // the names of the drawing's data objects
	owners        map[string]string // becomes [engine.Definition.Owners]
	decisions     *decisionSet      // loaded on first use
}

// NewReader prepares to read the file whose root element is given.
func NewReader(file string, root *xmldoc.Element, files Files) *Reader {
	r := &Reader{file: file, root: root, files: files, IsPlainDrawing: true, dataObjects: map[string]bool{}}
	r.collectNames(root)
	slices.Sort(r.variableNames)
	r.variableNames = slices.Compact(r.variableNames)
	return r
}

// collectNames walks the elements to find the variable names and the extensions that the file uses.
func (r *Reader) collectNames(element *xmldoc.Element) {
	r.UsesLockstep = r.UsesLockstep || element.Space == Namespace
	r.IsPlainDrawing = r.IsPlainDrawing && !r.UsesLockstep && element.Space != Zeebe
	if name := OneLine(element.Attr("name")); slices.Contains([]string{"dataObject", "dataObjectReference", "property", "caseFileItem"}, element.Name) {
		r.dataObjects[name] = true
		// A caption is not taken as a variable's name if FEEL could parse it as an expression.
		if strings.Contains(name, "-") && !strings.ContainsAny(name, " ()") {
			r.variableNames = append(r.variableNames, name)
		}
	}
	if element.Space == Namespace {
		for _, attr := range []string{"name", "variable", "comment", "result"} {
			name := element.Attr(attr)
			// The name of a check or an argument is not a variable. The lexer needs no help with a
			// name that is a single word.
			if strings.ContainsAny(name, " -./+*'") && (element.Name != "check" && element.Name != "arg" || attr != "name") {
				r.variableNames = append(r.variableNames, name)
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

// Extensions returns an element's Lockstep extensions, and reports a problem for each that is not
// in allowed. Called with no allowed names, it only checks that the element has none.
func (r *Reader) Extensions(owner *xmldoc.Element, allowed ...string) []*xmldoc.Element {
	var found []*xmldoc.Element
	id := owner.Attr("id")
	for _, holder := range owner.All(owner.Space, "extensionElements") {
		found = append(found, r.extensionChildren(holder, id, owner.Name, allowed)...)
	}
	for _, stray := range owner.Children {
		if stray.Space == Namespace {
			r.Errorf(stray, id, CodeExtension, "ls:%s stands outside extensionElements, where it has no effect. Move it inside.", stray.Name)
		}
	}
	return found
}

// extensionChildren returns the children of holder that are allowed extensions. It reports other
// extensions, unknown attributes and misspelled namespaces. place names the holder in messages.
func (r *Reader) extensionChildren(holder *xmldoc.Element, id, place string, allowed []string) []*xmldoc.Element {
	var found []*xmldoc.Element
	for _, child := range holder.Children {
		switch {
		case child.Space != Namespace:
			if child.Space == "ls" || strings.HasPrefix(child.Space, "urn:lockstep:") {
				r.Errorf(child, id, CodeExtension, "%s is in the namespace %q. Declare xmlns:ls=%q.", child.Name, child.Space, Namespace)
			}
		case !slices.Contains(allowed, child.Name):
			r.Errorf(child, id, CodeExtension, "ls:%s has no meaning on %s.%s", child.Name, place, suggest.Hint(child.Name, allowed))
		default:
			known := strings.Fields(knownAttributes[child.Name])
			for _, name := range child.AttrNames() {
				if !slices.Contains(known, name) {
					r.Errorf(child, id, CodeExtension, "ls:%s has no attribute %q.%s", child.Name, name, suggest.Hint(name, known))
				}
			}
			found = append(found, child)
		}
	}
	return found
}

// requiredAttr returns an attribute's value, and reports a problem if it is empty.
func (r *Reader) requiredAttr(element *xmldoc.Element, id, attr string) string {
	value := element.Attr(attr)
	if value == "" {
		r.Errorf(element, id, CodeExtension, "ls:%s needs the attribute %q.", element.Name, attr)
	}
	return value
}

// enumAttr returns an attribute that must have one of the given values. The first value is the
// default.
func (r *Reader) enumAttr(element *xmldoc.Element, id, attr string, values ...string) string {
	value := element.Attr(attr)
	if value == "" {
		return values[0]
	}
	if slices.Contains(values, value) {
		return value
	}
	choices := slices.DeleteFunc(slices.Clone(values), func(v string) bool { return v == "" })
	r.Errorf(element, id, CodeExtension, "%s=%q on ls:%s is not one of: %s.", attr, value, element.Name, strings.Join(choices, ", "))
	return values[0]
}

// boolAttr returns a boolean attribute, or fallback if it is absent or invalid.
func (r *Reader) boolAttr(element *xmldoc.Element, id, attr string, fallback bool) bool {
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

// checkUnique reports a problem if an earlier sibling of the same kind had this name, and adds the
// name to seen.
func (r *Reader) checkUnique(seen map[string]bool, element *xmldoc.Element, id, name string) {
	key := element.Name + " " + name
	if seen[key] {
		r.Errorf(element, id, CodeDuplicateID, "ls:%s appears twice. Remove or rename one.", strings.TrimSpace(key))
	}
	seen[key] = true
}

// Declare records that the element id sets a variable. The agent may then not set that variable
// anywhere else.
func (r *Reader) Declare(variable, id string) { r.declareTyped(engine.Variable{Name: variable}, id) }

// declareTyped is [Reader.Declare] for a variable whose type or values are known.
func (r *Reader) declareTyped(variable engine.Variable, id string) {
	if variable.Name == "" {
		return
	}
	r.Usage.declared = append(r.Usage.declared, variable)
	if _, taken := r.owners[variable.Name]; !taken {
		r.owners[variable.Name] = id
	}
}
