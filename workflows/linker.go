package workflows

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/bpmn"
	"github.com/lockstep/lockstep/workflows/cmmn"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/subworkflow"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// maxLinked bounds the workflows that are compiled for the calls into and out of one model's cases.
const maxLinked = 500

func isCaseModel(name string) bool {
	return slices.ContainsFunc([]string{".cmmn", ".cmmn.xml", ".cmmn11.xml", ".cmmn10.xml"},
		func(suffix string) bool { return strings.HasSuffix(strings.ToLower(name), suffix) })
}

// findCase returns the case with that id in a file, or nil.
func findCase(root *xmldoc.Element, id string) *xmldoc.Element {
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
		compiled = append(compiled, bundle.newWorkflow(digest, c.Definition, c, c.Problems))
		problems = append(problems, c.Problems...)
	}
	if len(compiled) == 0 {
		return nil, fileProblem(bundle.Main, root.Line, extension.CodeStructure, "The file has no case. Add one.")
	}
	return compiled, problems
}

// linker compiles the workflows that a case calls, and the cases that a process calls.
type linker struct {
	parsedBundle
	compiled map[string]*subworkflow.Workflow // by notation and id
	reading  []string                         // the ids of the cases being read, outermost first
	linked   int                              // the number of workflows compiled so far
}

func newLinker(bundle Bundle, root *xmldoc.Element) *linker {
	return &linker{parsedBundle: parsedBundle{bundle, map[string]parsedFile{bundle.Main: {root: root}}}, compiled: map[string]*subworkflow.Workflow{}}
}

// readCase compiles a case, and tracks it meanwhile so that a recursive call is detected.
func (l *linker) readCase(file string, root, element *xmldoc.Element) *cmmn.Case {
	l.reading = append(l.reading, element.Attr("id"))
	defer func() { l.reading = l.reading[:len(l.reading)-1] }()
	return cmmn.Read(file, root, element, l)
}

// Case compiles the bundle's case with that id. It returns no workflow and no problem if there is
// no such case.
func (l *linker) Case(id string) (*subworkflow.Workflow, []engine.Problem) {
	return l.link("case", id, func(file string, root *xmldoc.Element) (*subworkflow.Workflow, Problems) {
		element := findCase(root, id)
		if element == nil {
			return nil, nil
		}
		if i := slices.Index(l.reading, id); i >= 0 {
			return nil, fileProblem(file, element.Line, extension.CodeStructure, fmt.Sprintf(
				"The case %s calls itself, through %s. Use a repetition rule instead.", id, strings.Join(l.reading[i:], ", ")))
		}
		c := l.readCase(file, root, element)
		return &subworkflow.Workflow{Definition: c.Definition, Machine: c}, c.Problems
	})
}

// Process is like [linker.Case], for a process.
func (l *linker) Process(id string) (*subworkflow.Workflow, []engine.Problem) {
	return l.link("process", id, func(file string, root *xmldoc.Element) (*subworkflow.Workflow, Problems) {
		if slices.Contains(bpmn.ProcessIDs(root), id) {
			for _, p := range bpmn.Read(file, root, l) {
				if p.Definition.ID == id {
					return &subworkflow.Workflow{Definition: p.Definition, Machine: p}, p.Problems
				}
			}
		}
		return nil, nil
	})
}

// link compiles a workflow from the first file that defines it, and caches it. A failure is not
// cached, because it may depend on the caller, as a recursive call does.
func (l *linker) link(notation, id string, compile func(string, *xmldoc.Element) (*subworkflow.Workflow, Problems)) (*subworkflow.Workflow, []engine.Problem) {
	if workflow := l.compiled[notation+" "+id]; workflow != nil {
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
		if fatal, broken := errors.AsType[Problems](problems.Err()); broken {
			return nil, fatal
		}
		if workflow != nil {
			l.compiled[notation+" "+id] = workflow
			return workflow, nil
		}
	}
	return nil, unreadable
}

// parsedBundle is a bundle that parses each of its models at most once. The BPMN and CMMN readers
// look up other files through it.
type parsedBundle struct {
	Bundle
	parsed map[string]parsedFile
}

// parsedFile is a model's root element, or the problems that prevented parsing it.
type parsedFile struct {
	root     *xmldoc.Element
	problems Problems
}

// file returns one of the bundle's models, parsed.
func (b parsedBundle) file(name string) parsedFile {
	file, known := b.parsed[name]
	if !known {
		file.root, file.problems = b.parse(name)
		b.parsed[name] = file
	}
	return file
}

// Workflow returns the name and the root of the file that defines a process. If none does, it
// returns the problems of an unparsable file that is named after the process.
func (b parsedBundle) Workflow(id string) (string, *xmldoc.Element, []engine.Problem) {
	var problems Problems
	for _, name := range append([]string{b.Main}, slices.Sorted(maps.Keys(b.Files))...) {
		if !IsModel(name) {
			continue
		}
		file := b.file(name)
		if file.root != nil && hasProcess(file.root, id) {
			return name, file.root, nil
		}
		if stem(name) == id {
			problems = file.problems
		}
	}
	return "", nil, problems
}

// DecisionFiles returns the bundle's DMN files, by name.
func (b parsedBundle) DecisionFiles() map[string][]byte {
	files := map[string][]byte{}
	for name, text := range b.Files {
		if IsDecisionModel(name) {
			files[name] = xmldoc.AsFile(text)
		}
	}
	return files
}
