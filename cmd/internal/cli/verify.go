package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/authoring"
	"github.com/lockstep/lockstep/cmd/internal/project"
	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/enforcement/verify"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/manifest"
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/workflows/catalog"
)

type verifyFlags struct {
	history, key, model, process, workflow, config, tree, dir string
	witnessed                                                 bool
	folders, approvers                                        []string
}

func (a *app) verifyCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{Use: "verify -history FILE -key FILE (-model FILE | --workflow ID)", Args: usage.Args(0, 0),
		Short: "The CI gate: prove that this tree went through that workflow",
		Long: "Prove that a record is signed, ran on that model and config, replays and completed, that it left no\n" +
			"check unrun and no finding open, and that its last checks passed on this very tree. Take the key, the\nmodel and the config from the base branch.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.history == "" || f.key == "" || f.model == "" && f.workflow == "" {
				return usage.Error(cmd, "verify needs -history, -key, and -model or --workflow")
			}
			export, closeFile, err := a.openExport(f.history)
			if err != nil {
				return err
			}
			defer closeFile()
			expected, err := a.loadExpected(cmd.Context(), f)
			if err != nil {
				return err
			}
			verdict, err := verify.Record(export, expected)
			if err != nil {
				return err
			}
			return a.term.PrintAnswer(verdict.Verified, verdict, verdictText(verdict))
		}}
	flags := cmd.Flags()
	flags.StringVar(&f.history, "history", "", "the exported record's `file`")
	flags.StringVar(&f.key, "key", "", "a `file` of the public keys that may have signed it")
	flags.StringVar(&f.model, "model", "", "the model's `file`")
	flags.StringVar(&f.process, "process", "", "the `id` of the workflow in that file (default: the first that can start)")
	flags.StringVar(&f.workflow, "workflow", "", "the workflow's `id`")
	flags.StringArrayVar(&f.folders, "workflows", nil, "a `folder` to find that id in first (repeatable)")
	flags.StringVar(&f.config, "config", "", "the config's `file` (default: the workspace's own)")
	flags.StringVar(&f.tree, "tree", "", "the git `revision` to hold the record to (default: the working tree)")
	flags.StringVar(&f.dir, "workspace", "", "the project's `folder` (default: the nearest that has a config)")
	flags.StringArrayVar(&f.approvers, "approver", nil, "require an answer signed by this `name`; name=option also names their last answer (repeatable)")
	flags.BoolVar(&f.witnessed, "witnessed", false, "fail a session whose checks and edits were submitted from another machine, and not seen by the server")
	cmd.MarkFlagsMutuallyExclusive("process", "workflow")
	return cmd
}

// loadExpected reads what the flags say that a record must match: the keys, the config, the model and the tree.
func (a *app) loadExpected(ctx context.Context, f verifyFlags) (expected verify.Expected, err error) {
	f.dir, err = project.Root(f.dir)
	if err != nil {
		return expected, err
	}
	expected = verify.Expected{WorkflowID: cmp.Or(f.workflow, f.process), Approvers: f.approvers, RequireLocalEvidence: f.witnessed, Tree: func() (string, error) {
		if f.tree != "" {
			return tree.OfRevision(ctx, f.dir, f.tree)
		}
		return tree.HashNow(ctx, f.dir)
	}}
	expected.Compare = func(recorded manifest.Recorded) (manifest.Comparison, error) {
		return tree.Compare(ctx, f.dir, f.tree, recorded)
	}
	if f.tree == "" {
		expected.LackedByCommit = func() ([]string, error) { return tree.LackedByCommit(ctx, f.dir) }
	}
	expected.Outside = func() (string, error) { return tree.OutsideOf(ctx, f.dir, f.tree) }
	expected.Keys, err = a.readKeys(f.key)
	if err != nil {
		return expected, err
	}
	workspaceConfig := filepath.Join(f.dir, config.Path)
	configFile := cmp.Or(f.config, workspaceConfig)
	expected.Config, err = a.readExpectedConfig(configFile, f.config != "")
	if err != nil {
		return expected, err
	}
	if f.model == "" {
		f.model, err = a.findWorkflowFile(f, configFile, workspaceConfig)
		if err != nil {
			return expected, err
		}
	}
	// The workflows that the base branch's model calls must come from the base branch too.
	root, inside := project.OfWorkflowFile(f.model)
	calledWorkflows := workflowsNextTo(configFile)
	if inside {
		calledWorkflows = project.WorkflowsDir(root)
	}
	expected.Model, err = catalog.Read(f.model, project.AppendHomeWorkflows(append(f.folders, calledWorkflows), a.home)...)
	if err != nil {
		return expected, authoring.ReadError(f.model, err)
	}
	return expected, nil
}

func workflowsNextTo(configFile string) string {
	return filepath.Join(filepath.Dir(configFile), "workflows")
}

// findWorkflowFile returns the file of the workflow that --workflow names. It searches the workflows next to the
// config first, so that with the base branch's config they are the base branch's too.
func (a *app) findWorkflowFile(f verifyFlags, configFile, workspaceConfig string) (string, error) {
	folders := project.AppendHomeWorkflows(append(f.folders, workflowsNextTo(configFile)), a.home)
	var workflows catalog.Catalog
	var ids []string
	for _, listing := range []catalog.Listing{workflows.List(folders...), workflows.List(workflowsNextTo(workspaceConfig))} {
		if entry, found := listing.Find(f.workflow); found {
			if source, _ := filepath.Abs(entry.Source); fspath.Contains(workflowsNextTo(workspaceConfig), source) {
				a.term.Notef("lockstep: the model is this tree's own. Pass the base branch's as -model, or an easier one would pass.")
			}
			return entry.Source, nil
		}
		for _, entry := range listing.Entries {
			ids = append(ids, entry.ID())
		}
	}
	return "", fmt.Errorf("there is no workflow %q.%s", f.workflow, suggest.Hint(f.workflow, ids))
}

func verdictText(verdict verify.Verdict) string {
	var rows [][]string
	for _, finding := range verdict.Findings {
		status := "FAIL"
		if finding.OK {
			status = "ok"
		}
		rows = append(rows, []string{status, finding.Name, finding.Detail})
	}
	for _, finding := range verdict.Change.Findings {
		summary, _, _ := strings.Cut(finding.String(), "\n")
		rows = append(rows, []string{"", "finding", "(" + finding.State() + ") " + summary})
	}
	for _, answer := range verdict.Approvals {
		rows = append(rows, []string{"", "answer", fmt.Sprintf("%s: %s (%s)", answer.Checkpoint, answer.Option, strings.TrimSpace(answer.Assurance+" "+answer.Approver))})
	}
	for _, submitted := range verdict.Submitted {
		rows = append(rows, []string{"note", "submitted", fmt.Sprintf("checks and edits on %s were only reported by the token %s; the server did not see them", submitted.Machine, submitted.By)})
	}
	for _, action := range verdict.Actions {
		rows = append(rows, []string{"note", "command", fmt.Sprintf("%s ran lockstep %s. %s", action.User, action.Action, action.Detail)})
	}
	for _, warning := range verdict.Warnings {
		rows = append(rows, []string{"note", "warning", warning.Code + ": " + warning.Message})
	}
	if verdict.Verified {
		return terminal.Table(rows...) + "\nVerified: session " + verdict.Session
	}
	return terminal.Table(rows...) + "\nNot verified: session " + verdict.Session
}

// readExpectedConfig parses the config that a record must have run on. If no flag named the file, it is the
// workspace's own, and may be absent; the result is then nil.
func (a *app) readExpectedConfig(file string, namedByFlag bool) (*config.Config, error) {
	text, err := textfile.ReadBytes(file, terminal.MaxSetupBytes)
	if errors.Is(err, os.ErrNotExist) && !namedByFlag {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the config: %w", err)
	}
	parsed, err := config.Parse(file, text)
	if err != nil {
		return nil, err
	}
	if !namedByFlag {
		a.term.Notef("lockstep: the config is this tree's own. Pass the base branch's as -config, or an easier one would pass.")
	}
	return parsed, nil
}
