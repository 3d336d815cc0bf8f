// Package setup is the logic of "lockstep init". [NewPlan] works out every file
// that would change and writes nothing; [Plan.Try] runs the commands that it
// picked; [Plan.Apply] writes the files. [NewRemoval] plans the opposite.
//
// It must never put a path of this machine in the project, lose a person's
// setting or comment, write when any file does not parse, or run a project's code outside Try. It asks no question and
// trusts nothing: the command shows Plan.Config and passes it to workspace.Trust.
package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/lockstep/lockstep/cmd/internal/setup/detect"
	"github.com/lockstep/lockstep/cmd/internal/setup/projects"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
)

// Options says what to set up. Relative paths are from the working directory.
type Options struct {
	Workspace  string
	Home       string   // Lockstep's home folder.
	Executable string   // The path of lockstep or lockstepd.
	Path       string   // The PATH on which checks find their tools.
	Clients    []string // Names from Clients. If empty, only the workspace is set up.
	// Remote is the URL of a team's server to forward to. If it is empty, an existing --remote is kept.
	Remote string
	// KeepPermissions leaves the clients' permission and sandbox settings as they are.
	KeepPermissions bool
	// User says where the person's own settings are. [CurrentUser] returns it.
	User User
}

// Plan is what init would do.
type Plan struct {
	Changes []Change       // Empty if everything is set up already.
	Config  *config.Config // The config as it will be once the plan is applied.
	Notes   []string       // Sentences that tell the user what is left to do.
	// CommandNotes are sentences about the commands that the config lacks, and why.
	CommandNotes []string

	options Options
	program string // The name by which the project's settings start Lockstep.
	link    string // Where to link the executable so that it is on the PATH, or "".
	record  projects.Record
	// isRemoval is set if the plan undoes init.
	isRemoval bool
	finder    *detect.Finder // Nil if an existing config is kept.
}

// Change is one file to write.
type Change struct {
	Path    string // absolute
	Summary string // such as "register the server"
	Created bool
	Deleted bool
	Before  []byte
	After   []byte
}

// NewPlan reads the workspace and the clients' settings.
func NewPlan(ctx context.Context, o Options) (*Plan, error) {
	if err := o.normalize(); err != nil {
		return nil, err
	}
	p, err := emptyPlan(o)
	if err != nil {
		return nil, err
	}
	if err := p.planConfig(ctx); err != nil {
		return nil, err
	}
	if err := p.add(p.ignoreNotes()); err != nil {
		return nil, err
	}
	for _, name := range o.Clients {
		if err := p.planClient(clientNamed(name)); err != nil {
			return nil, err
		}
	}
	p.planLink()
	return p, nil
}

func emptyPlan(o Options) (*Plan, error) {
	record, err := projects.Load(o.Home, o.Workspace)
	return &Plan{options: o, program: programName(o), record: record}, err
}

// planClient plans the changes that register the server and the hooks with one client.
func (p *Plan) planClient(c client) error {
	changesBefore := len(p.Changes)
	for _, e := range p.editsFor(c) {
		if e.isPermission && p.options.KeepPermissions {
			continue
		}
		if err := p.add(e); err != nil {
			return err
		}
	}
	if len(p.Changes) > changesBefore {
		p.note("%s", c.advice)
	}
	return nil
}

// note adds a note for the user, unless the plan has it already.
func (p *Plan) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.Notes, text) {
		p.Notes = append(p.Notes, text)
	}
}

// normalize makes the paths absolute, checks them, and removes unsafe and repeated folders from Path.
func (o *Options) normalize() error {
	for _, name := range o.Clients {
		if !slices.Contains(Clients(), name) {
			return fmt.Errorf("there is no client %q; the clients are %s", name, strings.Join(Clients(), ", "))
		}
	}
	if len(o.Clients) > 0 && o.User.Dir == "" {
		return errors.New("cannot find your own settings for the client, since HOME is not set")
	}
	for _, path := range []*string{&o.Workspace, &o.Home, &o.Executable} {
		if *path == "" {
			return errors.New("setup needs a workspace, a home and an executable")
		}
		var err error
		*path, err = filepath.Abs(*path)
		if err != nil {
			return err
		}
		if len(o.Clients) > 0 && !isSafeInSettings(*path) {
			return fmt.Errorf("the path %q cannot go in a client's settings, as it holds ${, a line break or bytes that are not UTF-8; rename it", *path)
		}
	}
	if info, err := os.Stat(o.Workspace); err != nil || !info.IsDir() {
		return fmt.Errorf("the workspace %s is not a folder", o.Workspace)
	}
	var folders []string
	for _, folder := range filepath.SplitList(o.Path) {
		// In a relative folder, an agent could plant a program with the name of a check's program.
		if filepath.IsAbs(folder) && isSafeInSettings(folder) && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	o.Path = strings.Join(folders, string(filepath.ListSeparator))
	return nil
}

// isSafeInSettings reports whether a path can be written into a client's settings. Clients expand ${, and offer no
// way to escape it.
func isSafeInSettings(path string) bool {
	return utf8.ValidString(path) && !strings.Contains(path, "${") && !strings.ContainsAny(path, "\r\n")
}
