// Package yamlform compiles a workflow written in YAML to BPMN, and maps the problems of that BPMN
// back to the YAML's lines. It also reads agent specs. It never runs anything, and computes no
// layout.
//
// Start with [Compile], and then writeWorkflow in workflow.go. Methods named write... add BPMN
// elements: tasks.go, groups.go and decision.go have those for each kind of activity, and routes.go
// the flows between them. Methods named after a kind of value, such as text or duration, read YAML:
// see scalars.go and values.go. keys.go lists the keys that each mapping may have, and
// expression.go translates JavaScript's operators to FEEL. A mistake is recorded as a problem and
// compilation continues, so that one run reports them all.
//
// A session pins the YAML text, and replay compiles it again. So what a given
// file compiles to must never change: its elements, their order, their ids and
// the text of their expressions. A change to any of them needs a new [Format].
// An author's id holds no dot, and every generated id but start and end does:
//
//	start, end          the workflow's own
//	A.start, A.end      those of the group A
//	A.split, A.end.N    the fork of the parallel A, and the end of its Nth branch
//	A.when, A.next      the gateways before and after A
//	A.error.N           the boundary of A's Nth on_error
//	A.timeout           the boundary of its timeout
//	A.set.N             the script for its Nth variable, from the second
//	A.count.N           the script that counts its Nth route with a max
//	A.limit.N           the gateway that ends that loop
//	A.done              the script that ticks it off, under an any_order with no until
//	A.decision          its table, whose Nth rule is A.rule.N
//	S.to.T              the flow from S to T; a second one is S.to.T.2
//
// This package is not part of the promised API.
package yamlform

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/beevik/etree"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// Format is the version of the form, which a file may state as `lockstep: 1`.
const Format = 1

// MaxBytes limits one file.
const MaxBytes = 1 << 20

// maxProblems limits the problems reported for one file.
const maxProblems = 50

// IsFile reports whether a file of this name could hold a workflow in the YAML form.
func IsFile(name string) bool {
	name = strings.ToLower(name)
	stem, ok := strings.CutSuffix(name, ".yaml")
	if !ok {
		stem, ok = strings.CutSuffix(name, ".yml")
	}
	return ok && !strings.HasSuffix(stem, ".scenarios")
}

// IsWorkflow reports whether YAML text looks like a workflow: it has a top-level key activities, or
// an id and a misspelling of that key. It does not parse, so that a broken workflow is still
// recognised.
func IsWorkflow(text string) bool {
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		return strings.Contains(text, `activities":`) || strings.Contains(text, "activities:")
	}
	margin := -1
	hasID := false
	hasMisspelling := false
	for line := range strings.Lines(text) {
		body := strings.TrimLeft(line, " \t")
		key, _, isKey := strings.Cut(body, ":")
		if !isKey || strings.HasPrefix(body, "#") {
			continue
		}
		if margin < 0 {
			margin = len(line) - len(body)
		}
		key = strings.Trim(key, `"' `)
		if len(line)-len(body) <= margin {
			if key == "activities" {
				return true
			}
			hasID = hasID || key == "id"
			hasMisspelling = hasMisspelling || len(key) >= len("activity") && len(suggest.Similar(key, []string{"activities"})) > 0
		}
	}
	return hasID && hasMisspelling
}

// Model is a YAML workflow as BPMN.
type Model struct {
	// XML is the BPMN file, without a diagram.
	XML []byte
	// Root is XML, parsed.
	Root     *xmldoc.Element
	document *etree.Document
	origins  map[*etree.Element]*origin
}

// Compile translates a file's text, which is UTF-8 with LF line ends. It returns a model or problems, never both.
func Compile(file, text string) (*Model, []engine.Problem) {
	c := &compiler{file: file, origins: map[*etree.Element]*origin{}, flowIDs: map[string]bool{},
		authorIDs: map[string]*yamltree.Node{}, variables: map[string]bool{}, declared: map[string]string{}}
	if root := c.parse(text); root != nil && len(c.problems) == 0 {
		c.writeWorkflow(root)
	}
	if len(c.problems) > 0 {
		slices.SortStableFunc(c.problems, byPosition)
		return nil, slices.Compact(c.problems)
	}
	model := &Model{document: c.document(), origins: c.origins}
	const unreadable = "As BPMN, the workflow cannot be read (%v)."
	var err error
	model.XML, err = model.document.WriteToBytes()
	if err != nil {
		c.report(fileStart, extension.CodeLimit, unreadable, err)
		return nil, c.problems
	}
	model.Root, err = xmldoc.Parse(model.XML)
	if err != nil {
		c.report(fileStart, extension.CodeLimit, unreadable, err)
		return nil, c.problems
	}
	return model, nil
}

func byPosition(a, b engine.Problem) int {
	return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Column, b.Column))
}

// compiler holds the state of one file's translation.
type compiler struct {
	file      string
	problems  []engine.Problem
	currentID string // the id of the activity being read

	definitions *etree.Element
	origins     map[*etree.Element]*origin
	flowIDs     map[string]bool           // of flows
	authorIDs   map[string]*yamltree.Node // the author's ids
	variables   map[string]bool           // the author's, and those generated so far
	declared    map[string]string         // the ids of errors and messages, by kind and name
}

// report records a problem of the current activity, unless there are maxProblems already.
func (c *compiler) report(at yamltree.Position, code, format string, args ...any) {
	if len(c.problems) < maxProblems {
		c.problems = append(c.problems, engine.Problem{File: c.file, Line: at.Line, Column: at.Column,
			Element: c.currentID, Severity: engine.Error, Code: code, Message: fmt.Sprintf(format, args...)})
	}
}

func (c *compiler) malformed(at yamltree.Position, format string, args ...any) {
	c.report(at, extension.CodeMalformed, format, args...)
}

// Locate returns a problem that was found in the model's XML with the position of the YAML that
// caused it, and with the YAML form's terms in its message.
func (m *Model) Locate(problem engine.Problem) engine.Problem {
	written := m.document.Root()
	read := m.Root
	for read.Line < problem.Line {
		i, exact := slices.BinarySearchFunc(read.Children, problem.Line, func(e *xmldoc.Element, line int) int { return cmp.Compare(e.Line, line) })
		if !exact {
			i--
		}
		if i < 0 {
			break
		}
		written = written.ChildElements()[i]
		read = read.Children[i]
	}
	at := m.origins[written].positionFor(problem.Message)
	problem.Line = at.Line
	problem.Column = at.Column
	problem.Message = strings.NewReplacer(" on ls:", " in this ", "ls:", "This ", "autoAdvanceMs", "auto_advance",
		`assurance="identified"`, "assurance: identified", "No flow from the start", "No route from the first activity").Replace(problem.Message)
	return problem
}
