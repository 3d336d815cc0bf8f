package setup

import (
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/cmd/internal/setup/projects"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/fspath"
)

// saveRecord stores in the home what the project's files must not hold.
func (p *Plan) saveRecord() error {
	o := p.options
	record := p.record
	record.Home = ""
	record.Clients = slices.Compact(slices.Sorted(slices.Values(slices.Concat(record.Clients, o.Clients))))
	if slices.ContainsFunc(p.Changes, func(c Change) bool { return c.Created && c.Path == p.inProject(config.Path) }) {
		record.CreatedConfig = p.Config.Digest
	}
	if len(o.Clients) > 0 {
		record.Path = projects.MergePath(record.Path, o.Path)
	}
	geminiClient := clientNamed(gemini)
	if server, _ := geminiClient.registeredServer(o); slices.Contains(o.Clients, gemini) && server != nil && slices.Index(server.Args, "serve") == 0 {
		record.ServeFlags = server.Args[1:]
	}
	err := projects.Save(o.Home, record)
	if err == nil && len(o.Clients) > 0 && p.hasOtherHome() {
		err = projects.SetHome(o.User.DefaultHome, o.Workspace, o.Home)
	}
	if err != nil {
		return fmt.Errorf("cannot save the project's set-up: %w. Run init again to finish", err)
	}
	return nil
}

// hasOtherHome reports whether the plan's home differs from the one that a client's server would use unless told.
func (p *Plan) hasOtherHome() bool {
	o := p.options
	return o.User.DefaultHome != "" && fspath.Real(o.User.DefaultHome) != fspath.Real(o.Home)
}
