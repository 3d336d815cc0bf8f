package workflows

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/bpmn"
	"github.com/lockstep/lockstep/workflows/cmmn"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/guest"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// maxLinked bounds the workflows that are compiled for the calls into and out of one model's cases.
const maxLinked = 500

func isCaseModel(name string) bool {
	return slices.ContainsFunc([]string{".cmmn", ".cmmn.xml", ".cmmn11.xml", ".cmmn10.xml"},
		func(suffix string) bool { return strings.HasSuffix(strings.ToLower(name), suffix) })
}

// caseIn returns a file's case of that id, or nil.
func caseIn(root *xmldoc.Element, id string) *xmldoc.Element {
	for _, element := range cmmn.Cases(root) {
		if element.Attr("id") == id {
			return element
		}
	}
	return nil
}

// compileCases is [Compile] for a CMMN file.
func compileCases(bundle Bundle, root *xmldoc.Element) (compiled []*Workflow, problems Problems) {
	library := newLinker(bundle, root)
	digest := bundle.Digest()
	for _, element := range cmmn.Cases(root) {
		c := library.readCase(bundle.Main, root, element)
		compiled = append(compiled, bundle.workflow(digest, c.Definition, c, c.Problems))
		problems = append(problems, c.Problems...)
	}
	if len(compiled) == 0 {
		return nil, fileProblem(bundle.Main, root.Line, extension.CodeStructure, "The file has no case. Add one.")
	}
	return compiled, problems
}

// linker compiles the workflows that a case calls, and the cases that a process calls.
type linker struct {
	beside
	done   map[string]*guest.Workflow // by notation and id
	open   []string                   // the cases being read, outermost first
	linked int
}

func newLinker(bundle Bundle, root *xmldoc.Element) *linker {
	return &linker{beside: beside{bundle, map[string]parsedFile{bundle.Main: {root: root}}}, done: map[string]*guest.Workflow{}}
}

func (l *linker) readCase(file string, root, element *xmldoc.Element) *cmmn.Case {
	l.open = append(l.open, element.Attr("id"))
	defer func() { l.open = l.open[:len(l.open)-1] }()
	return cmmn.Read(file, root, element, l)
}

// Case compiles the bundle's case of that id. With no workflow and no problem, there is none.
func (l *linker) Case(id string) (*guest.Workflow, []engine.Problem) {
	return l.link("case", id, func(file string, root *xmldoc.Element) (*guest.Workflow, Problems) {
		element := caseIn(root, id)
		if element == nil {
			return nil, nil
		}
		if i := slices.Index(l.open, id); i >= 0 {
			return nil, fileProblem(file, element.Line, extension.CodeStructure, fmt.Sprintf(
				"The case %s calls itself, by way of %s. Use a repetition rule instead.", id, strings.Join(l.open[i:], ", ")))
		}
		c := l.readCase(file, root, element)
		return &guest.Workflow{Definition: c.Definition, Machine: c}, c.Problems
	})
}

// Process is [linker.Case] for a process.
func (l *linker) Process(id string) (*guest.Workflow, []engine.Problem) {
	return l.link("process", id, func(file string, root *xmldoc.Element) (*guest.Workflow, Problems) {
		if slices.Contains(bpmn.Provides(root), id) {
			for _, p := range bpmn.Read(file, root, l) {
				if p.Definition.ID == id {
					return &guest.Workflow{Definition: p.Definition, Machine: p}, p.Problems
				}
			}
		}
		return nil, nil
	})
}

// link compiles a workflow from the first file that has it. A failure is not kept, since it may depend on who asks.
func (l *linker) link(notation, id string, compile func(string, *xmldoc.Element) (*guest.Workflow, Problems)) (*guest.Workflow, []engine.Problem) {
	if workflow := l.done[notation+" "+id]; workflow != nil {
		return workflow, nil
	}
	if l.linked > maxLinked {
		return nil, fileProblem(l.Main, 1, extension.CodeLimit, fmt.Sprintf("Its cases call, or are called, more than %d times over. Split the model.", maxLinked))
	}
	var unreadable Problems
	for _, name := range append([]string{l.Main}, slices.Sorted(maps.Keys(l.Files))...) {
		if name != l.Main && !IsModel(name) {
			continue
		}
		file := l.file(name)
		if file.root == nil {
			if stem(name) == id {
				unreadable = file.problems
			}
			continue
		}
		workflow, problems := compile(name, file.root)
		if workflow != nil {
			l.linked++
		}
		if fatal, broken := problems.Err().(Problems); broken { //nolint:errorlint // Err returns Problems or nil
			return nil, fatal
		} else if workflow != nil {
			l.done[notation+" "+id] = workflow
			return workflow, nil
		}
	}
	return nil, unreadable
}
