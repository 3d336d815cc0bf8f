package bpmn

import (
	"maps"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/subworkflow"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// Library gives the reader access to the other files of the model's bundle.
type Library interface {
	extension.Files
	// Workflow returns the file that defines a process. If root is nil, the problems, if any, say
	// why the file that should define it cannot be read.
	Workflow(id string) (file string, root *xmldoc.Element, problems []engine.Problem)
	// Case compiles a CMMN case. It returns no workflow and no problem if there is no case with
	// that id.
	Case(id string) (*subworkflow.Workflow, []engine.Problem)
	// DecisionFiles returns the DMN files, by name.
	DecisionFiles() map[string][]byte
}

// linker reads a file, and each file that it calls into, once.
type linker struct {
	library Library
	files   map[string]*reader
	unread  []*reader
}

// Read compiles every process in a file. A process with an error among its problems cannot run.
func Read(file string, root *xmldoc.Element, library Library) []*Process {
	l := &linker{library: library, files: map[string]*reader{}}
	main := l.open(file, root)
	var all []*Process
	for ; len(l.unread) > 0; l.unread = l.unread[1:] {
		r := l.unread[0]
		for _, p := range r.processes {
			r.readProcess(p)
			all = append(all, p)
		}
	}
	ownProblems := map[*Process][]engine.Problem{}
	for _, p := range all {
		ownProblems[p] = p.Problems
		p.describePaths()
	}
	for _, p := range all {
		p.dropBrokenPartners(ownProblems)
	}
	for _, p := range all {
		p.mergeReachable(ownProblems)
		for _, activity := range p.declared.Activities {
			if p.file != file { // the agent would otherwise see only the top-level workflow's rules
				activity.Rules = slices.Concat(p.declared.Rules, activity.Rules)
			}
		}
	}
	return main.processes
}

// open returns the reader of a file. On first use it creates the reader and queues the file to be
// read.
func (l *linker) open(file string, root *xmldoc.Element) *reader {
	if l.files[file] == nil {
		l.files[file] = newReader(l, file, root)
		l.unread = append(l.unread, l.files[file])
	}
	return l.files[file]
}

// findCallee returns the process with that id from this file or another of the bundle, or nil.
func (r *reader) findCallee(id string) *Process {
	if r.byID[id] != nil || id == "" {
		return r.processOf[id]
	}
	file, root, problems := r.linker.library.Workflow(id)
	r.Problems = append(r.Problems, problems...)
	if root == nil {
		return nil
	}
	return r.linker.open(file, root).processOf[id]
}

// ProcessIDs returns the ids of a file's processes.
func ProcessIDs(root *xmldoc.Element) []string {
	var ids []string
	for _, element := range root.All(Namespace, "process") {
		ids = append(ids, element.Attr("id"))
	}
	return ids
}

// ExternalCalls returns the ids of the workflows that a file calls and does not define.
func ExternalCalls(root *xmldoc.Element) []string {
	var ids []string
	for element := range root.Descendants() {
		if element.Space == Namespace && element.Name == "callActivity" {
			id := calledID(element)
			if id != "" && !slices.ContainsFunc(root.Children, func(child *xmldoc.Element) bool { return child.Attr("id") == id }) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

// hasNoErrors reports whether all of the problems are warnings.
func hasNoErrors(problems []engine.Problem) bool {
	return !slices.ContainsFunc(problems, func(problem engine.Problem) bool { return problem.Severity == engine.Error })
}

// dropBrokenPartners stops sending messages to pools that have errors. They are treated as external
// participants, so that they do not prevent this process from running.
func (p *Process) dropBrokenPartners(ownProblems map[*Process][]engine.Problem) {
	broken := func(pool *Process) bool {
		return pool != nil && slices.ContainsFunc(pool.findReachable(false), func(q *Process) bool { return !hasNoErrors(ownProblems[q]) })
	}
	if slices.ContainsFunc(p.partners, broken) {
		p.partners = slices.DeleteFunc(p.partners, broken)
		for n := range p.root.descendants() {
			n.messages = slices.DeleteFunc(n.messages, func(l outgoingMessage) bool { return broken(l.pool) })
		}
	}
}

// findReachable returns p and every process that it calls, directly or not. If withPartners is
// true, it also follows the pools that messages start.
func (p *Process) findReachable(withPartners bool) []*Process {
	reach := []*Process{p}
	for i := 0; i < len(reach); i++ {
		next := reach[i].callees
		if withPartners {
			next = slices.Concat(next, reach[i].partners)
		}
		for _, other := range next {
			if !slices.Contains(reach, other) {
				reach = append(reach, other)
			}
		}
	}
	return reach
}

// mergeReachable builds p.Definition and p.Problems from those of every process and case that can
// run in a case of p. Of the other processes' problems, it takes only the errors.
func (p *Process) mergeReachable(ownProblems map[*Process][]engine.Problem) {
	p.reachable = p.findReachable(true)
	merged := p.declared
	merged.Activities = nil
	merged.Conditions = nil
	merged.Owners = map[string]string{}
	p.Problems = nil
	merged.Connectors = nil
	for _, q := range slices.Backward(p.reachable) {
		maps.Copy(merged.Owners, q.declared.Owners)
	}
	for _, q := range p.reachable {
		merged.Activities = append(merged.Activities, q.declared.Activities...)
		merged.Connectors = append(merged.Connectors, q.declared.Connectors...)
		merged.Conditions = append(merged.Conditions, q.declared.Conditions...)
		for _, problem := range ownProblems[q] {
			if q == p || problem.Severity == engine.Error {
				p.Problems = append(p.Problems, problem)
			}
		}
	}
	position := map[string]int{}
	unset, readsChange := extension.WithoutChange(p.unsetReads())
	merged.ReadsChange = readsChange
	for _, read := range unset {
		if i, seen := position[read.Name]; !seen {
			position[read.Name] = len(merged.Undeclared)
			merged.Undeclared = append(merged.Undeclared, read.Variable)
		} else if read.Type != "" {
			merged.Undeclared[i] = read.Variable
		}
	}
	for _, q := range p.reachable {
		for _, called := range q.cases {
			called.MergeInto(&merged)
		}
	}
	p.Definition = &merged
}

// unsetReads returns the places, in every reachable process, that read a variable which nothing
// declares or sets.
func (p *Process) unsetReads() []extension.Read {
	set := map[string]bool{engine.NotesFolder: true, engine.CaughtError: true, loopCounter: true}
	var reads []extension.Read
	for _, q := range p.reachable {
		for name := range q.declared.Owners {
			set[name] = true
		}
		for _, name := range q.usage.Sets {
			set[name] = true
		}
		for _, read := range q.usage.Reads {
			if _, counter := (loopProgress{}).counter(read.Name); !counter && !q.hasInput(read.Name) && !p.hasInput(read.Name) {
				reads = append(reads, read)
			}
		}
	}
	return slices.DeleteFunc(reads, func(read extension.Read) bool { return set[read.Name] })
}
