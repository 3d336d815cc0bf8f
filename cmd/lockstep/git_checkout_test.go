//go:build unix

package main

import (
	"strings"
	"testing"
)

const (
	sourceOnlyActivity = "{id: fix, do: Fix it., checks: [test], scope: {allow: [source.txt]}}"
	// addSubmodule adds the submodule lib, at the second of its two commits.
	addSubmodule = `git init -qb main "$OUTSIDE/lib" && (cd "$OUTSIDE/lib" && echo '*.bat eol=crlf' > .gitattributes && echo x > run.bat && echo 0 > lib.txt &&
		git add -A && git commit -qm zero && echo 1 > lib.txt && git commit -qam one) && git submodule add -q "$OUTSIDE/lib" lib && git commit -qm lib`
)

// newCheckout returns a gated repository with one activity, after a shell line has run in it.
func newCheckout(t *testing.T, activity, setup string) repository {
	t.Parallel()
	r := newGatedRepository(t, activity)
	r.env = append(r.env, "GIT_ALLOW_PROTOCOL=file")
	r.shell(setup)
	return r
}

// verifyInClone verifies the committed record as CI would, in a new clone that has one commit. It returns all that was printed.
func (r repository) verifyInClone(cloneOptions string) string {
	r.t.Helper()
	return r.shell(`ci=$(mktemp -d "$OUTSIDE/ci.XXXXXX") && git clone -q --depth 1 ` + cloneOptions + ` "file://$PWD" "$ci" && cd "$ci" &&
		lockstep verify --home "$OUTSIDE/none" -history ` + recordFile + ` -key .lockstep/keys.pem --workflow work; echo "exit $?"`)
}

func TestWorkInAnUnusualCheckoutVerifies(t *testing.T) {
	t.Parallel()
	const twoFolders = "mkdir a b && echo 1 | tee a/x b/x && git add -A && git commit -qm folders"
	for name, c := range map[string]struct{ setup, during string }{
		"a leftover in a submodule": {addSubmodule + " && git config submodule.lib.ignore dirty && touch lib/leftover", "true"},
		"submodule update --init":   {addSubmodule + " && git submodule deinit -q lib", "git submodule update -q --init"},
		"a stale submodule":         {addSubmodule + " && git -C lib checkout -q HEAD~", "git submodule update -q --init"},
		"a narrower checkout":       {twoFolders, "git sparse-checkout set a .lockstep"},
		"a wider checkout":          {twoFolders + " && git sparse-checkout set a .lockstep", "git sparse-checkout disable"},
		"another chat's worktree":   {"true", "git worktree add -q .claude/worktrees/wt && echo theirs > .claude/worktrees/wt/source.txt"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newCheckout(t, sourceOnlyActivity, c.setup)
			a := r.serve().start("work", nil)
			r.shell("echo two > source.txt && " + c.during)
			a.complete(nil).at("completed")
			r.exportLatest()
			r.commit()
			r.wantFailing("")
			r.wantFailing("", "--tree", "HEAD")
		})
	}
}

func TestWhatACheckBuildsInASubmoduleThatIgnoresItDoesNotCount(t *testing.T) {
	r := newCheckout(t, sourceOnlyActivity, addSubmodule+" && git config submodule.lib.ignore dirty")
	r.trustCommands(countedCommand("test", "echo $$ > lib/built")).commit()
	r.fixes().at("completed")
	r.commit()
	r.wantVerifyExit(0)
}

func TestAFixInASubmoduleVerifiesOnceItIsCommittedThere(t *testing.T) {
	r := newCheckout(t, checkedActivity, addSubmodule+" && git config submodule.lib.ignore dirty")
	a := r.serve().start("work", nil)
	r.shell("echo two | tee source.txt lib/lib.txt")
	wantText(t, a.ok("next_activity", a.report(nil)).Content[0].Text, "lib/lib.txt are not committed in their submodule")
	r.exportLatest()
	r.commit()
	wantText(t, r.wantFailing("tree", "--tree", "HEAD"), "New or different here: lib/lib.txt.")
	r.shell(`git -C lib commit -qam fix && git -C lib push -q origin HEAD:refs/heads/fix && git commit -qam bump`)
	r.wantFailing("")
	wantText(t, r.verifyInClone(""), "exit 1", "git submodule update --init")
	wantText(t, r.verifyInClone("--recurse-submodules"), "exit 0")
	r.shell(`echo three > lib/lib.txt && git -C lib commit -qam untested && git commit -qam bump`)
	wantText(t, r.wantFailing("tree", "--tree", "HEAD"), "lib/lib.txt")
}

func TestAnEditThatGitWillNotCommitIsRefusedOnceAndDoesNotVerify(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ edit, advice, difference string }{
		"skip-worktree":    {"git update-index --skip-worktree source.txt", "git update-index --no-skip-worktree -- source.txt", "New or different here: source.txt."},
		"assume-unchanged": {"git update-index --assume-unchanged source.txt", "git update-index --no-assume-unchanged -- source.txt", "New or different here: source.txt."},
		"a new rule":       {"echo dist > .gitignore && mkdir dist && touch dist/app.js", "lockstep accept", "Missing here: dist/app.js."},
	} {
		t.Run(name, func(t *testing.T) {
			r := newCheckout(t, checkedActivity, "true")
			a := r.serve().start("work", nil)
			r.shell(c.edit + " && echo two > source.txt")
			wantText(t, a.refused("COMMIT_DIFFERS", "next_activity", a.report(nil)).Content[0].Text, c.advice)
			a.complete(nil).at("completed")
			r.exportLatest()
			r.commit()
			wantText(t, r.verifyInClone(""), "exit 1", c.difference)
			r.wantFailing("tree")
		})
	}
}

func TestANestedRepositoryVerifiesOnlyAsASubmodule(t *testing.T) {
	const nested = "git init -q vendor && echo 1 > vendor/x && git -C vendor add x && git -C vendor commit -qm x"
	r := newCheckout(t, checkedActivity, "true")
	for _, edit := range []string{nested, "echo 2 > vendor/x"} {
		a := r.serve().start("work", nil)
		r.shell("echo two > source.txt && " + edit)
		wantText(t, a.refused("COMMIT_DIFFERS", "next_activity", a.report(nil)).Content[0].Text, "lack the files of vendor")
		a.complete(nil).at("completed")
		r.exportLatest()
		wantText(t, r.wantFailing("tree"), "vendor")
		r.shell("git -C vendor diff --quiet || git -C vendor commit -qam edit")
		r.commit()
		wantText(t, r.wantFailing("tree", "--tree", "HEAD"), "vendor")
	}
	r.shell("git config -f .gitmodules submodule.vendor.path vendor")
	r.fixes().at("completed")
	r.exportLatest()
	r.commit()
	r.wantFailing("", "--tree", "HEAD")
}

func TestAPersonalNoteIsNamedAtTheStartAndOneLineLeavesItOut(t *testing.T) {
	r := newCheckout(t, sourceOnlyActivity, "echo mine > todo.md")
	a := r.serve()
	wantText(t, a.ok("start_session", args{"workflow_id": "work"}).Content[0].Text, "todo.md", ".git/info/exclude")
	r.shell("echo todo.md >> .git/info/exclude && echo two > source.txt")
	a.complete(nil).at("completed")
	if diff := r.run("diff", "latest"); strings.Contains(diff, "todo.md") {
		t.Errorf("the note is in the change:\n%s", diff)
	}
	r.exportLatest()
	r.commit()
	wantText(t, r.verifyInClone(""), "exit 0")
}

func TestNarrowingACheckoutNeitherLosesATestNorEscapesIt(t *testing.T) {
	r := newCalculatorRepository(t, scopedFix)
	r.write("far/far_test.go", "package far\n\nimport (\n\t\"calc\"\n\t\"testing\"\n)\n\nfunc TestFar(t *testing.T) {\n\tif calc.Name != \"calc\" {\n\t\tt.Fail()\n\t}\n}\n")
	r.write("calc.go", calcSource+"\nvar Name = \"calc\"\n")
	r.commit()
	a := r.serve().start("work", nil)
	r.fixAdd()
	r.edit("calc.go", `Name = "calc"`, `Name = "broken"`)
	r.shell("git sparse-checkout set .lockstep")
	wantText(t, a.refused("CHECK_FAILED", "next_activity", a.report(nil)).Content[0].Text, "TestFar")
	r.edit("calc.go", `Name = "broken"`, `Name = "calc"`)
	a.complete(nil).at("completed")
	r.wantVerifyExit(0)
}

func TestATestThatWideningBringsInIsComparedWithTheBase(t *testing.T) {
	r := newCalculatorRepository(t, scopedFix)
	r.write("far/far_test.go", "package far\n\nimport \"testing\"\n\nfunc TestFar(t *testing.T) { t.Error(\"always\") }\n")
	r.commit()
	r.shell("git sparse-checkout set .lockstep")
	r.workflow("{id: look, do: Look., checks: [test]}", scopedFix)
	a := r.serve().start("work", nil).complete(nil) // This waits for the run on the narrow base.
	r.fixAdd()
	r.shell("git sparse-checkout disable")
	a.complete(nil).at("completed")
	r.wantVerifyExit(0, "OLD_FAILURE")
}
