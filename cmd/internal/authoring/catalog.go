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
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// SearchFlags holds --workspace and --workflows, which say where to look for workflows, as they do for the server.
type SearchFlags struct {
	Workspace string
	Folders   []string
}

// AddTo adds the flags to a command, and returns the command.
func (f *SearchFlags) AddTo(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().StringVar(&f.Workspace, "workspace", "", "the project's `folder` (default: the working directory)")
	cmd.Flags().StringArrayVar(&f.Folders, "workflows", nil, "a `folder` of workflows to search first (repeatable)")
	return cmd
}

// searchPath returns the folders in which to look for the workflows that a file calls, in the server's order. A
// file in a project's workflows folder uses that project, wherever the command runs.
func (c *Commands) searchPath(file string, flags SearchFlags) []string {
	root, inside := project.OfWorkflowFile(file)
	if !inside || flags.Workspace != "" {
		root, _ = project.Root(flags.Workspace) // If this fails, the path stays relative.
	}
	return project.AppendHomeWorkflows(append(slices.Clip(flags.Folders), project.WorkflowsDir(root)), *c.Home)
}

func (c *Commands) workflowsCommand() *cobra.Command {
	type workflowJSON struct {
		ID           string `json:"id"`
		Title        string `json:"title"`
		Version      string `json:"version"`
		Description  string `json:"description"`
		Source       string `json:"source"`
		HidesBundled bool   `json:"hides_bundled,omitempty"`
	}
	type brokenJSON struct {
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
			entries := []workflowJSON{}
			brokenFiles := []brokenJSON{}
			rows := [][]string{{"ID", "VERSION", "TITLE", "SOURCE"}}
			for _, e := range listing.Entries {
				entries = append(entries, workflowJSON{ID: e.ID(), Title: e.Title, Version: e.Version, Description: e.Description, Source: e.Source, HidesBundled: e.HidesBundled()})
				rows = append(rows, []string{e.ID(), e.Version, e.Title, trace.MarkWorkflow(terminal.DisplayPath(e.Source), e.HidesBundled())})
			}
			text := terminal.Table(rows...)
			for _, b := range listing.Broken {
				brokenFiles = append(brokenFiles, brokenJSON{b.ID, b.Source, b.Err.Error()})
				text += fmt.Sprintf("\n\n%s cannot run: %v", terminal.DisplayPath(b.Source), b.Err)
			}
			return c.Term.Print(map[string]any{"workflows": entries, "broken": brokenFiles}, text)
		}})
}

// findModel returns the file for an argument that is a path or a workflow's id. Unlike modelFile, it opens the
// home, and so finds published workflows. The id is "" if the argument is a path.
func (c *Commands) findModel(cmd *cobra.Command, flags SearchFlags, name string) (source, id string, err error) {
	if workflows.IsModel(name) || strings.ContainsAny(name, `/\`) {
		return name, "", nil
	}
	listing, err := c.ListCatalog(cmd.Context(), flags)
	if err != nil {
		return "", "", err
	}
	source, err = c.sourceOf(listing, name)
	if err == nil {
		return source, name, nil
	}
	if info, statErr := os.Stat(name); statErr == nil && !info.IsDir() {
		return name, "", nil
	}
	return "", "", err
}

// sourceOf returns the file of the workflow with that id, even if it cannot run. If a file that cannot run is
// skipped in favour of another with the same id, it prints a note.
func (c *Commands) sourceOf(listing catalog.Listing, id string) (string, error) {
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
	return "", fmt.Errorf("there is no model file and no workflow named %q.%s", id, suggest.Hint(id, ids))
}

// readWorkflow returns the workflow with that id in a file. If id is empty, it returns the first that can run, or
// else the first. It prints the workflow's problems, and returns terminal.ErrAnswerNo if no workflow could be
// compiled.
func (c *Commands) readWorkflow(source, id string, flags SearchFlags) (*workflows.Workflow, error) {
	folders := c.searchPath(source, flags)
	bundle, err := catalog.Read(source, folders...)
	problems, exceedsLimit := errors.AsType[workflows.Problems](err)
	var compiled []*workflows.Workflow
	if err == nil {
		compiled, problems = workflows.Compile(bundle)
	} else if !exceedsLimit {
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
		return nil, fmt.Errorf("%s has no workflow %q.%s", source, id, suggest.Hint(id, ids))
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

// modelFile returns the file for an argument that is a path or a workflow's id. It searches folders only, and does
// not open the home. The id is "" if the argument is a path.
func (c *Commands) modelFile(name string, flags SearchFlags) (source, id string, err error) {
	info, statErr := os.Stat(name)
	switch {
	case statErr == nil && strings.HasSuffix(strings.ToLower(name), scenario.Suffix):
		return "", "", fmt.Errorf("%s holds scenarios, not a model; run them with `lockstep test`", name)
	case statErr == nil && !info.IsDir():
		return name, "", nil
	case statErr != nil && (workflows.IsModel(name) || filepath.Base(name) != name):
		return "", "", ReadError(name, statErr)
	}
	source, err = c.sourceOf(new(catalog.Catalog).List(c.searchPath(name, flags)...), name)
	if err != nil && statErr == nil {
		err = fmt.Errorf("%s is a folder; name a model's file in it, or a workflow's id", name)
	}
	return source, name, err
}

// ReadError returns the error to show when the model in the named file cannot be read.
func ReadError(name string, cause error) error {
	if path, ok := errors.AsType[*fs.PathError](cause); ok && errors.Is(cause, fs.ErrNotExist) && filepath.Base(path.Path) == filepath.Base(name) {
		return fmt.Errorf("cannot read the model: there is no file %s", name)
	}
	return fmt.Errorf("cannot read the model: %w", cause)
}

// LoadModel loads the workflow that a path or an id names. It returns an error if the workflow cannot run.
func (c *Commands) LoadModel(pathOrID, process string, flags SearchFlags) (entry catalog.Entry, err error) {
	name, id, err := c.modelFile(pathOrID, flags)
	if err != nil {
		return entry, err
	}
	if workflows.IsDecisionModel(name) {
		return entry, fmt.Errorf("%s holds decisions, not a workflow; run them with `lockstep decide`", name)
	}
	bundle, err := catalog.Read(name, c.searchPath(pathOrID, flags)...)
	if err != nil {
		return entry, ReadError(name, err)
	}
	workflow, err := workflows.Load(bundle, cmp.Or(process, id))
	if _, hasProblems := errors.AsType[workflows.Problems](err); hasProblems {
		return entry, fmt.Errorf("%w\n`lockstep validate %s` lists the model's problems.", err, name)
	}
	return catalog.Entry{Workflow: workflow, Source: name}, err
}
