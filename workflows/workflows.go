package workflows

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/bpmn"
	"github.com/lockstep/lockstep/workflows/cmmn"
	"github.com/lockstep/lockstep/workflows/dmn"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
	"github.com/lockstep/lockstep/workflows/xmldoc"
	"github.com/lockstep/lockstep/workflows/yamlform"
)

// Workflow is a compiled BPMN process or CMMN case. Get one from [Load], and run it with
// [Workflow.Start]. It is immutable and safe for concurrent use.
type Workflow struct {
	*engine.Definition
	engine.Machine
	Bundle Bundle
	// Digest is the result of [Bundle.Digest].
	Digest string
	// Problems holds the workflow's errors and warnings. It cannot run if any is an error.
	Problems Problems
	// Agents holds the specs that its agent:run tasks can name, by id.
	Agents map[string]*agent.Spec
}

// ID returns the id by which the workflow is started and called.
func (w *Workflow) ID() string { return w.Definition.ID }

// Advance applies an event with the workflow's machine. It is for hosts; other callers use
// [State.Advance]. An [engine.ChangeObserved] event exists only to be recorded: any running case
// accepts it, and stays the same.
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
	// Problem is an error or a warning about a model, found before it runs. Its fields are File,
	// Line, Column (0 if unknown), Element, Severity, Code and Message.
	Problem = engine.Problem
	// Severity says whether a problem prevents the model from running: an [Error] does, and a
	// [Warning] does not.
	Severity = engine.Severity
)

// The severities of a problem.
const (
	Error   = engine.Error
	Warning = engine.Warning
)

// Problems lists the errors and warnings of a model. [Load] and [ReadBundle] return it as an error
// when the model cannot run; use [errors.As] to get the list.
type Problems []Problem

// Err returns the problems of severity [Error] as a Problems, or nil if there are none.
func (p Problems) Err() error {
	fatal := slices.DeleteFunc(slices.Clone(p), func(problem engine.Problem) bool { return problem.Severity != engine.Error })
	if len(fatal) == 0 {
		return nil
	}
	return fatal
}

// Error returns the first three problems with their positions, and the number of the others.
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

// Compile returns every workflow in a bundle's model, including those that cannot run, and all of
// the model's problems.
func Compile(bundle Bundle) ([]*Workflow, Problems) {
	compiled, problems := compileModel(bundle)
	for _, workflow := range compiled {
		problems = append(problems, workflow.attachAgents()...)
	}
	return compiled, problems
}

// compileModel is [Compile] without the agent specs.
func compileModel(bundle Bundle) ([]*Workflow, Problems) {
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
		compiled = append(compiled, bundle.newWorkflow(digest, process.Definition, process, process.Problems))
		problems = append(problems, process.Problems...)
	}
	if len(compiled) == 0 {
		return nil, fileProblem(bundle.Main, root.Line, extension.CodeStructure, "The file has no process. Add one: a choreography or a conversation cannot be run.")
	}
	return compiled, problems
}

// Validate returns all of a bundle's problems, sorted by file and line. Beyond what [Load] checks,
// it runs slower analyses, such as the search for deadlocks, whose results do not prevent loading.
// The bundle's main file may also be a DMN file or an agent spec.
func Validate(bundle Bundle) Problems {
	if IsDecisionModel(bundle.Main) {
		_, problems := dmn.Load(parsedBundle{Bundle: bundle}.DecisionFiles())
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
	// A called workflow's errors are also reported for each caller, so remove the duplicates.
	seen := map[engine.Problem]bool{}
	problems = slices.DeleteFunc(append(problems, found...), func(problem engine.Problem) bool {
		repeated := seen[problem]
		seen[problem] = true
		return repeated
	})
	slices.SortStableFunc(problems, func(a, b engine.Problem) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	return problems
}

// parse returns the root element of one of the bundle's models, or the problems that prevent
// parsing it. A YAML model is translated to BPMN, so problems found in the result must be passed to
// [Bundle.Locate].
func (b Bundle) parse(name string) (*xmldoc.Element, Problems) {
	if yamlform.IsFile(name) {
		return b.translateYAML(name)
	}
	root, err := xmldoc.ParseText(b.Files[name])
	if parseErr, ok := errors.AsType[*xmldoc.Error](err); ok {
		code := extension.CodeMalformed
		if parseErr.Limit {
			code = extension.CodeLimit
		}
		return nil, fileProblem(name, parseErr.Line, code, sentence(parseErr.Message))
	}
	return root, nil
}

// newWorkflow returns a workflow of this bundle. It modifies problems: it maps each to its position
// in the source, and sorts them by line.
func (b Bundle) newWorkflow(digest string, definition *engine.Definition, machine engine.Machine, problems Problems) *Workflow {
	b.Locate(problems)
	slices.SortStableFunc(problems, func(a, b engine.Problem) int { return cmp.Compare(a.Line, b.Line) })
	if definition.ReadsChange {
		// A variable with an owner is protected, so the agent cannot hide the measured change behind one of its own.
		// This is a copy: in the machine's definition, an owner would mean that the model declares the variable.
		definition = new(*definition)
		definition.Owners = maps.Clone(definition.Owners)
		definition.Owners[engine.Change] = "Lockstep"
	}
	return &Workflow{Definition: definition, Machine: machine, Bundle: b, Digest: digest, Problems: problems}
}

// Load compiles a bundle and returns the workflow with that id or, if id is "", the first workflow
// that can run. If the model has errors, the error is a [Problems].
func Load(bundle Bundle, id string) (*Workflow, error) {
	compiled, problems := Compile(bundle)
	var ids []string
	for _, workflow := range compiled {
		err := workflow.Problems.Err()
		if err == nil && (id == "" || id == workflow.ID()) {
			return workflow, nil
		}
		if id != "" && id == workflow.ID() {
			return nil, err
		}
		ids = append(ids, workflow.ID())
	}
	if id == "" || len(compiled) == 0 {
		return nil, problems.Err()
	}
	return nil, fmt.Errorf("%s has no workflow %q.%s", bundle.Main, id, suggest.Hint(id, ids))
}

// fileProblem returns a list of one error about a file.
func fileProblem(file string, line int, code, message string) Problems {
	return Problems{{File: file, Line: line, Severity: engine.Error, Code: code, Message: message}}
}

// sentence capitalises a message and adds a full stop.
func sentence(message string) string { return strings.ToUpper(message[:1]) + message[1:] + "." }
