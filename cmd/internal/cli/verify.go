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
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/internal/place"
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
			export, err := a.readExport(f.history)
			if err != nil {
				return err
			}
			expected, err := a.expected(cmd.Context(), f)
			if err != nil {
				return err
			}
			verdict, err := verify.Record(export, expected)
			if err != nil {
				return err
			}
			if err := a.term.Print(verdict, verdictText(verdict)); err != nil || verdict.Verified {
				return err
			}
			return terminal.ErrAnswerNo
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

func (a *app) expected(ctx context.Context, f verifyFlags) (expected verify.Expected, err error) {
	f.dir, err = project.Root(f.dir)
	if err != nil {
		return expected, err
	}
	expected = verify.Expected{WorkflowID: cmp.Or(f.workflow, f.process), Approvers: f.approvers, Witnessed: f.witnessed, TreeNamed: f.tree != "", Tree: func() (string, error) {
		if f.tree != "" {
			return tree.OfRevision(ctx, f.dir, f.tree)
		}
		return tree.HashNow(ctx, f.dir)
	}}
	expected.Keys, err = a.readKeys(f.key)
	if err != nil {
		return expected, err
	}
	own := filepath.Join(f.dir, config.Path)
	cfg := cmp.Or(f.config, own)
	if text, err := textfile.ReadBytes(cfg, terminal.MaxSetupBytes); err == nil {
		expected.Config, err = config.Parse(cfg, text)
		if err != nil {
			return expected, err
		}
		if f.config == "" {
			a.term.Notef("lockstep: the config is this tree's own. Pass the base branch's as -config, or an easier one would pass.")
		}
	} else if f.config != "" || !errors.Is(err, os.ErrNotExist) {
		return expected, fmt.Errorf("cannot read the config: %w", err)
	}
	if f.model == "" {
		f.model, err = a.sourceOf(f, cfg, own)
		if err != nil {
			return expected, err
		}
	}
	// What the base branch's model calls is the base branch's too.
	root, inside := project.OfWorkflowFile(f.model)
	calls := workflowsBeside(cfg)
	if inside {
		calls = project.WorkflowsDir(root)
	}
	expected.Model, err = catalog.Read(f.model, project.AppendHomeWorkflows(append(f.folders, calls), a.home)...)
	if err != nil {
		return expected, authoring.ReadError(f.model, err)
	}
	return expected, nil
}

func workflowsBeside(cfg string) string { return filepath.Join(filepath.Dir(cfg), "workflows") }

// sourceOf finds a workflow by its id. A workspace's workflows are taken from beside
// the config, so that with the base branch's config they are the base branch's too.
func (a *app) sourceOf(f verifyFlags, cfg, ownConfig string) (string, error) {
	folders := project.AppendHomeWorkflows(append(f.folders, workflowsBeside(cfg)), a.home)
	var workflows catalog.Catalog
	var ids []string
	for _, listing := range []catalog.Listing{workflows.List(folders...), workflows.List(workflowsBeside(ownConfig))} {
		if entry, found := listing.Find(f.workflow); found {
			if source, _ := filepath.Abs(entry.Source); place.Holds(workflowsBeside(ownConfig), source) {
				a.term.Notef("lockstep: the model is this tree's own. Pass the base branch's as -model, or an easier one would pass.")
			}
			return entry.Source, nil
		}
		for _, entry := range listing.Entries {
			ids = append(ids, entry.ID())
		}
	}
	return "", fmt.Errorf("there is no workflow %q.%s", f.workflow, near.Hint(f.workflow, ids))
}

func verdictText(verdict verify.Verdict) string {
	var rows [][]string
	for _, finding := range verdict.Findings {
		rows = append(rows, []string{map[bool]string{true: "ok", false: "FAIL"}[finding.OK], finding.Name, finding.Detail})
	}
	for _, finding := range verdict.Change.Findings {
		summary, _, _ := strings.Cut(finding.String(), "\n")
		rows = append(rows, []string{"", "finding", "(" + finding.State() + ") " + summary})
	}
	for _, answer := range verdict.Approvals {
		rows = append(rows, []string{"", "answer", fmt.Sprintf("%s: %s (%s)", answer.Checkpoint, answer.Option, strings.TrimSpace(answer.Assurance+" "+answer.Approver))})
	}
	for _, submitted := range verdict.Submitted {
		rows = append(rows, []string{"note", "submitted", fmt.Sprintf("checks and edits on %s are the word of the token %s; the server did not see them", submitted.Machine, submitted.By)})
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
