package setup

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/cmd/internal/setup/projects"
	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/fspath"
)

// NewRemoval plans to undo init for Options.Clients, or for all clients if that is empty. With the last client, the
// config goes too, if it is still as this person's init wrote it. Sessions and workflows always stay.
func NewRemoval(o Options) (*Plan, error) {
	if len(o.Clients) == 0 {
		o.Clients = Clients()
	}
	if err := o.normalize(); err != nil {
		return nil, err
	}
	p, err := emptyPlan(o)
	if err != nil {
		return nil, err
	}
	p.isRemoval = true
	var remaining []client
	for _, c := range clients() {
		if !slices.Contains(o.Clients, c.name) && c.isSetUp(o) {
			remaining = append(remaining, c)
		}
	}
	others := projects.Others(o.Home, o.Workspace)
	for _, name := range o.Clients {
		c := clientNamed(name)
		isUsedElsewhere := slices.ContainsFunc(others, func(other projects.Record) bool { return slices.Contains(other.Clients, name) })
		for _, e := range p.editsFor(c) {
			isShared := slices.ContainsFunc(remaining, func(other client) bool { return other.serverSettings(o) == e.file })
			if isShared || e.isForAllProjects && isUsedElsewhere {
				continue
			}
			if err := p.undo(e); err != nil {
				return nil, err
			}
		}
	}
	p.record.Clients = slices.DeleteFunc(p.record.Clients, func(name string) bool { return slices.Contains(o.Clients, name) })
	if len(remaining) > 0 {
		return p, nil
	}
	return p, p.planConfigRemoval()
}

// undo plans to take one edit back. A file that has nothing left is deleted, unless it is a link.
func (p *Plan) undo(e edit) error {
	const summary = "take Lockstep out"
	if err := p.edit(e.file, summary, e.remove); err != nil {
		return err
	}
	for i, c := range p.Changes {
		p.Changes[i].Summary = summary
		if text, _, _ := decodeText(c.After); text != "" {
			continue
		}
		_, linkErr := os.Readlink(c.Path)
		p.Changes[i].Deleted = linkErr != nil
		if filepath.Ext(c.Path) == ".json" { // A client may fail on an empty file.
			p.Changes[i].After = []byte("{}\n")
		}
	}
	return nil
}

func (p *Plan) planConfigRemoval() error {
	existing, err := workspace.Inspect(p.options.Workspace)
	if err != nil || existing != nil && existing.Digest != p.record.CreatedConfig {
		p.note("%s is kept, since it is not as your init wrote it. Delete it if the project no longer needs it.", config.Path)
		return nil //nolint:nilerr // a config that cannot be read was edited too
	}
	if err := p.undo(edit{file: p.inProject(config.Path), remove: func(string) (string, error) { return "", nil }}); err != nil {
		return err
	}
	if hasMatch(p.options.Workspace, ".lockstep/notes/*") {
		return nil
	}
	return p.undo(p.ignoreNotes())
}

// willExist reports whether a file will exist once the changes planned so far are applied.
func (p *Plan) willExist(path string) bool {
	_, err := os.Stat(path)
	return err == nil && !slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Path == path && c.Deleted })
}

// finishRemoval deletes the files that Apply has emptied, the folders that held only them, and the project's record.
func (p *Plan) finishRemoval() error {
	o := p.options
	for _, c := range p.Changes {
		if !c.Deleted {
			continue
		}
		if err := os.Remove(c.Path); err != nil {
			return fmt.Errorf("cannot delete %s: %w", c.Path, err)
		}
		for folder := filepath.Dir(c.Path); !fspath.Contains(folder, o.Workspace) && folder != o.User.Dir; folder = filepath.Dir(folder) {
			if info, err := os.Lstat(folder); err != nil || !info.IsDir() {
				break
			}
			_ = os.Remove(folder) // This fails for a folder that holds anything.
		}
	}
	if len(p.record.Clients) > 0 {
		return projects.Save(o.Home, p.record)
	}
	if p.hasOtherHome() {
		if err := projects.SetHome(o.User.DefaultHome, o.Workspace, ""); err != nil {
			return err
		}
	}
	return projects.Delete(o.Home, o.Workspace)
}
