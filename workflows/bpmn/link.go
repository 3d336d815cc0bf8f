package bpmn

import (
	"maps"
	"slices"

	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/guest"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

// Library is what lies beside a model.
type Library interface {
	extension.Files
	// Workflow finds the file that has a workflow. With a file but no root, the problems say why it cannot be read.
	Workflow(id string) (file string, root *xmldoc.Element, problems []engine.Problem)
	// Case compiles a CMMN case. With no workflow and no problem, there is none of that id.
	Case(id string) (*guest.Workflow, []engine.Problem)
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
	own := map[*Process][]engine.Problem{}
	for _, p := range all {
		own[p] = p.Problems
		p.describeWays()
	}
	for _, p := range all {
		p.dropBrokenPartners(own)
	}
	for _, p := range all {
		p.gather(own)
		for _, activity := range p.own.Activities {
			if p.file != file { // the agent is shown only the rules of the session's workflow
				activity.Rules = slices.Concat(p.own.Rules, activity.Rules)
			}
		}
	}
	return main.processes
}

func (l *linker) open(file string, root *xmldoc.Element) *reader {
	if l.files[file] == nil {
		l.files[file] = newReader(l, file, root)
		l.unread = append(l.unread, l.files[file])
	}
	return l.files[file]
}

// callee finds a process in the file itself, or else beside it.
func (r *reader) callee(id string) *Process {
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

// Provides lists the ids of a file's processes.
func Provides(root *xmldoc.Element) []string {
	var ids []string
	for _, element := range root.All(Namespace, "process") {
		ids = append(ids, element.Attr("id"))
	}
	return ids
}

// Calls lists the workflows that a file calls and does not have.
func Calls(root *xmldoc.Element) []string {
	var ids []string
	for element := range root.Descendants() {
		if element.Space == Namespace && element.Name == "callActivity" {
			id := calledID(element)
			if id != "" && !slices.ContainsFunc(root.Children, func(own *xmldoc.Element) bool { return own.Attr("id") == id }) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

func runnable(problems []engine.Problem) bool {
	return !slices.ContainsFunc(problems, func(problem engine.Problem) bool { return problem.Severity == engine.Error })
}

// dropBrokenPartners makes a pool that cannot run part of the outside world, so that it does not stop this one.
func (p *Process) dropBrokenPartners(own map[*Process][]engine.Problem) {
	broken := func(pool *Process) bool {
		return pool != nil && slices.ContainsFunc(pool.reached(false), func(q *Process) bool { return !runnable(own[q]) })
	}
	if slices.ContainsFunc(p.partners, broken) {
		p.partners = slices.DeleteFunc(p.partners, broken)
		for n := range p.root.descendants() {
			n.letters = slices.DeleteFunc(n.letters, func(l letter) bool { return broken(l.pool) })
		}
	}
}

func (p *Process) reached(withPartners bool) []*Process {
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

// gather adds to a process's definition and problems those of all that can run in its case.
func (p *Process) gather(own map[*Process][]engine.Problem) {
	p.reach = p.reached(true)
	whole := p.own
	whole.Activities = nil
	whole.Conditions = nil
	whole.Owners = map[string]string{}
	p.Problems = nil
	whole.Connectors = nil
	for _, q := range slices.Backward(p.reach) {
		maps.Copy(whole.Owners, q.own.Owners)
	}
	for _, q := range p.reach {
		whole.Activities = append(whole.Activities, q.own.Activities...)
		whole.Connectors = append(whole.Connectors, q.own.Connectors...)
		whole.Conditions = append(whole.Conditions, q.own.Conditions...)
		for _, problem := range own[q] {
			if q == p || problem.Severity == engine.Error {
				p.Problems = append(p.Problems, problem)
			}
		}
	}
	place := map[string]int{}
	unset, readsChange := extension.WithoutChange(p.unsetReads())
	whole.ReadsChange = readsChange
	for _, read := range unset {
		if i, seen := place[read.Name]; !seen {
			place[read.Name] = len(whole.Undeclared)
			whole.Undeclared = append(whole.Undeclared, read.Variable)
		} else if read.Type != "" {
			whole.Undeclared[i] = read.Variable
		}
	}
	for _, q := range p.reach {
		for _, called := range q.cases {
			called.Join(&whole)
		}
	}
	p.Definition = &whole
}

// unsetReads lists the places, in all that the process reaches, that read a variable which nothing declares or sets.
func (p *Process) unsetReads() []extension.Read {
	set := map[string]bool{engine.NotesFolder: true, engine.CaughtError: true, loopCounter: true}
	var reads []extension.Read
	for _, q := range p.reach {
		for name := range q.own.Owners {
			set[name] = true
		}
		for _, name := range q.usage.Sets {
			set[name] = true
		}
		for _, read := range q.usage.Reads {
			if _, counter := (progress{}).count(read.Name); !counter && !q.takes(read.Name) && !p.takes(read.Name) {
				reads = append(reads, read)
			}
		}
	}
	return slices.DeleteFunc(reads, func(read extension.Read) bool { return set[read.Name] })
}
