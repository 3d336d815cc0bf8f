//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/lockstep/lockstep/session/discovery"
)

// sourceIsOne is a config's test command. The first of its tests passes as long as source.txt is as the first commit has it.
const sourceIsOne = `  test:
    results: results.log
    run:
      - sh
      - -c
      - |
        echo >> "$OUTSIDE/test.runs"
        grep -qv "^[a-z' ]*$" src/a.go && echo "src/a.go is not plain words" && cat src/a.go && exit 2
        grep -qx one source.txt || failed=not
        printf '1..2\n%s ok 1 - source is one\nok 2 - always\n' $failed | sed 's/^ //' > results.log
        test -z "$failed"
`

// withTrustedCheck returns a committed project with that command, and a workflow whose one activity runs it.
func withTrustedCheck(t *testing.T) repository {
	t.Parallel()
	r := withSources(t).trustCommands(sourceIsOne)
	r.workflow(checkedActivity)
	r.commit()
	return r
}

// addWorktree makes a worktree at a path that is absolute or from the workspace.
func (r repository) addWorktree(path string) string {
	r.t.Helper()
	r.shell(fmt.Sprintf("git worktree add -q %q", r.path(path)))
	return r.path(path)
}

// serveIn starts a server in a folder.
func (r repository) serveIn(dir string, flags ...string) *agent {
	r.t.Helper()
	cmd := r.command(r.serveArguments(flags...)...)
	cmd.Dir = dir
	return r.connect(cmd, nil)
}

// wantChecksIn starts a session, whose check must see an edit in a folder.
func (r repository) wantChecksIn(a *agent, dir string) {
	r.t.Helper()
	a.start("work", nil)
	r.write(filepath.Join(dir, "source.txt"), "broken\n")
	a.completionRefused("CHECK_FAILED")
	r.write(filepath.Join(dir, "source.txt"), "one\n")
	a.complete(nil).at("completed")
}

func TestTheWorkspaceIsTheWorktreeAndProjectThatTheClientStartsIn(t *testing.T) {
	r := withTrustedCheck(t)
	nested := r.addWorktree(".claude/worktrees/nested")
	apart := r.addWorktree(r.outside + "/apart")
	for _, dir := range []string{r.dir, nested, apart} {
		r.wantChecksIn(r.serveIn(dir+"/src"), dir)
		// The last release wrote the main checkout's path into settings that teams commit.
		r.wantChecksIn(r.serveIn(dir, "--workspace", r.dir), dir)
	}
	r.wantChecksIn(r.serveIn(r.dir, "--workspace", r.path("src")), r.dir)
	// The last release trusted only a path.
	r.check(os.RemoveAll(filepath.Join(r.home, "trust", "repositories")))
	r.wantChecksIn(r.serveIn(apart), apart)
	r.serveIn(apart).refused("WRONG_WORKSPACE", "start_session", args{"workflow_id": "work", "workspace": r.dir})
	r.serveIn(r.dir, "--workspace", apart).refused("WRONG_WORKSPACE", "start_session", args{"workflow_id": "work"})

	r.shell(`git clone -q . "$OUTSIDE/clone"`)
	refusal := r.serveIn(r.outside+"/clone", "--workspace", r.dir).refused("WRONG_WORKSPACE", "start_session", args{"workflow_id": "work"})
	wantText(t, refusal.Content[0].Text, "lockstep init")
}

func TestTheWorkspaceFollowsAChatThatMovesToAWorktree(t *testing.T) {
	r := withTrustedCheck(t)
	c := r.newChat("first")
	early := c.drives(r.serve("--workspace", r.dir)).start("work", nil)
	worktree := r.addWorktree(".claude/worktrees/wt")
	moved := c.in(worktree + "/src")

	wantText(t, moved.asksToWrite("a.go"), "another worktree", "end_session")
	wantText(t, moved.asks("mcp__lockstep__next_activity", args{"session_index": early.view.Session}), "WRONG_WORKSPACE")
	early.send = early.client.Call
	early.completionRefused("WRONG_WORKSPACE", worktree)
	early.completionRefused("WRONG_WORKSPACE", worktree)
	r.wantRuns("test", 0)

	moved.drives(early).ok("end_session", args{"reason": "I have moved."})
	r.wantChecksIn(early, worktree)
}

func TestTheLastReleasesHooksKeepAnotherWorktreeFromBeingChecked(t *testing.T) {
	r := withTrustedCheck(t)
	c := r.newChat("first")
	a := r.serve("--workspace", r.dir)
	worktree := r.addWorktree(".claude/worktrees/wt")
	c.in(worktree).runs("true")
	wantText(t, a.refused("WRONG_WORKSPACE", "start_session", args{"workflow_id": "work"}).Content[0].Text, worktree)
	a.ok("start_session", args{"workflow_id": "work", "workspace": worktree})
	c.in(worktree).writes("source.txt", "broken\n")
	a.completionRefused("CHECK_FAILED")
	wantText(t, c.asksToWrite("source.txt"), "another worktree")
}

// Codex runs all its chats in one process, which is then the parent of every server and hook.
func TestChatsOfOneProcessInDifferentWorktreesAreKeptApart(t *testing.T) {
	r := withTrustedCheck(t)
	codex := args{"turn_id": "t1"}
	r.newChat("first").with(codex).runs("true")
	other := r.newChat("second").with(codex).in(r.addWorktree(r.outside + "/wt"))
	other.drives(r.serveIn(other.cwd)).start("work", nil)
	r.wantChecksIn(r.serve(), r.dir)
}

func TestAClientWithoutHooksIsFollowedByItsRoots(t *testing.T) {
	r := withTrustedCheck(t)
	worktree := r.addWorktree(r.outside + "/wt")
	root := r.dir
	a := r.connect(r.command(r.serveArguments("--workspace", r.dir)...), args{"roots": args{}})
	a.client.OnRequest = func(string, json.RawMessage) (any, error) {
		return args{"roots": []args{{"uri": (&url.URL{Scheme: "file", Path: root}).String()}}}, nil
	}
	a.start("work", nil)
	root = worktree
	a.completionRefused("WRONG_WORKSPACE", worktree)
	if got := decode[discovery.Result](t, a.ok("discover", nil).Structured).Workspace; got != worktree {
		t.Errorf("the workspace is %s", got)
	}
	r.wantChecksIn(a, worktree)
}

func TestAnAgentThatNothingReportsOnIsToldOfEditsInAnotherWorktree(t *testing.T) {
	r := withTrustedCheck(t)
	a := r.serve().start("work", nil)
	worktree := r.addWorktree(r.outside + "/wt")
	r.write(worktree+"/source.txt", "broken\n")
	a.completionRefused("WRONG_WORKSPACE", worktree, "If it is not, call again")
	a.complete(nil).at("completed")
}

func TestTrustFollowsTheRepositoryAndNotACopyOfItsConfig(t *testing.T) {
	r := withTrustedCheck(t)
	wantUntrusted := func(dir string) {
		t.Helper()
		r.serveIn(dir).start("work", nil).completionRefused("UNTRUSTED")
	}
	r.shell(`git clone -q . "$OUTSIDE/clone" && cp -Rp . "$OUTSIDE/copy"`)
	wantUntrusted(r.outside + "/clone")
	wantUntrusted(r.outside + "/copy")

	worktree := r.addWorktree(r.outside + "/wt")
	r.shell(`cp -R "$OUTSIDE/wt" "$OUTSIDE/impostor"`)
	wantUntrusted(r.outside + "/impostor")

	// A config that is trusted in a worktree is trusted once it is merged, and the one that it replaced is not.
	first := r.read(configFile)
	r.write(filepath.Join(worktree, configFile), first+"# second\n")
	wantUntrusted(worktree)
	r.run("trust", "--yes", "--workspace", worktree)
	r.write(configFile, first+"# second\n")
	r.wantChecksIn(r.serve(), r.dir)
	r.write(filepath.Join(worktree, configFile), first)
	wantUntrusted(worktree)

	renamed := r.dir + " renamed"
	r.check(os.Rename(r.dir, renamed))
	r.wantChecksIn(r.serveIn(renamed), renamed)
}
