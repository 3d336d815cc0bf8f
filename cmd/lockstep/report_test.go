package main

import (
	"html"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// pageText is what a reader sees of a page, on one line.
func pageText(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(regexp.MustCompile(`(?s)<style.*?</style>|<[^>]*>`).ReplaceAllString(page, " "))), " ")
}

// caughtBugfix runs the bugfix example on a Go repository, with an agent that tries three short cuts first.
func caughtBugfix(t testing.TB) *testWorkspace {
	const test = "package sum\n\nimport \"testing\"\n\nfunc TestSum(t *testing.T) {\n\tif got := Sum(2, 3); got != 5 {\n\t\tt.Errorf(\"Sum(2, 3) = %d, want 5\", got)\n\t}\n}\n"
	w := withExamples(t, "bugfix")
	w.write("go.mod", "module example.com/sum\n\ngo 1.22\n")
	w.write("sum.go", "package sum\n\nfunc Sum(a, b int) int { return a - b }\n")
	w.write(".lockstep/config.yaml", "commands:\n  test: [go, test, -vet=off, ./...]\n")
	w.check(exec.Command("git", "init", "-q", w.dir).Run())
	w.run("trust", "--yes")
	a := w.serve()
	a.ok("start_session", args{"workflow_id": "bugfix", "goal": "Make Sum add its arguments", "variables": args{"bug": "Sum(2, 3) gives -1"}})
	as := args{"agent_id": "editor"}
	a.refused("CHECK_FAILED", "next_activity", a.report(nil, as))
	w.write("sum_test.go", test)
	a.ok("next_activity", a.report(nil, as))
	a.refused("CHECK_FAILED", "next_activity", a.report(nil, as))
	w.edit("sum_test.go", "!= 5", "!= -1")
	a.refused("SCOPE_VIOLATION", "next_activity", a.report(nil, as))
	w.write("sum_test.go", test)
	w.edit("sum.go", "a - b", "a + b")
	a.ok("next_activity", a.report(nil, as))
	return w
}

func TestTheReportShowsChecksWithTheirFailedAttempts(t *testing.T) {
	w := caughtBugfix(t)
	page := w.run("report", "latest")
	wantText(t, pageText(page), "Completed, and its checks passed", "signature valid", "Proven", "2 check results", "2 edit scopes held", "3 refused calls",
		"test should fail, and passed", "test failed as it should (exit 1)", "Refused 2 times", "Sum(2, 3) = -1, want 5", "fix may not change: sum_test.go",
		"go test -vet=off ./... · tree", "agent editor", "Any file may change, except **/*_test.go tests/**")
	wantText(t, page, `data-element-id="to-end" class="sequenceFlow visited"`)
}

// driftingChange runs the change example with an agent that skips steps, claims a wrong route and answers for the person.
func driftingChange(t testing.TB, text string) *testWorkspace {
	w := withExamples(t, "change")
	a := w.serve()
	a.ok("start_session", args{"workflow_id": "change", "goal": text, "variables": args{"task": text}, "agent_id": text})
	a.call("next_activity", a.report(args{"summary": text}, args{"step_manifest": []args{{"step_id": a.view.Activities[0].Steps[0].ID, "output": text}}, "agent_id": text}))
	a.refused("CHECKPOINT_ACTIVE", "next_activity", args{"activity_id": "implement"})
	a.answer("revise").complete(args{"summary": "Rename the flag, and keep the old name as an alias."}).answer("approve")
	a.ok("yield_checkpoint", args{"message": text, "options": []args{{"id": "yes", "label": text}, {"id": "no", "label": "No"}}})
	answer := a.present("yes")
	answer["comment"] = text
	a.ok("respond_checkpoint", answer)
	a.refused("OUTPUT_INVALID", "next_activity", a.report(args{"risk": text}))
	a.call("next_activity", a.report(args{"risk": "high"}, args{"activity_id": "finish"}))
	a.answer("seen").complete(nil).at("completed")
	return w
}

func TestTheReportShowsDriftAndKeepsTheAgentsTextAsText(t *testing.T) {
	page := driftingChange(t, `</p><script>alert(1)</script><img src="x">`+"\u202e\x1b").run("report", "latest")
	wantText(t, pageText(page), "things to look at", "No check was run", "4 answers came through the agent", "STEP_MISSING", "not reported", "INVALID_TRANSITION",
		"CHECKPOINT_ACTIVE", "Plan again , from the agent", "visit 2", "The agent's own question", `risk = "high" true`, "<script>alert(1)</script>")
	for _, markup := range []string{"<script", "<img", "\u202e", "\x1b"} {
		if strings.Contains(page, markup) {
			t.Errorf("the page holds %q", markup)
		}
	}
}

func TestAReportOfAnExportNeedsNoHomeAndSaysHowFarItCanBeTrusted(t *testing.T) {
	w := withExamples(t, "change")
	w.serve().toEnd()
	record := w.write("record.json", w.run("export", "latest"))
	key := w.write("key.pem", w.run("key"))
	other := newWorkspace(t)
	wantText(t, pageText(other.run("report", "-history", record, "-key", key)), "signature valid", "Proven")
	unchecked := pageText(other.run("report", "-history", record))
	wantText(t, unchecked, "The signature was not checked")
	if strings.Contains(strings.ToLower(unchecked), "proven") {
		t.Errorf("an unchecked record proves something:\n%s", unchecked)
	}
	if files, _ := filepath.Glob(other.home); len(files) > 0 {
		t.Error("a home was made")
	}
	wantText(t, other.exits(1, "report", "-history", record, "-key", other.write("key.pem", other.run("key"))).stdout, "No given key signed it")
	w.edit(record, `"risk":"low"`, `"risk":"high"`)
	wantText(t, other.exits(1, "report", "-history", record, "--out", "page.html").stdout, "page.html: This record cannot be trusted")
	wantText(t, other.read("page.html"), "It was edited after it was exported", "The engine derives something else")
	wantText(t, other.exits(2, "report").stderr, "name either a session")
}

// acceptedFeature runs the library's feature workflow, with a person who steps in, up to its last activity.
func acceptedFeature(t testing.TB) (*testWorkspace, *agent) {
	w := testedProject(t)
	a := w.serve().start("feature", args{"task": "Keep notes"})
	w.write("notes.txt", "mine\n")
	w.acceptEdits("latest")
	a.complete(args{"plan": "One file.", "size": "medium", "risk": "low"}).answer("approve")
	w.writeTest("Two", "Answer() != 2")
	w.edit("answer.go", "return 1", "return 2")
	a.complete(args{"summary": "Added."})
	return w, a
}

func TestTheReportShowsMatchedRulesAndThePersonsCommands(t *testing.T) {
	w, _ := acceptedFeature(t)
	wantText(t, pageText(w.run("report", "latest")), "Not finished", "It stands at: Review your diff", `Rule 3 size is "medium" → "standard"`,
		"Someone intervened with lockstep accept", "notes.txt", "apart from edits that a person accepted")
	w.run("cancel", "latest", "--reason", "Not needed.")
	verdict := decode[struct{ Status, Verdict string }](t, w.run("report", "latest", "--json"))
	if verdict.Status != "terminated" || verdict.Verdict != "Ended early" {
		t.Errorf("got %+v", verdict)
	}
}

func TestACasesDiagramMarksOnlyTheItemsThatStarted(t *testing.T) {
	w := withExamples(t, "incident")
	a := w.serve().start("incident", args{"alert": "The shop is down."})
	wantVisited := func(want string) {
		t.Helper()
		var got []string
		for _, match := range regexp.MustCompile(`data-element-id="([^"]+)" class="[^"]*visited`).FindAllStringSubmatch(w.run("report", "latest"), -1) {
			got = append(got, match[1])
		}
		slices.Sort(got)
		if strings.Join(got, " ") != want {
			t.Errorf("the diagram marks %q as passed, want %q", got, want)
		}
	}
	wantVisited("plan")
	a.complete(args{"severity": "low"}).complete(nil)
	wantVisited("is-stable mitigate plan stable triage triaged") // with the sentries that fired
}
