// Package graph reads DMN files into a graph of compiled elements, and evaluates its decisions. A
// mistake in a file is reported as a problem and never panics, and the element that has it
// evaluates to null. Nothing here does I/O.
//
// Start with [Load], which lists the passes over the files. files.go finds the elements and links
// their requirements, and types.go reads item definitions. logic.go resolves the names in an
// element's logic, which boxes.go and tables.go translate. evaluate.go runs the result, and
// outcome.go records how the value came about.
//
// This package is not part of the promised API.
package graph

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel/boxed"
	"github.com/lockstep/lockstep/workflows/feel/compile"
	"github.com/lockstep/lockstep/workflows/feel/values"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// The codes of problems. The first seven mean the same as in a workflow.
const (
	codeMalformed   = "MALFORMED"
	codeLimit       = "LIMIT_EXCEEDED"
	codeDuplicateID = "DUPLICATE_ID"
	codeDangling    = "DANGLING_REFERENCE"
	codeExpression  = "BAD_EXPRESSION"
	codeUnsupported = "UNSUPPORTED_ELEMENT"
	codeStructure   = "BAD_STRUCTURE"
	codeCycle       = "CYCLE"
	codeUnknownName = "UNKNOWN_NAME"
	codeOverlap     = "OVERLAPPING_RULES"
	codeGap         = "TABLE_GAP"
)

// Kind is the name of an element's XML tag.
type Kind string

// The kinds of element that take part in an evaluation.
const (
	InputData Kind = "inputData"
	Decision  Kind = "decision"
	Knowledge Kind = "businessKnowledgeModel"
	Service   Kind = "decisionService"
)

// Element is a node of the requirement graph. It is immutable once Load returns.
type Element struct {
	Kind     Kind
	ID, Name string
	File     string
	Line     int

	variable string       // the name by which other elements refer to it
	declared *values.Type // the type of its variable
	model    *model
	source   *xmldoc.Element // dropped after loading

	// requires are its requirements, and bindings what each name in its logic stands for.
	requires []*Element
	bindings map[string]binding
	// reads are the input data that its logic names, and undeclared the names that nothing declares.
	reads      []*Element
	undeclared []string
	logic      *compile.Program

	// The inputs and output decisions of a service.
	params, outputs []*Element
}

// binding is what a name in an element's logic refers to: an element, one output of that element's
// table, or the elements required from an import.
type binding struct {
	element  *Element
	output   string
	imported []*Element
}

// model is one file.
type model struct {
	*loader
	file      string
	namespace string
	root      *xmldoc.Element // dropped after loading
	space     string          // the XML namespace of its version of DMN
	imports   []modelImport
	// aliases are the names under which other files import it.
	aliases    []string
	elements   []*Element
	byID       map[string]*Element
	byVariable map[string]*Element
	types      map[string]*values.Type
	vocabulary boxed.Vocabulary
	hasInputs  bool
}

type modelImport struct {
	name  string
	model *model
}

// loader holds the files and the problems of one call of Load.
type loader struct {
	models   []*model
	problems []engine.Problem
}

// Load reads files by name, and returns their elements and problems in order of file and line.
func Load(files map[string][]byte) ([]*Element, []engine.Problem) {
	l := new(loader)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		l.addFile(name, files[name])
	}
	// Each pass needs the one before it to be complete in every file.
	for _, pass := range []func(*model){
		(*model).resolveImports, (*model).collectNames, (*model).defineTypes, (*model).breakTypeCycles,
		(*model).link, (*model).compile,
	} {
		for _, m := range l.models {
			pass(m)
		}
	}
	var elements []*Element
	for _, m := range l.models {
		elements = append(elements, m.elements...)
	}
	reportCycles(elements)
	for _, e := range elements {
		e.source = nil
		e.model.root = nil
	}
	slices.SortStableFunc(l.problems, func(a, b engine.Problem) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
	return elements, l.problems
}

func (m *model) errorf(at *xmldoc.Element, id, code, format string, args ...any) {
	m.report(engine.Error, at.Line, id, code, fmt.Sprintf(format, args...))
}

func (m *model) warnf(at *xmldoc.Element, id, code, format string, args ...any) {
	m.report(engine.Warning, at.Line, id, code, fmt.Sprintf(format, args...))
}

func (m *model) report(severity engine.Severity, line int, id, code, message string) {
	m.problems = append(m.problems, engine.Problem{File: m.file, Line: line, Element: id, Severity: severity, Code: code, Message: message})
}

// maxHints is the number of problems after which messages stop offering near names, which is slow.
const maxHints = 50

func (m *model) all(parent *xmldoc.Element, name string) []*xmldoc.Element {
	return parent.All(m.space, name)
}

func (m *model) first(parent *xmldoc.Element, name string) *xmldoc.Element {
	return parent.First(m.space, name)
}

// text returns the FEEL text of a literal expression or of unary tests.
func (m *model) text(x *xmldoc.Element) string { return strings.TrimSpace(m.first(x, "text").Text()) }

// key returns the element's id, or its name if it has none. It identifies the element in problems
// and rows.
func (e *Element) key() string { return cmp.Or(e.ID, e.Name) }
