package wasmapi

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

	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/arguments"
	"github.com/lockstep/lockstep/workflows/engine"
)

// validateRequest asks for a model's problems. Operations are the server's, or nil if they are not known.
type validateRequest struct {
	project
	Operations []operation `json:"operations"`
}

// operation is a connector's operation, as the gateway lists it.
type operation struct {
	Name   string             `json:"name"`
	Schema *jsonschema.Schema `json:"input_schema"`
}

// validateResult is what a model declares, and what is wrong with it. Files are named as in the project.
type validateResult struct {
	Problems  []engine.Problem `json:"problems"`
	Workflows []idAndTitle     `json:"workflows"`
	// Wanted has the ids of the workflows that the model calls and the project lacks.
	Wanted []string `json:"wanted"`
}

type idAndTitle struct {
	ID    string `json:"id"`
	Title string `json:"title"`
}

func validate(request validateRequest) (validateResult, error) {
	result := validateResult{Workflows: []idAndTitle{}, Wanted: []string{}}
	bundle, err := workflows.Locator(func(id string) (fs.FS, string) {
		result.Wanted = append(result.Wanted, id)
		return nil, ""
	}).ReadBundle(request.folder(), request.Main)
	if problems, exceedsLimit := errors.AsType[workflows.Problems](err); exceedsLimit {
		result.Problems = request.withProjectPaths(problems)
		return result, nil
	}
	if err != nil {
		return result, err
	}
	problems := workflows.Validate(bundle)
	if !workflows.IsDecisionModel(request.Main) {
		compiled, _ := workflows.Compile(bundle)
		for _, workflow := range compiled {
			result.Workflows = append(result.Workflows, idAndTitle{workflow.ID(), cmp.Or(workflow.Title, workflow.ID())})
			problems = append(problems, request.connectorProblems(workflow)...)
		}
	}
	result.Problems = request.withProjectPaths(problems)
	return result, nil
}

// withProjectPaths changes the problems' file names from the bundle's to the project's.
func (request validateRequest) withProjectPaths(problems workflows.Problems) []engine.Problem {
	for i, problem := range problems {
		problems[i].File = path.Join(path.Dir(request.Main), strings.Replace(problem.File, workflows.SiblingFolder+"/", "../", 1))
	}
	return nonNil(problems)
}

// connectorProblems returns a problem for each connector task that this server could not run.
func (request validateRequest) connectorProblems(workflow *workflows.Workflow) (problems workflows.Problems) {
	schemas := map[string]*jsonschema.Schema{}
	for _, each := range request.Operations {
		schemas[each.Name] = each.Schema
	}
	for _, task := range workflow.Connectors {
		problem := engine.Problem{File: task.File, Line: task.Line, Element: task.ElementID, Severity: engine.Error}
		switch schema := schemas[task.Operation]; {
		case request.Operations == nil || task.Operation == "" || task.Operation == agent.Run: // the model's reader checks those two
			continue
		case schema == nil: // a warning, since the model may be meant for another program
			problem.Severity = engine.Warning
			problem.Code = "UNKNOWN_OPERATION"
			problem.Message = fmt.Sprintf("This server has no operation %q.%s", task.Operation, suggest.Hint(task.Operation, slices.Sorted(maps.Keys(schemas))))
		default:
			err := arguments.CheckTask(task, schema)
			if err == nil {
				continue
			}
			problem.Code = "INVALID_ARGUMENT"
			problem.Message = err.Error()
		}
		problems = append(problems, problem)
	}
	workflow.Bundle.Locate(problems)
	return problems
}
