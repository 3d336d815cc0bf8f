package authoring

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep/lockstep/cmd/internal/project"
	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/internal/near"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// SearchFlags say where to look for workflows, as the server's flags do.
type SearchFlags struct {
	Workspace string
	Folders   []string
}

func (f *SearchFlags) AddTo(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&f.Workspace, "workspace", "", "the project's `folder` (default: the working directory)")
	cmd.Flags().StringArrayVar(&f.Folders, "workflows", nil, "a `folder` of workflows to search first (repeatable)")
	return cmd
}

// foldersFor lists where the workflows that a file calls are looked for, in the server's
// order. A file among a project's workflows goes with that project, wherever the command runs.
func (c *Commands) foldersFor(file string, flags SearchFlags) []string {
	root, inside := project.OfWorkflowFile(file)
	if !inside || flags.Workspace != "" {
		root, _ = project.Root(flags.Workspace) // without a working directory, the path stays relative
	}
	return project.AppendHomeWorkflows(append(slices.Clip(flags.Folders), project.WorkflowsDir(root)), *c.Home)
}

func (c *Commands) workflowsCommand() *cobra.Command {
	type listed struct {
		ID          string `json:"id"`
		Title       string `json:"title"`
		Version     string `json:"version"`
		Description string `json:"description"`
		Source      string `json:"source"`
	}
	type broken struct {
		ID     string `json:"id"`
		Source string `json:"source"`
		Error  string `json:"error"`
	}
	var flags SearchFlags
	return flags.AddTo(&cobra.Command{Use: "workflows", Short: "List the workflows that an agent can start, and where each comes from", Args: usage.Args(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			listing, err := c.ListCatalog(cmd.Context(), flags)
			if err != nil {
				return err
			}
			entries := []listed{}
			faults := []broken{}
			rows := [][]string{{"ID", "VERSION", "TITLE", "SOURCE"}}
			for _, e := range listing.Entries {
				entries = append(entries, listed{e.ID(), e.Title, e.Version, e.Description, e.Source})
				rows = append(rows, []string{e.ID(), e.Version, e.Title, terminal.DisplayPath(e.Source)})
			}
			text := terminal.Table(rows...)
			for _, b := range listing.Broken {
				faults = append(faults, broken{b.ID, b.Source, b.Err.Error()})
				text += fmt.Sprintf("\n\n%s cannot run: %v", terminal.DisplayPath(b.Source), b.Err)
			}
			return c.Term.Print(map[string]any{"workflows": entries, "broken": faults}, text)
		}})
}

// findModel finds the file that an argument stands for. The id is "" where the argument is the file itself.
func (c *Commands) findModel(cmd *cobra.Command, flags SearchFlags, named string) (source, id string, err error) {
	if workflows.IsModel(named) || strings.ContainsAny(named, `/\`) {
		return named, "", nil
	}
	listing, err := c.ListCatalog(cmd.Context(), flags)
	if err != nil {
		return "", "", err
	}
	source, err = c.sourceIn(listing, named)
	if err == nil {
		return source, named, nil
	}
	if info, missing := os.Stat(named); missing == nil && !info.IsDir() {
		return named, "", nil
	}
	return "", "", err
}

// sourceIn gives the file of a workflow, even of one that cannot run. It says so where such a file is passed over.
func (c *Commands) sourceIn(listing catalog.Listing, id string) (string, error) {
	broken := slices.IndexFunc(listing.Broken, func(b catalog.Broken) bool { return b.ID == id })
	if entry, found := listing.Find(id); found {
		if broken >= 0 {
			c.Term.Notef("This is %s, because %s cannot run: %v", terminal.DisplayPath(entry.Source), terminal.DisplayPath(listing.Broken[broken].Source), listing.Broken[broken].Err)
		}
		return entry.Source, nil
	}
	if broken >= 0 {
		return listing.Broken[broken].Source, nil
	}
	var ids []string
	for _, entry := range listing.Entries {
		ids = append(ids, entry.ID())
	}
	return "", fmt.Errorf("there is no model file and no workflow named %q.%s", id, near.Hint(id, ids))
}

// readWorkflow returns a file's workflow of that id or, for "", the first that can run, or else the first.
// It prints the workflow's problems, and returns errNo if they leave nothing to return.
func (c *Commands) readWorkflow(source, id string, flags SearchFlags) (*workflows.Workflow, error) {
	folders := c.foldersFor(source, flags)
	bundle, err := catalog.Read(source, folders...)
	problems, pastLimit := errors.AsType[workflows.Problems](err)
	var compiled []*workflows.Workflow
	if err == nil {
		compiled, problems = workflows.Compile(bundle)
	} else if !pastLimit {
		return nil, ReadError(source, err)
	}
	var picked *workflows.Workflow
	var ids []string
	for _, workflow := range compiled {
		better := picked == nil || picked.Problems.Err() != nil && workflow.Problems.Err() == nil
		ids = append(ids, workflow.ID())
		if better && (id == "" || id == workflow.ID()) {
			picked = workflow
			problems = workflow.Problems
		}
	}
	if picked == nil && len(compiled) > 0 {
		return nil, fmt.Errorf("%s has no workflow %q.%s", source, id, near.Hint(id, ids))
	}
	for _, problem := range problems {
		problem.File = catalog.Origin(problem.File, source, folders...)
		c.Term.Notef("%s", problemLine(problem))
	}
	if picked == nil {
		return nil, terminal.ErrAnswerNo
	}
	return picked, nil
}

// modelFile gives the file that an argument stands for: itself, or else that of the workflow
// with that id. It opens no home.
func (c *Commands) modelFile(named string, flags SearchFlags) (source, id string, err error) {
	info, missing := os.Stat(named)
	switch {
	case missing == nil && strings.HasSuffix(strings.ToLower(named), scenario.Suffix):
		return "", "", fmt.Errorf("%s holds scenarios, not a model; run them with `lockstep test`", named)
	case missing == nil && !info.IsDir():
		return named, "", nil
	case missing != nil && (workflows.IsModel(named) || filepath.Base(named) != named):
		return "", "", ReadError(named, missing)
	}
	source, err = c.sourceIn(new(catalog.Catalog).List(c.foldersFor(named, flags)...), named)
	if err != nil && missing == nil {
		err = fmt.Errorf("%s is a folder; name a model's file in it, or a workflow's id", named)
	}
	return source, named, err
}

func ReadError(named string, cause error) error {
	if path, ok := errors.AsType[*fs.PathError](cause); ok && errors.Is(cause, fs.ErrNotExist) && filepath.Base(path.Path) == filepath.Base(named) {
		return fmt.Errorf("cannot read the model: there is no file %s", named)
	}
	return fmt.Errorf("cannot read the model: %w", cause)
}

// LoadModel gives the workflow that a file or an id stands for, if it can run.
func (c *Commands) LoadModel(named, process string, flags SearchFlags) (entry catalog.Entry, err error) {
	name, id, err := c.modelFile(named, flags)
	if err != nil {
		return entry, err
	}
	if workflows.IsDecisionModel(name) {
		return entry, fmt.Errorf("%s holds decisions, not a workflow; run them with `lockstep decide`", name)
	}
	bundle, err := catalog.Read(name, c.foldersFor(named, flags)...)
	if err != nil {
		return entry, ReadError(name, err)
	}
	workflow, err := workflows.Load(bundle, cmp.Or(process, id))
	if _, faulty := errors.AsType[workflows.Problems](err); faulty {
		return entry, fmt.Errorf("%w\n`lockstep validate %s` lists the model's problems.", err, name)
	}
	return catalog.Entry{Workflow: workflow, Source: name}, err
}
