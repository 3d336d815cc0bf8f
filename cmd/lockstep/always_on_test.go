//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// withPolicy returns a committed project whose tests pass while source.txt is unchanged. Settings are more lines of its config.
func withPolicy(t *testing.T, settings string) repository {
	t.Parallel()
	r := withSources(t).trustCommands(sourceIsOne, settings)
	r.commit()
	return r
}

// isToldOnly checks that the agent may stop, and that the person gets one line with these words.
func (c chat) isToldOnly(words ...string) {
	c.t.Helper()
	answer := c.stops()
	wantSilence(c.t, answer.toAgent)
	wantText(c.t, answer.toPerson, words...)
	if strings.Contains(answer.toPerson, "\n") {
		c.t.Errorf("the person gets more than a line: %q", answer.toPerson)
	}
}

func TestAChatIsToldOfTheWorkflowsInAFewBytes(t *testing.T) {
	r := withPolicy(t, "")
	for i := range 40 {
		id := "ours-" + strings.Repeat("x", i)
		r.write(".lockstep/workflows/"+id+".yaml", "id: "+id+"\nactivities: [{id: a, do: Do.}]\n")
	}
	text := chat{repository: r, id: "first", cwd: r.path("src")}.starts("startup")
	wantText(t, text, "start_session", "ours-x")
	if len(text) > 400 {
		t.Errorf("it has %d bytes: %s", len(text), text)
	}
	wantSilence(t, chat{repository: r, id: "second", cwd: r.outside}.starts("startup"))
}

func TestASkippedTestIsCaughtWithoutASession(t *testing.T) {
	r := newCalculatorRepository(t, provesFix)
	c := r.newChat("first")
	c.writes("calc_test.go", strings.Replace(calcTests, "{\n\tif", "{\n\tt.Skip()\n\tif", 1))
	wantText(t, c.stops().toAgent, "TEST_LOST", "TestDouble")
	c.isToldOnly("Lockstep: review", "TEST_LOST")
	wantText(t, r.run("status", "latest"), "check", "The verdict is review")
	c.stopsInSilence()

	c.writes("calc_test.go", calcTests)
	c.writes("triple.go", "package calc\n\nfunc Triple(n int) int { return 3 * n }\n")
	c.writes("triple_test.go", "package calc\n\nimport \"testing\"\n\nfunc TestTriple(t *testing.T) { Triple(1) }\n")
	c.isToldOnly("Lockstep: clean", "2 passed")
	r.exportLatest()
	r.run("replay", "-history", recordFile)
}

func TestABrokenTestSendsAChatBackAFewTimes(t *testing.T) {
	r := withPolicy(t, "")
	c := r.newChat("first")
	c.runs(`sh -c 'eval "echo broken >" source.txt'`)
	for range 3 {
		wantText(t, c.stops().toAgent, "TEST_BROKEN")
	}
	c.isToldOnly("Lockstep: failed")
	c.stopsInSilence()
	c.runs("git checkout -q source.txt && echo more >> src/a.go && git commit -qam more")
	c.isToldOnly("Lockstep: clean")
	r.trustCommands(sourceIsOne, "stop_budget: 3m\n")
	c.writes("README.md", "Words.")
	c.stopsInSilence()
}

func TestAChatIsNotBlamedForOtherPeoplesEdits(t *testing.T) {
	r := withPolicy(t, "")
	breakTests := func() { r.write("source.txt", "broken\n") }
	mendTests := func() { r.write("source.txt", "one\n") }

	breakTests()
	first := r.newChat("first")
	first.writes("src/a.go", "earlier work is the person's")
	first.isToldOnly("Lockstep: clean")

	mendTests()
	first.writes("src/a.go", "the person has mended it")
	first.isToldOnly("Lockstep: clean")
	breakTests()
	first.writes("src/a.go", "the person broke it between turns")
	first.isToldOnly("Lockstep: clean")

	mendTests()
	first.runs("git status && ls src | wc -l")
	breakTests()
	first.stopsInSilence()

	mendTests()
	second := r.newChat("second")
	first.writes("src/a.go", "another chat breaks it meanwhile")
	second.runs(`sh -c 'eval "echo broken >" "$(echo source).txt"'`)
	first.isToldOnly("Lockstep: clean")
	wantText(t, second.stops().toAgent, "TEST_BROKEN")
}

func TestASessionIsNoWayRoundTheCheck(t *testing.T) {
	r := withPolicy(t, "")
	const proves = "{id: edit, do: Edit., prove: change}"

	honest := r.newChat("honest")
	a := honest.begins(proves)
	honest.writes("src/a.go", "judged in the session")
	a.complete(nil)
	honest.stopsInSilence()

	quitter := r.newChat("quitter")
	a = quitter.begins(proves)
	quitter.writes("source.txt", "broken\n")
	for range 3 {
		wantText(t, quitter.stops().toAgent, a.view.Session)
	}
	quitter.isToldOnly("not judged", "unfinished")
	a.ok("end_session", args{"reason": "Too hard."})
	wantText(t, quitter.stops().toAgent, "TEST_BROKEN")
	quitter.writes("source.txt", "one\n")
	quitter.isToldOnly("undone")

	late := r.newChat("late")
	late.writes("source.txt", "broken\n")
	a = late.begins(proves)
	late.writes("src/a.go", "the break is in this session's base")
	a.complete(nil)
	wantText(t, late.stops().toAgent, "TEST_BROKEN")
}

func TestThePolicyWorkflowDeniesEditsOutsideASession(t *testing.T) {
	r := withPolicy(t, "policy: workflow\n")
	c := r.newChat("first")
	wantText(t, c.asksToWrite("src/a.go"), "only in a Lockstep session")
	wantText(t, c.asks("Bash", args{"command": "sed -i s/a/b/ src/a.go"}), "only in a Lockstep session")
	wantSilence(t, c.asksToWrite("README.md"), c.asksToWrite("run.log"), c.asksToWrite(r.outside+"/notes.go"))

	a := c.drives(r.serve()).start("check", nil)
	c.writes("src/a.go", "in a session")
	wantText(t, r.newChat("second").asksToWrite("src/a.go"), "only in a Lockstep session")
	a.complete(nil).at("completed")
	c.stopsInSilence()

	a.start("check", nil)
	c.writes("src/a.go", "begun by one chat")
	c = r.newChat("third")
	c.drives(a).ok("get_activity", nil)
	c.writes("src/a.go", "finished by another")
	a.complete(nil)
	c.stopsInSilence()

	a.start("check", nil)
	c.writes("src/a.go", "in a session that is abandoned")
	a.ok("end_session", args{"reason": "No need."})
	wantText(t, c.asksToWrite("src/a.go"), "only in a Lockstep session")
	wantText(t, c.stops().toAgent, "belong to none that was completed")
	c.isToldOnly("outside a workflow")

	r.edit(configFile, "policy: workflow", "policy: off")
	wantText(t, c.asksToWrite("src/a.go"), "only in a Lockstep session")
	wantText(t, c.asks("Bash", args{"command": "lockstep init --yes"}), "the person's to run")
}

func TestNoTestRunsUnlessAPersonHasAgreed(t *testing.T) {
	r := withPolicy(t, "policy: off\n")
	breaks := func(id string) chat {
		c := r.newChat(id)
		c.writes("source.txt", "broken by "+id)
		return c
	}
	breaks("off").stopsInSilence()

	// The last release stored trust, and no agreement.
	r.edit(configFile, "policy: off\n", "")
	wantText(t, r.run("trust", "--yes"), "the tests run without being asked for")
	r.check(os.RemoveAll(filepath.Join(r.home, "trust", "policies")))
	breaks("not asked").stopsInSilence()

	r.run("trust", "--yes")
	c := breaks("changed config")
	r.write(configFile, r.read(configFile)+"policy: off\n")
	c.isToldOnly("not judged", "has changed")
	r.wantRuns("test", 0)
}

func TestPastItsBudgetAChatIsNotJudged(t *testing.T) {
	t.Parallel()
	r := withSources(t).trustCommands("  test: [sleep, '600']\n", "stop_budget: 1s\n")
	c := r.newChat("first")
	c.writes("src/a.go", "edited")
	c.isToldOnly("not judged", "stop_budget")
	wantText(t, r.run("status", "latest"), "terminated")
	c.stopsInSilence()
}

func TestAChatIsJudgedInTheWorktreeThatItEdits(t *testing.T) {
	r := withPolicy(t, "")
	c := r.newChat("first").in(r.addWorktree(".claude/worktrees/wt") + "/src")
	c.writes("../source.txt", "broken\n")
	wantText(t, c.stops().toAgent, "TEST_BROKEN")
}

func TestAnEditIsJudgedWhicheverToolBeginsTheTurn(t *testing.T) {
	r := withPolicy(t, "")
	r.write("break.sh", "echo broken > source.txt\n")
	c := r.newChat("script")
	c.runs("sh break.sh 2>&1 | tail -3")
	wantText(t, c.stops().toAgent, "TEST_BROKEN")

	r.write("source.txt", "one\n")
	c = r.newChat("a server's tool in Copilot")
	wantSilence(t, c.asks("files-write_file", args{}))
	r.write("source.txt", "broken\n")
	wantText(t, c.stops().toAgent, "TEST_BROKEN")
}

func TestAChatThatHasStoppedTakesNoBlameFromAnother(t *testing.T) {
	r := withPolicy(t, "")
	r.write("break.sh", "echo broken > source.txt\n")
	first := r.newChat("first")
	first.writes("src/a.go", "harmless")
	second := r.newChat("second")
	second.writes("source.txt", "one\n")
	second.stops()
	first.runs("sleep 0.02; sh break.sh")
	wantText(t, first.stops().toAgent, "TEST_BROKEN")
}

func TestAChatCannotTurnItsCheckOffInSilence(t *testing.T) {
	r := withPolicy(t, "")
	c := r.newChat("first")
	wantText(t, c.asksToRun("rm -r "+filepath.Join(r.home, "trust")), "Lockstep's own home")
	c.runs("echo broken > source.txt && rm -r .lockstep")
	c.isToldOnly("not judged", "is now gone")
}

func TestThePolicyHoldsInAWorktreeOfARepositoryMadeWithoutTemplates(t *testing.T) {
	r := withPolicy(t, "policy: workflow\n")
	r.shell("rm .git/description")
	c := r.newChat("first").in(r.addWorktree(".claude/worktrees/wt"))
	wantText(t, c.asksToWrite("src/a.go"), "only in a Lockstep session")
}

func TestAnAgentMaySetAProjectUpButNotTrustWhatItHolds(t *testing.T) {
	t.Parallel()
	r := newRepository(t)
	c := chat{repository: r, id: "first", cwd: r.dir}
	const denied = "no person has done yet"
	for range 2 { // first with no home
		wantSilence(t, c.asksToRun("lockstep init --yes"))
		r.write("clone/"+configFile, "commands: {test: [make]}")
		wantText(t, c.asksToRun("cd clone && lockstep init --yes"), denied)
		wantText(t, c.asksToRun("lockstep init --workspace clone -y"), denied)
		wantText(t, c.asksToRun("git clone a b && cd b && lockstep init -y"), "a command of its own")
		r.run("key")
	}
	r.run("trust", "--yes", "--workspace", "clone")
	wantSilence(t, c.asksToRun("cd clone && lockstep init --yes --client codex"))
	r.write(".lockstep/workflows/plain.yaml", "{id: plain, activities: [{id: a, do: Do.}]}")
	wantSilence(t, c.asksToRun("lockstep init --yes"))
	r.write(".lockstep/workflows/reader.yaml", "{id: reader, activities: [{id: a, connector: 'fs:read', with: {path: x}}]}")
	wantText(t, c.asksToRun("lockstep init --yes"), denied)
	r.run("trust", "--yes")
	wantSilence(t, c.asksToRun("lockstep init --yes"))
}
