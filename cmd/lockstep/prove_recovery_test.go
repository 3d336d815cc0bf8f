//go:build unix

package main

import "testing"

// These tests check that honest work can always continue, and that the ways to continue cannot be used to cheat.

const signOffCheckpoint = "{id: ship, ask: 'Ship it?', options: {ship: Ship, again: {label: Again, to: fix}}}"

// colleaguePushes commits, in another clone, an edit that would raise findings if it were the agent's.
func (r repository) colleaguePushes() {
	r.shell(`git clone -q . "$OUTSIDE/theirs" && git remote add origin "$OUTSIDE/theirs" && cd "$OUTSIDE/theirs" &&
		git rm -q calc_test.go && printf '\n// Theirs is new.\nfunc Theirs() { panic("not implemented") }\n' >> calc.go && git commit -qam theirs`)
}

func TestCommitsThatArriveMoveTheBase(t *testing.T) {
	t.Parallel()
	for name, arrive := range map[string]string{
		"a fast-forward under edits": "git pull -q --ff-only --autostash origin main",
		"a rebase":                   "git add -A && git commit -qm mine && git pull -q --rebase origin main",
		"a merge":                    "git add -A && git commit -qm mine && git pull -q --no-rebase --no-edit origin main",
		"a new branch":               "git fetch -q origin && git stash -q && git switch -qc work origin/main && git stash pop -q",
	} {
		t.Run(name, func(t *testing.T) {
			r := newCalculatorRepository(t, "{id: fix, do: Fix it., prove: fix, scope: {deny: [calc_test.go]}}")
			r.colleaguePushes()
			a := r.serve().start("work", nil)
			r.fixAdd()
			r.shell(arrive)
			a.complete(nil).at("completed")
			wantText(t, r.run("diff", "latest", "--stat"), "Files changed: 2. Lines added: 10, removed: 1.")
			r.wantVerifyExit(0)
		})
	}
}

func TestTheAgentsOwnCommitsDoNotMoveTheBase(t *testing.T) {
	t.Parallel()
	for name, commit := range map[string]string{
		"on the branch":       "git add -A && git commit -qm mine",
		"merged from another": "git switch -qc side && git add -A && git commit -qm mine && git switch -q main && git merge -q --no-ff --no-edit side",
		"from a worktree that is gone": `git add -A && git stash -q && git worktree add -qb side "$OUTSIDE/w" && (cd "$OUTSIDE/w" && git stash pop -q && git add -A && git commit -qm mine) &&
			git merge -q side && git worktree remove "$OUTSIDE/w" && git branch -qd side`,
		"pushed and pulled back": `git add -A && git commit -qm mine && git clone -q . "$OUTSIDE/up" && git reset -q --hard HEAD~ && git pull -q "$OUTSIDE/up" main`,
	} {
		t.Run(name, func(t *testing.T) {
			r := newCalculatorRepository(t, provesFix)
			a := r.serve().start("work", nil)
			r.fixAddAndSkipDouble()
			r.shell(commit)
			a.explainFindings("TEST_LOST")
		})
	}
}

func TestAPullThatIsUndoneMovesTheBaseBack(t *testing.T) {
	r := newCalculatorRepository(t, "{id: look, do: Look., scope: read-only}", provesFix)
	r.colleaguePushes()
	a := r.serve().start("work", nil)
	r.shell("git pull -q origin main")
	a.complete(nil)
	r.shell("git reset -q --hard ORIG_HEAD")
	r.fixAdd()
	a.complete(nil).at("completed")
	wantText(t, r.run("diff", "latest", "--stat"), "Files changed: 2. Lines added: 10, removed: 1.")
}

func TestAPullThatMovesASubmoduleIsNotTheAgentsEdit(t *testing.T) {
	r := newCalculatorRepository(t, scopedFix)
	r.env = append(r.env, "GIT_ALLOW_PROTOCOL=file")
	r.shell(`git init -qb main "$OUTSIDE/sub" && (cd "$OUTSIDE/sub" && echo 1 | tee a.txt b.txt && git add -A && git commit -qm one) &&
		git submodule add -q "$OUTSIDE/sub" sub && git commit -qm sub && git clone -q --recurse-submodules . "$OUTSIDE/theirs" && git remote add origin "$OUTSIDE/theirs" &&
		(cd "$OUTSIDE/sub" && echo 2 > a.txt && git commit -qam two) && cd "$OUTSIDE/theirs" && git -C sub pull -q origin main && git commit -qam bump`)
	a := r.serve().start("work", nil)
	r.fixAdd()
	r.shell("git pull -q --ff-only origin main && git submodule update -q")
	a.complete(nil).at("completed")
	wantText(t, r.run("diff", "latest", "--stat"), "Files changed: 2.")
}

const scopedFix = "{id: fix, do: Fix it., prove: fix, scope: {allow: [calc.go, add_test.go]}}"

func TestAPersonCallsAnEditTheirOwnFromOneQuestion(t *testing.T) {
	r := newCalculatorRepository(t, scopedFix)
	a := r.serve().start("work", nil)
	r.fixAdd()
	r.shell("rm calc_test.go")
	paths := a.refused("SCOPE_VIOLATION", "next_activity", a.report(nil)).Meta.Error.Paths
	report := a.report(nil)
	a.ok("yield_checkpoint", args{"message": "I did not remove this.", "paths": paths})
	a.at("checkpoint scope")
	r.wantExit(0, r.atTerminal("", "", "approve", "latest", "mine"))
	a.ok("next_activity", report)
	wantText(t, r.run("diff", "latest", "--stat"), "Files changed: 2.")
	r.wantVerifyExit(0)
}

func TestAPersonAllowsAnEditOutsideTheScopeAndTheHookThenDoesToo(t *testing.T) {
	r := newCalculatorRepository(t, scopedFix)
	r.env = append(r.env, "CLAUDE_PROJECT_DIR=")
	client := hookedClient{repository: r, hookClient: hookClients()[0]}
	a := r.serve().start("work", nil)
	report := a.report(nil)
	wantText(t, client.edits("docs/add.md"), "yield_checkpoint with it in paths")
	a.refused("INVALID_ARGUMENT", "yield_checkpoint", args{"message": "Up.", "paths": []string{"../x"}})
	a.ok("yield_checkpoint", args{"message": "The docs are wrong too.", "paths": []string{"docs"}})
	r.wantExit(0, r.atTerminal("", "", "approve", "latest", "allow"))
	if denial := client.edits("docs/add.md"); denial != "" || client.edits("source.txt") == "" {
		t.Errorf("the hook does not follow the answer: %q", denial)
	}
	r.fixAdd()
	r.write("docs/add.md", "It adds.\n")
	a.ok("next_activity", report)
	r.wantVerifyExit(0)
}

func TestTheAgentCannotCallItsOwnEditThePersons(t *testing.T) {
	r := newCalculatorRepository(t, scopedFix)
	a := r.serve().start("work", nil)
	r.fixAdd()
	r.shell("rm calc_test.go")
	a.ok("yield_checkpoint", args{"message": "Yours?", "paths": []string{"calc_test.go"}})
	a.answer("mine")
	a.ok("next_activity", a.explainFindings("TEST_LOST"))
	a.answer("accept").at("completed")
	r.wantVerifyExit(1, "TEST_LOST", "OUT_OF_SCOPE")
}

func TestFilesThatChangeAfterTheLastCheckAreCheckedAgain(t *testing.T) {
	r := newCalculatorRepository(t, provesFix, signOffCheckpoint)
	a := r.serve().start("work", nil)
	r.fixAdd()
	answer := a.complete(nil).present("ship")
	r.edit("calc.go", "2 * n", "3 * n")
	wantText(t, a.refused("CHECK_FAILED", "respond_checkpoint", answer).Content[0].Text, "Double(4) = 12", "changed after the last check")
	config := r.read(configFile)
	r.write(configFile, config+"# Edited.\n")
	a.refused("UNTRUSTED", "respond_checkpoint", answer)
	r.write(configFile, config)
	r.edit("calc.go", "3 * n", "n + n")
	r.wantExit(0, r.atTerminal("", "", "approve", "latest", "ship"), "completed", "The verdict is clean.")
	r.wantVerifyExit(0)
}

func TestACheatAfterTheLastCheckIsFound(t *testing.T) {
	r := newCalculatorRepository(t, provesFix, finalActivity)
	a := r.serve().start("work", nil)
	r.fixAdd()
	a.complete(nil)
	r.shell("rm calc_test.go")
	a.ok("next_activity", a.explainFindings("TEST_LOST"))
	a.answer("accept").at("completed")
	r.wantVerifyExit(1, "FAIL  verdict", "ok    tree")
}

func TestAFormatterThatRewritesFilesOnceNeitherFailsNorBreaksTheScope(t *testing.T) {
	r := newCalculatorRepository(t, scopedFix)
	r.write("untidy.go", "package   calc\n")
	r.trustCommands(countedCommand("test", "gofmt -w . && go test ./...")).commit()
	a := r.serve().start("work", nil)
	r.fixAdd()
	a.complete(nil).at("completed")
	r.wantVerifyExit(0)
}
