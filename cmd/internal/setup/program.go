package setup

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/internal/fspath"
)

// programName returns the name by which the project's settings start Lockstep. Settings that name one of the two
// programs keep it, so that teammates who have different ones do not undo each other's files.
func programName(o Options) string {
	var paths []string
	for _, c := range clients() {
		if server, _ := c.registeredServer(o); server != nil && !c.isForAllProjects() {
			paths = append(paths, server.Command)
		}
	}
	for _, path := range append(paths, o.Executable) {
		if name := baseName(path); name == "lockstep" || name == "lockstepd" {
			return name
		}
	}
	return "lockstep"
}

// baseName returns the name of the program at a path of any system.
func baseName(path string) string {
	return strings.TrimSuffix(path[strings.LastIndexAny(path, `/\`)+1:], ".exe")
}

// planLink makes sure that clients find the program. If it is not on the PATH, it is linked into a folder on the
// PATH that is meant for a person's own programs.
func (p *Plan) planLink() {
	o := p.options
	usesPath := slices.ContainsFunc(o.Clients, func(name string) bool { return !clientNamed(name).isForAllProjects() })
	if !usesPath {
		return
	}
	if found := fspath.LookPath(p.program, o.Path, ""); found != "" {
		if filepath.Dir(fspath.Real(found)) != filepath.Dir(fspath.Real(o.Executable)) {
			p.note("The client will start %s, which is not this program. If that is another release, replace it, or put %s first on the PATH.", found, filepath.Dir(o.Executable))
		}
		return
	}
	canLink := runtime.GOOS != "windows" && (p.program == "lockstep" || baseName(o.Executable) == p.program)
	for _, folder := range filepath.SplitList(o.Path) {
		folder = filepath.Clean(folder)
		isOwn := folder == filepath.Join(o.User.Dir, ".local", "bin") || folder == filepath.Join(o.User.Dir, "bin")
		if canLink && isOwn {
			p.link = filepath.Join(folder, p.program)
			return
		}
	}
	p.note("The client cannot start Lockstep yet, because %s is not on your PATH. Add its folder to the PATH; this program is in %s.", p.program, filepath.Dir(o.Executable))
}

func (p *Plan) createLink() error {
	if p.link == "" {
		return nil
	}
	// A link that is there already leads to no program, or the PATH would have found it.
	if _, err := os.Readlink(p.link); err == nil {
		_ = os.Remove(p.link)
	}
	err := os.MkdirAll(filepath.Dir(p.link), 0o755)
	if err == nil {
		err = os.Symlink(p.options.Executable, p.link)
	}
	if err != nil {
		return fmt.Errorf("cannot put %s on the PATH: %w. Add %s to the PATH, and run init again", p.program, err, filepath.Dir(p.options.Executable))
	}
	return nil
}

// Describe returns a line for each thing that Apply will do. It formats each path with shorten.
func (p *Plan) Describe(shorten func(path string) string) (lines []string) {
	for _, c := range p.Changes {
		summary := c.Summary
		if c.Deleted {
			summary = "delete"
		}
		lines = append(lines, shorten(c.Path)+": "+summary)
	}
	if p.link != "" {
		lines = append(lines, shorten(p.link)+": link to this program, so that clients find it on the PATH")
	}
	return lines
}
