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
		"git reset --hard":                              "docs/staged.md, docs/theirs.md",
		"cd scratch && git reset -q --hard HEAD":        "docs/theirs.md",
		"git checkout .":                                "docs/theirs.md",
		"git checkout -f other":                         "docs/staged.md",
		"git checkout other docs/staged.md":             "docs/staged.md",
		"git -C docs checkout -- theirs.md":             "docs/theirs.md",
		"git checkout -- $(git diff --name-only)":       "docs/theirs.md",
		"git diff --name-only | xargs git restore":      "docs/theirs.md",
		"git restore --staged --worktree docs/staged.*": "docs/staged.md",
		"git switch --discard-changes other":            "docs/theirs.md",
		"git rm -rf docs":                               "docs/theirs.md",
		"git clean -fd":                                 "note.md",
		"git clean -fX":                                 ".env",
		"git checkout docs/ours.md":                     "",
		"git restore docs/staged.md":                    "",
		"git restore --staged .":                        "",
		"git checkout other":                            "",
		"git checkout -b docs":                          "",
		"git reset HEAD":                                "",
		"git clean -nd":                                 "",
		"git clean -fd scratch":                         "",
		"git clean -fd -e note.md":                      "",
		"echo git reset --hard":                         "",
		"git stash drop":                                "",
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
