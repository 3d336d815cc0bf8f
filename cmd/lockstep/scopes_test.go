//go:build unix

package main

import (
	"strings"
	"testing"
)

const srcScopedActivity = "{id: edit, do: Edit., scope: {allow: [src], deny: ['@tests']}}"

func withSources(t testing.TB) repository {
	r := newRepository(t)
	r.shell("mkdir src && echo a > src/a.go && echo b > src/a_test.go && echo '*.log' > .gitignore && git add -A && git commit -qm sources")
	return r
}

func (a *agent) wantOutOfScope(paths string, report args) {
	a.t.Helper()
	if got := strings.Join(a.refused("SCOPE_VIOLATION", "next_activity", report).Meta.Error.Paths, " "); got != paths {
		a.t.Errorf("out of scope: %q, want %q", got, paths)
	}
}

func TestAScopeSeesEveryKindOfEdit(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, line, paths string }{
		{"a new file", "touch café.txt", "café.txt"},
		{"a denied file", "echo c > src/a_test.go", "src/a_test.go"},
		{"a deletion", "rm source.txt", "source.txt"},
		{"a rename into scope", "git mv source.txt src/", "source.txt"},
		{"a rename out of scope", "mv src/a.go a.go", "a.go"},
		{"a mode", "chmod +x source.txt", "source.txt"},
		{"a commit", "echo two > source.txt && git commit -qam edit", "source.txt"},
		{"a file ignored since", "echo new.txt >> .git/info/exclude && touch new.txt", "new.txt"},
		{"a file that git is told not to look at", "git update-index --assume-unchanged source.txt && echo two > source.txt", "source.txt"},
		{"edits in scope, committed", "git mv src/a.go src/b.go && git commit -qm move", ""},
		{"ignored files and notes", "touch run.log && mkdir -p .lockstep/notes && touch .lockstep/notes/plan.md", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := withSources(t)
			a := r.begin(srcScopedActivity)
			r.shell(c.line)
			if c.paths != "" {
				a.wantOutOfScope(c.paths, a.report(nil))
			} else {
				a.complete(nil).at("completed")
			}
		})
	}
}

func TestWhatWasDirtyBeforeIsNotTheAgentsDoing(t *testing.T) {
	t.Parallel()
	r := withSources(t)
	r.shell("echo mine | tee source.txt draft.txt && rm src/a_test.go")
	a := r.begin(srcScopedActivity, "{id: read, do: Read., scope: read-only}")
	r.shell("echo b > src/a.go && git add -A && git commit -qm all")
	a.complete(nil)
	r.shell("echo theirs > draft.txt")
	a.wantOutOfScope("draft.txt", a.report(nil))
	r.shell("echo mine > draft.txt")
	a.complete(nil).at("completed")
}

func TestParallelActivitiesShareTheirScopesWhileBothAreOpen(t *testing.T) {
	t.Parallel()
	r := withSources(t)
	a := r.begin("{id: both, parallel: [" + srcScopedActivity + ", {id: docs, do: Write., scope: {allow: ['@docs']}}]}")
	r.shell("touch src/b.go README.md other.txt")
	a.wantOutOfScope("other.txt", a.report(nil))
	r.shell("rm other.txt")
	a.complete(nil).at("active docs")
	r.shell("touch src/c.go")
	a.wantOutOfScope("src/c.go", a.report(nil))
}

func TestAnErrorSkipsTheChecksButNotTheScope(t *testing.T) {
	t.Parallel()
	r := withSources(t).trustCommands(countedCommand("test", "false"))
	a := r.begin("{id: fix, do: Fix., scope: {allow: [src]}, checks: [test], next: end, on_error: tell}", finalActivity)
	stuck := a.report(nil, args{"error": args{"code": "STUCK", "message": "I cannot."}})
	r.write("other.txt", "")
	a.wantOutOfScope("other.txt", stuck)
	r.shell("rm other.txt")
	a.ok("next_activity", stuck)
	a.at("active tell")
	r.wantRuns("test", 0)
}

func TestAPersonAcceptsAnEditAsTheirOwn(t *testing.T) {
	t.Parallel()
	r := withSources(t)
	a := r.begin(srcScopedActivity)
	r.shell("echo two | tee source.txt src/a.go")
	a.wantOutOfScope("source.txt", a.report(nil))
	wantText(t, r.acceptEdits("latest"), "source.txt")
	r.shell("echo three > source.txt")
	a.wantOutOfScope("source.txt", a.report(nil))
	r.shell("echo two > source.txt")
	a.complete(nil).at("completed").wantCompleteTrace()
	if action := r.record("latest", "operator.action")[0].Attrs; action.String("action") != "accept" || strings.Join(action.Strings("paths"), " ") != "source.txt" {
		t.Errorf("the record has %s", action.Value().Literal())
	}
}

func TestAcceptNeedsATerminalOrAnApproversKey(t *testing.T) {
	t.Parallel()
	r := withSources(t).withApprovers()
	stranger, _ := r.sshKey("stranger", "")
	a := r.begin(srcScopedActivity)
	r.write("source.txt", "two")
	r.wantExit(1, r.runWithInput("", "accept", "latest"), "ASSURANCE_REQUIRED", "--key")
	r.wantExit(1, r.runWithInput("", "accept", "latest", "--key", stranger), "may not answer")
	a.wantOutOfScope("source.txt", a.report(nil))
	r.run("accept", "latest", "--key", r.keyOf("lead"))
	a.complete(nil).at("completed")
	if approver := r.record("latest", "operator.action")[0].Attrs.String("approver"); approver != "lead" {
		t.Errorf("the record names %q", approver)
	}
}

func TestTheConfigExtendsAPathSet(t *testing.T) {
	t.Parallel()
	r := withSources(t).trustCommands(countedCommand("test", "true"), "paths:\n  tests: ['@tests', src/fixtures]\n")
	a := r.begin(srcScopedActivity)
	r.shell("mkdir src/fixtures && touch src/fixtures/a src/b_test.go src/b.go")
	a.wantOutOfScope("src/b_test.go src/fixtures/a", a.report(nil))
}
