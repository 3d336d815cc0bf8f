//go:build unix

package main

import (
	"strings"
	"testing"
)

const notYours = "uncommitted work that is not yours"

func (c chat) asksToRun(line string) string {
	c.t.Helper()
	return c.asks("Bash", args{"command": line})
}

// withPersonsWork returns a project in which a person has an edit, a staged file, a note and an ignored file.
func withPersonsWork(t *testing.T, settings string) repository {
	r := withPolicy(t, settings)
	r.shell(`mkdir docs && echo 1 | tee docs/theirs.md docs/ours.md docs/staged.md && echo .env > .gitignore`)
	r.commit()
	r.shell(`git branch other && echo 2 | tee docs/theirs.md docs/staged.md note.md .env && git add docs/staged.md && touch -t 202001010000 .env`)
	return r
}

func TestGitMayDiscardOnlyTheAgentsOwnWork(t *testing.T) {
	r := withPersonsWork(t, "")
	c := r.newChat("first")
	c.writes("docs/ours.md", "2")
	c.runs("mkdir scratch && echo 1 > scratch/try.md")
	for line, endangered := range map[string]string{
		"git reset --hard":                               "docs/staged.md, docs/theirs.md",
		"cd scratch && git reset -q --hard HEAD":         "docs/theirs.md",
		"git checkout .":                                 "docs/theirs.md",
		"git checkout -f other":                          "docs/staged.md",
		"git checkout other docs/staged.md":              "docs/staged.md",
		"git -C docs checkout -- theirs.md":              "docs/theirs.md",
		"git checkout -- $(git diff --name-only)":        "docs/theirs.md",
		"git diff --name-only | xargs git restore":       "docs/theirs.md",
		"git restore --staged --worktree docs/staged.*":  "docs/staged.md",
		"git switch --discard-changes other":             "docs/theirs.md",
		"git rm -rf docs":                                "docs/theirs.md",
		"git clean -fd":                                  "note.md",
		"git clean -fX":                                  ".env",
		"git checkout -f only-on-the-remote":             "docs/theirs.md",
		"git stash && git stash drop":                    "docs/theirs.md",
		"git stash -u -- note.md && git stash clear":     "note.md",
		"git stash && git stash apply && git stash drop": "",
		"git stash push docs/ours.md && git stash drop":  "",
		"git checkout -f docs/ours.md":                   "",
		"git checkout docs/ours.md":                      "",
		"git restore docs/staged.md":                     "",
		"git restore --staged .":                         "",
		"git checkout other":                             "",
		"git checkout -b docs":                           "",
		"git reset HEAD":                                 "",
		"git clean -nd":                                  "",
		"git clean -fd scratch":                          "",
		"git clean -fd -e note.md":                       "",
		"echo git reset --hard":                          "",
		"git stash drop":                                 "",
	} {
		reason := c.asksToRun(line)
		if strings.Contains(reason, notYours) != (endangered != "") || !strings.Contains(reason, endangered) || strings.Contains(reason, "ours.md") {
			t.Errorf("%s: got %q, want it denied for %q", line, reason, endangered)
		}
	}

	c.runs("git stash -q")
	wantText(t, c.asksToRun("git stash drop"), notYours, "docs/theirs.md")
	c.runs("git stash pop -q")
	wantText(t, c.asksToRun("git checkout docs/theirs.md"), notYours)

	c.runs("git add -A && git commit -qm 'Save all'")
	c.writes("docs/theirs.md", "3")
	wantSilence(t, c.asksToRun("git reset --hard"))
}

func TestWhatIsEditedBetweenTurnsOrByAnotherChatIsGuarded(t *testing.T) {
	r := withPersonsWork(t, "")
	c := r.newChat("first")
	c.writes("docs/ours.md", "2")
	c.writes("docs/shared.md", "The agent's.")
	c.stops()
	r.write("docs/shared.md", "The agent's, and the person's.")
	wantText(t, c.asksToRun("git clean -f docs"), notYours, "docs/shared.md")
	r.newChat("second").writes("plans/other.md", "Another chat's.")
	wantText(t, c.asksToRun("git clean -f plans"), notYours, "plans/other.md")
	wantSilence(t, c.asksToRun("git restore docs/ours.md"))
}

func TestASessionGuardsGitWhateverThePolicyAndRecordsEachDenial(t *testing.T) {
	r := withPersonsWork(t, "policy: off")
	c := r.newChat("first")
	wantSilence(t, c.asksToRun("git reset --hard"), c.asksToRun("git commit --no-verify"))
	a := c.begins("{id: edit, do: Edit., checks: [test]}")
	r.write("docs/ours.md", "Written by a program that no hook saw.")
	wantSilence(t, c.asksToRun("git checkout docs/ours.md"))
	wantText(t, c.asksToRun("git reset --hard"), notYours)
	wantText(t, c.asksToRun("git commit --no-verify -m Done"), "skip the project's git hooks")
	r.shell(`git init -q "$OUTSIDE/own"`)
	wantSilence(t, c.in(r.dir).asksToRun("git -C "+r.outside+"/own commit -n"))
	if denials := r.record(a.view.Session, "hook.denied"); len(denials) != 2 {
		t.Errorf("the record has the denials %v", denials)
	}
}

func TestAPersonsStashesAndIgnoredFilesAreGuarded(t *testing.T) {
	r := withPersonsWork(t, "")
	r.shell(`GIT_COMMITTER_DATE=2020-01-01T00:00:00 git stash -q && printf 'data\nout\nkey\n' >> .git/info/exclude`)
	r.shell(`mkdir data && touch -t 202001010000 data/old`)
	c := r.newChat("first")
	wantText(t, c.asksToRun("git stash drop"), notYours, "stash@{0}")
	c.runs("mkdir out && touch out/built data/new && echo 2 > docs/ours.md && git stash -q")
	wantSilence(t, c.asksToRun("git stash drop"), c.asksToRun("git clean -fdX out"))
	wantText(t, c.asksToRun("git stash drop 1"), notYours, "stash@{1}")
	wantText(t, c.asksToRun("git stash clear"), notYours, "stash@{1}")
	wantText(t, c.asksToRun("git clean -fdX data"), notYours, "data")
	c.stops()
	r.shell("sleep 0.02; echo secret > key")
	wantText(t, c.asksToRun("git clean -fX key"), notYours, "key")
}

func TestWhatAPersonEditsDuringATurnIsGuarded(t *testing.T) {
	r := withPolicy(t, "")
	c := r.newChat("first")
	c.runs(`sh -c 'eval "echo generated >" src/a.go'`)
	c.writes("README.md", "The agent's.")
	r.shell("sleep 0.02; echo mine >> source.txt")
	wantText(t, c.asksToRun("git checkout ."), notYours, "source.txt")
	wantSilence(t, c.asksToRun("git checkout src"))
}

func TestAPersonsWorkIsGuardedAfterAPullOrAPartialCommit(t *testing.T) {
	r := withPolicy(t, "")
	r.shell(`seq 20 | tee pulled.md > staged.md && git add -A && git commit -qm Lists && git checkout -qb upstream && echo 21 >> pulled.md`)
	r.shell(`GIT_COMMITTER_DATE=2020-01-01T00:00:00 git commit -qam More && git checkout -q - && git reflog expire --expire=all --all`)
	r.shell(`seq 0 20 > pulled.md && echo staged >> staged.md && git add staged.md && echo unstaged >> staged.md && touch -t 202001010000 staged.md`)
	c := r.newChat("first")
	c.runs("git commit -qm Staged")
	wantText(t, c.asksToRun("git restore staged.md"), notYours)
	c.runs("git merge -q --autostash -m Merge upstream")
	wantText(t, c.asksToRun("git restore pulled.md"), notYours)
}

func TestTheMainCheckoutIsGuardedAgainstAChatInAWorktree(t *testing.T) {
	r := withPersonsWork(t, "")
	worktree := r.addWorktree(".claude/worktrees/wt")
	c := r.newChat("first").in(worktree)
	wantText(t, c.asksToRun("cd ../../.. && git reset --hard"), notYours, "docs/theirs.md")
	wantText(t, c.asksToRun("git -C ../../.. commit -n"), "skip the project's git hooks")
	c.runs(`git worktree add -q --detach ../try && sh -c 'eval "echo 2 >" ../try/docs/ours.md'`)
	wantSilence(t, c.asksToRun("git -C ../try reset --hard"))
}
