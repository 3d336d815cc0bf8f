package engines

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/arguments"
	"github.com/lockstep/lockstep/workflows/engine"
)

// inspection asks what is wrong with a model, on a server that has these operations, if they are known.
type inspection struct {
	project
	Operations []operation `json:"operations"`
}

// operation is as the gateway lists it.
type operation struct {
	Name   string             `json:"name"`
	Schema *jsonschema.Schema `json:"input_schema"`
}

// report is what a model declares, and what is wrong with it. Files are named as in the project.
type report struct {
	Problems  []engine.Problem `json:"problems"`
	Workflows []declared       `json:"workflows"`
	// Wanted has the ids of the workflows that it calls, and that the project lacks.
	Wanted []string `json:"wanted"`
}

type declared struct {
	ID    string `json:"id"`
	Title string `json:"title"`
}

func validate(in inspection) (report, error) {
	found := report{Workflows: []declared{}, Wanted: []string{}}
	bundle, err := workflows.Locator(func(id string) (fs.FS, string) {
		found.Wanted = append(found.Wanted, id)
		return nil, ""
	}).ReadBundle(in.folder(), in.Main)
	problems, pastLimit := errors.AsType[workflows.Problems](err)
	if err != nil && !pastLimit {
		return found, err
	}
	if err == nil {
		problems = workflows.Validate(bundle)
	}
	if err == nil && !workflows.IsDecisionModel(in.Main) {
		compiled, _ := workflows.Compile(bundle)
		for _, workflow := range compiled {
			found.Workflows = append(found.Workflows, declared{workflow.ID(), cmp.Or(workflow.Title, workflow.ID())})
			problems = append(problems, in.misfits(workflow)...)
		}
	}
	for i, problem := range problems {
		problems[i].File = path.Join(path.Dir(in.Main), strings.Replace(problem.File, workflows.SiblingFolder+"/", "../", 1))
	}
	found.Problems = list(problems)
	return found, nil
}

// misfits are the tasks that this server could not run.
func (in inspection) misfits(workflow *workflows.Workflow) (problems workflows.Problems) {
	schemas := map[string]*jsonschema.Schema{}
	for _, each := range in.Operations {
		schemas[each.Name] = each.Schema
	}
	for _, task := range workflow.Connectors {
		problem := engine.Problem{File: task.File, Line: task.Line, Element: task.ElementID, Severity: engine.Error}
		switch schema := schemas[task.Operation]; {
		case in.Operations == nil || task.Operation == "" || task.Operation == agent.Run: // the model's reader checks those two
			continue
		case schema == nil: // a warning, since the model may be meant for another program
			problem.Severity = engine.Warning
			problem.Code = "UNKNOWN_OPERATION"
			problem.Message = fmt.Sprintf("This server has no operation %q.%s", task.Operation, near.Hint(task.Operation, slices.Sorted(maps.Keys(schemas))))
		default:
			err := arguments.CheckTask(task, schema)
			if err == nil {
				continue
			}
			problem.Code, problem.Message = "INVALID_ARGUMENT", err.Error()
		}
		problems = append(problems, problem)
	}
	workflow.Bundle.Locate(problems)
	return problems
}
