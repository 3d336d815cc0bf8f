// Package workflows turns model files into workflows that can run.
//
// A [Bundle] is a model with all the files that it depends on, and a session
// pins one. [Compile] checks it and gives each workflow in it a pure machine,
// whose contract is package engine. Nothing here touches a disk, a network or
// a clock, so it also builds for the browser; package catalog finds the files.
//
// To run a workflow on the engine alone, use [ReadBundle], [Load], [Workflow.Start] and [State.Advance].
// The engine takes its caller's word. For checks, edit scopes, connectors, agents and a signed
// record, use package session. Only the names that docs/embedding.md lists are promised.
package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/bpmn"
	"github.com/lockstep/lockstep/workflows/cmmn"
	"github.com/lockstep/lockstep/workflows/dmn"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/xmldoc"
	"github.com/lockstep/lockstep/workflows/yamlform"
)

// Workflow is a compiled model. It is never changed, and is safe for concurrent use.
type Workflow struct {
	*engine.Definition
	engine.Machine
	Bundle Bundle
	// Digest is the bundle's.
	Digest   string
	Problems Problems
	// Agents holds the specs that its agent:run tasks can name, by id.
	Agents map[string]*agent.Spec
}

// ID is the name by which the workflow is started and called.
func (w *Workflow) ID() string { return w.Definition.ID }

// Advance applies an event by the workflow's machine. An [engine.ChangeObserved] is only
// for the record: it fits any running case, and leaves the case as it is.
func (w *Workflow) Advance(state engine.State, event engine.Event) (engine.Step, error) {
	switch {
	case event.Type == engine.ChangeShared:
		return engine.Step{}, fmt.Errorf("%w: %s passes only between workflows", engine.ErrRejected, event.Type)
	case event.Type != engine.ChangeObserved:
		return w.Machine.Advance(state, event)
	case state == nil || state.Status() != engine.Running:
		return engine.Step{}, fmt.Errorf("%w: %s needs a running case", engine.ErrRejected, event.Type)
	}
	return engine.Step{State: state}, nil
}

type (
	// Problem is a fault in a model, found before it runs. Its fields are File,
	// Line, Column (0 where it is not known), Element, Severity, Code and Message.
	Problem = engine.Problem
	// Severity tells a problem that keeps a model from running from one that does not.
	Severity = engine.Severity
)

// The severities of a problem.
const (
	Error   = engine.Error
	Warning = engine.Warning
)

// Problems are the faults of a model. As an error, they are why it cannot run.
type Problems []Problem

// Err returns the problems that keep a model from running, or nil.
func (p Problems) Err() error {
	fatal := slices.DeleteFunc(slices.Clone(p), func(problem engine.Problem) bool { return problem.Severity != engine.Error })
	if len(fatal) == 0 {
		return nil
	}
	return fatal
}

func (p Problems) Error() string {
	const shown = 3
	var lines []string
	for _, problem := range p[:min(len(p), shown)] {
		place := fmt.Sprintf("%s:%d", problem.File, problem.Line)
		if problem.Column > 0 {
			place += fmt.Sprintf(":%d", problem.Column)
		}
		lines = append(lines, place+": "+problem.Message)
	}
	if len(p) > shown {
		lines = append(lines, fmt.Sprintf("(and %d more)", len(p)-shown))
	}
	return strings.Join(lines, " ")
}

// Compile returns the workflows in a bundle's model, those that cannot run too, and all of the file's problems.
func Compile(bundle Bundle) ([]*Workflow, Problems) {
	compiled, problems := compile(bundle)
	for _, workflow := range compiled {
		problems = append(problems, workflow.withAgents()...)
	}
	return compiled, problems
}

func compile(bundle Bundle) ([]*Workflow, Problems) {
	root, problems := bundle.parse(bundle.Main)
	if root == nil {
		return nil, problems
	}
	if cmmn.IsModel(root) {
		return compileCases(bundle, root)
	}
	if root.Space != bpmn.Namespace || root.Name != "definitions" {
		return nil, fileProblem(bundle.Main, root.Line, extension.CodeMalformed, fmt.Sprintf(
			"The root element is %s in the namespace %q. A BPMN 2.0 file has definitions in %q, and a CMMN 1.1 file in %q.",
			root.Name, root.Space, bpmn.Namespace, cmmn.Namespace))
	}
	var compiled []*Workflow
	digest := bundle.Digest()
	for _, process := range bpmn.Read(bundle.Main, root, newLinker(bundle, root)) {
		compiled = append(compiled, bundle.workflow(digest, process.Definition, process, process.Problems))
		problems = append(problems, process.Problems...)
	}
	if len(compiled) == 0 {
		return nil, fileProblem(bundle.Main, root.Line, extension.CodeStructure, "The file has no process. Add one: a choreography or a conversation cannot be run.")
	}
	return compiled, problems
}

// Validate returns all of a bundle's problems: those of [Compile], and those that take a search, such
// as deadlocks. These do not keep a workflow from loading. The bundle's model may be a DMN file, or an agent spec.
func Validate(bundle Bundle) Problems {
	if IsDecisionModel(bundle.Main) {
		_, problems := dmn.Load(beside{Bundle: bundle}.DecisionFiles())
		return problems
	}
	if text := bundle.Files[bundle.Main]; isAgentSpec(bundle.Main, text) {
		_, problems := yamlform.ReadAgent(bundle.Main, text)
		return problems
	}
	compiled, problems := Compile(bundle)
	var found Problems
	for _, workflow := range compiled {
		if inspector, ok := workflow.Machine.(interface{ Inspect() []engine.Problem }); ok && workflow.Problems.Err() == nil {
			found = append(found, inspector.Inspect()...)
		}
	}
	bundle.Locate(found)
	// A called workflow's errors are its callers' too.
	seen := map[engine.Problem]bool{}
	problems = slices.DeleteFunc(append(problems, found...), func(problem engine.Problem) bool {
		repeated := seen[problem]
		seen[problem] = true
		return repeated
	})
	slices.SortStableFunc(problems, func(a, b engine.Problem) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	return problems
}

// parse returns the root element of one of the bundle's models, or why there is none. A YAML
// model gives BPMN, so pass whatever problems are then found in it through [Bundle.Locate].
func (b Bundle) parse(name string) (*xmldoc.Element, Problems) {
	if yamlform.IsFile(name) {
		return b.translate(name)
	}
	root, err := xmldoc.Parse([]byte(b.Files[name]))
	if fault, ok := errors.AsType[*xmldoc.Error](err); ok {
		code := extension.CodeMalformed
		if fault.Limit {
			code = extension.CodeLimit
		}
		return nil, fileProblem(name, fault.Line, code, sentence(fault.Message))
	}
	return root, nil
}

// workflow makes one of the bundle's workflows. It gives the problems their places in the source, and sorts them by line, in place.
func (b Bundle) workflow(digest string, definition *engine.Definition, machine engine.Machine, problems Problems) *Workflow {
	b.Locate(problems)
	slices.SortStableFunc(problems, func(a, b engine.Problem) int { return cmp.Compare(a.Line, b.Line) })
	if definition.ReadsChange {
		// A variable with an owner is protected, so the agent cannot hide the measured change behind one of its own.
		// The machine keeps the definition that it has, in which an owner would mean that the model declares it.
		definition = new(*definition)
		definition.Owners = maps.Clone(definition.Owners)
		definition.Owners[engine.Change] = "Lockstep"
	}
	return &Workflow{Definition: definition, Machine: machine, Bundle: b, Digest: digest, Problems: problems}
}

// Load returns the bundle's workflow of that id or, for "", the first that can run.
// When the model is at fault, the error is [Problems].
func Load(bundle Bundle, id string) (*Workflow, error) {
	compiled, problems := Compile(bundle)
	var ids []string
	for _, workflow := range compiled {
		if err := workflow.Problems.Err(); err == nil && (id == "" || id == workflow.ID()) {
			return workflow, nil
		} else if id != "" && id == workflow.ID() {
			return nil, err
		}
		ids = append(ids, workflow.ID())
	}
	if id == "" || len(compiled) == 0 {
		return nil, problems.Err()
	}
	return nil, fmt.Errorf("%s has no workflow %q.%s", bundle.Main, id, near.Hint(id, ids))
}

func fileProblem(file string, line int, code, message string) Problems {
	return Problems{{File: file, Line: line, Severity: engine.Error, Code: code, Message: message}}
}

func sentence(message string) string { return strings.ToUpper(message[:1]) + message[1:] + "." }
