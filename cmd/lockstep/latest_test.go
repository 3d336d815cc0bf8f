//go:build unix

package main

import (
	"path/filepath"
	"testing"
)

func TestLatestStaysInItsProject(t *testing.T) {
	t.Parallel()
	for _, isRemote := range []bool{false, true} {
		first := newRepository(t)
		if isRemote {
			first.joinTeam()
		}
		mine := first.begin("{id: edit, do: Work.}").view.Session
		copied := *first.testWorkspace
		second := repository{&copied, first.outside}
		// A repository inside another, as a linked worktree often is, is a project of its own.
		first.shell("git init -q inner && mkdir deep")
		second.dir = first.path("inner")
		for _, command := range []string{"export", "status", "trace", "diff", "report", "cancel"} {
			second.wantExit(2, second.runWithInput("", command, "latest"), "No session has run in this project", mine, first.dir)
		}
		theirs := second.serve().start("work", nil).view.Session
		wantText(t, second.run("export", "latest"), `"session": "`+theirs)
		wantText(t, first.run("export", "latest"), `"session": "`+mine)
		wantText(t, first.shell(`ln -s "$PWD/deep" "$OUTSIDE/link" && cd `+filepath.Join(first.outside, "link")+" && lockstep export latest"), `"session": "`+mine)
	}
}
