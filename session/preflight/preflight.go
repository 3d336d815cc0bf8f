// Package preflight checks that a program has the operations and the model providers that a workflow calls.
//
// [Problems] is for the author of a workflow, and [RequireRunnable] for a session that is about to start. The package runs no operation.
//
// This package is not part of the promised API.
package preflight

import (
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/connector/builtin"
	"github.com/lockstep/lockstep/session/model"
	"github.com/lockstep/lockstep/session/model/modelcall"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/arguments"
	"github.com/lockstep/lockstep/workflows/engine"
)

// BuiltIn returns the built-in operations, for their names and schemas. It needs no home.
func BuiltIn() *connector.Registry {
	registry, _ := connector.NewRegistry(builtin.New("").Operations()...) // their names are valid
	return registry
}

// Problems finds the tasks that name an operation which the registry lacks, or call one wrongly, and the agents
// with a tool that it lacks. An operation that some other program may register is only a warning.
func Problems(workflow *workflows.Workflow, operations *connector.Registry) workflows.Problems {
	var problems workflows.Problems
	missingTools := agentToolProblems(workflow, operations)
	for _, task := range workflow.Connectors {
		problem := engine.Problem{File: task.File, Line: task.Line, Element: task.ElementID, Severity: engine.Error}
		if task.Operation == agent.Run {
			for _, message := range missingTools {
				problem.Severity = engine.Warning
				problem.Code = connector.Unknown
				problem.Message = message
				problems = append(problems, problem)
			}
			missingTools = nil // they are reported once, at the first such task
			continue
		}
		err := checkTask(task, operations)
		if err == nil {
			continue
		}
		cause := connector.ErrorOf(err)
		problem.Code = cause.Code
		problem.Message = cause.Message
		if cause.Code == connector.Unknown && !hasNamespace(operations, task.Operation) {
			problem.Severity = engine.Warning
			problem.Message += " Only a program that registers it can run this workflow."
		}
		problems = append(problems, problem)
	}
	workflow.Bundle.Locate(problems)
	return problems
}

// RequireRunnable refuses a workflow that names an operation, a provider or a tool which this program lacks, or calls an operation wrongly.
func RequireRunnable(workflow *workflows.Workflow, operations *connector.Registry, providers []model.Provider) error {
	for _, id := range slices.Sorted(maps.Keys(workflow.Agents)) {
		if err := modelcall.Check(providers, workflow.Agents[id], operations.All()); err != nil {
			return enforcement.NotAvailable.Refuse("%s cannot run. %s", workflow.ID(), connector.ErrorOf(err).Message)
		}
	}
	for _, task := range workflow.Connectors {
		if task.Operation == agent.Run {
			continue
		}
		if err := checkTask(task, operations); err != nil {
			return enforcement.NotAvailable.Refuse("%s cannot run %s. %s Fix the model; `lockstep connectors` lists the operations.",
				workflow.ID(), task.ElementID, connector.ErrorOf(err).Message)
		}
	}
	return nil
}

func agentToolProblems(workflow *workflows.Workflow, operations *connector.Registry) (messages []string) {
	for _, id := range slices.Sorted(maps.Keys(workflow.Agents)) {
		if err := modelcall.CheckTools(workflow.Agents[id], operations.All()); err != nil {
			messages = append(messages, connector.ErrorOf(err).Message)
		}
	}
	return messages
}

// hasNamespace reports whether this program has any operation whose name has the same part before the colon.
func hasNamespace(operations *connector.Registry, name string) bool {
	namespace, _, _ := strings.Cut(name, ":")
	isInNamespace := func(operation *connector.Operation) bool { return strings.HasPrefix(operation.Name, namespace+":") }
	return namespace == "agent" || slices.ContainsFunc(operations.All(), isInNamespace)
}

// checkTask checks that a task's operation exists, and that its arguments fit the operation's schema.
func checkTask(task *engine.Connector, operations *connector.Registry) error {
	operation, err := operations.Lookup(task.Operation)
	if err != nil {
		return err
	}
	schema, err := operation.Schema()
	if err != nil {
		return err
	}
	if err := arguments.CheckTask(task, schema); err != nil {
		return connector.Errorf(connector.InvalidArgument, "%v", err)
	}
	return nil
}
