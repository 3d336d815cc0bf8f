package worker

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/workflows"
)

// usesWorkspace reports whether an operation reads or writes the workspace without anything from the config.
// The other built-in operations can do only what a trusted config names.
func usesWorkspace(operation string) bool {
	return strings.HasPrefix(operation, "fs:") || strings.HasPrefix(operation, "git:")
}

// mayUseWorkspace reports whether one of a workflow's tasks, or a tool of one of its agents, reads or writes the workspace.
func (w *Worker) mayUseWorkspace(workflow *workflows.Workflow) bool {
	for _, task := range workflow.Connectors {
		if usesWorkspace(task.Operation) {
			return true
		}
	}
	for _, spec := range workflow.Agents {
		isOffered := func(operation *connector.Operation) bool {
			return usesWorkspace(operation.Name) && spec.Tools.Has(operation.Name)
		}
		if slices.ContainsFunc(w.Operations.All(), isOffered) {
			return true
		}
	}
	return false
}

// requireTrustedWorkspace refuses a workspace that no person has trusted, even one that has no config.
func (w *Worker) requireTrustedWorkspace(folder string) error {
	if folder == "" {
		return nil // The operation itself says that it needs a workspace.
	}
	_, isTrusted, err := workspace.Granted(w.Machine.Home, folder)
	if err != nil {
		return enforcement.Untrusted.Refuse("Connectors cannot use the workspace: %v.", err)
	}
	if !isTrusted {
		return enforcement.Untrusted.Refuse("No person has trusted this workspace yet, so no connector may use its files. "+
			"Ask them to run `lockstep trust` in %s; then call again.", folder)
	}
	return nil
}
