package session

import (
	"maps"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/connector/builtin"
	"github.com/lockstep/lockstep/session/model/modelcall"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/arguments"
	"github.com/lockstep/lockstep/workflows/engine"
)

// Operations are those that workflows can call.
func (s *Service) Operations() *connector.Registry { return s.operations }

// BuiltIn has the built-in operations, for their names and schemas. It needs no home.
func BuiltIn() *connector.Registry {
	registry, _ := connector.NewRegistry(builtin.New("").Operations()...) // their names are sound
	return registry
}

// CheckConnectors finds the tasks that name an operation which the registry lacks, or call one wrongly, and
// the agents with a tool that it lacks. What some other program may register is a warning.
func CheckConnectors(workflow *workflows.Workflow, operations *connector.Registry) (problems workflows.Problems) {
	tools := agentToolProblems(workflow, operations)
	for _, task := range workflow.Connectors {
		problem := engine.Problem{File: task.File, Line: task.Line, Element: task.ElementID, Severity: engine.Error}
		if task.Operation == agent.Run {
			for _, message := range tools {
				problem.Severity = engine.Warning
				problem.Code = connector.Unknown
				problem.Message = message
				problems = append(problems, problem)
			}
			tools = nil
		} else if err := checkTask(task, operations); err != nil {
			fault := connector.ErrorOf(err)
			problem.Code = fault.Code
			problem.Message = fault.Message
			if fault.Code == connector.Unknown && !hasNamespace(operations, task.Operation) {
				problem.Severity = engine.Warning
				problem.Message = fault.Message + " Only a program that registers it can run this workflow."
			}
			problems = append(problems, problem)
		}
	}
	workflow.Bundle.Locate(problems)
	return problems
}

func agentToolProblems(workflow *workflows.Workflow, operations *connector.Registry) (messages []string) {
	for _, id := range slices.Sorted(maps.Keys(workflow.Agents)) {
		if err := modelcall.CheckTools(workflow.Agents[id], operations.All()); err != nil {
			messages = append(messages, connector.ErrorOf(err).Message)
		}
	}
	return messages
}

func hasNamespace(operations *connector.Registry, name string) bool {
	namespace, _, _ := strings.Cut(name, ":")
	return namespace == "agent" || slices.ContainsFunc(operations.All(), func(o *connector.Operation) bool { return strings.HasPrefix(o.Name, namespace+":") })
}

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
