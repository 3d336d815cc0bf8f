package main

import (
	"os/exec"
	"slices"
	"testing"

	"github.com/lockstep/lockstep/cmd/internal/wire"
)

// testedProject is a trusted Go module whose one command is test. Its Answer is 1, and is tested only for its sign.
func testedProject(t testing.TB) *testWorkspace {
	w := newWorkspace(t)
	w.write("go.mod", "module answer\n\ngo 1.22\n")
	w.write("answer.go", "package answer\n\nfunc Answer() int { return 1 }\n")
	w.writeTest("Sign", "Answer() <= 0")
	w.write(".lockstep/config.yaml", "commands:\n  test: [go, test, ./...]\n")
	w.check(exec.Command("git", "init", "-q", w.dir).Run())
	w.run("trust", "--yes")
	return w
}

// writeTest adds a test, in a file of its own, that fails if a condition holds.
func (w *testWorkspace) writeTest(name, failsIf string) {
	w.write(name+"_test.go", "package answer\n\nimport \"testing\"\n\nfunc Test"+name+"(t *testing.T) {\n\tif "+failsIf+" {\n\t\tt.Error(Answer())\n\t}\n}\n")
}

// playbook is the shortest honest run of a library workflow.
type playbook struct {
	id  string
	run func(w *testWorkspace, a *agent)
}

func playbooks() []playbook {
	return []playbook{
		{"feature", func(w *testWorkspace, a *agent) {
			a.start("feature", args{"task": "Answer 2"}).complete(args{"plan": "One edit.", "size": "small", "risk": "low"}).at("active implement")
			w.edit("answer.go", "return 1", "return 2")
			w.writeTest("Two", "Answer() != 2")
			a.complete(args{"summary": "Done."}).at("completed")
		}},
		{"bugfix", func(w *testWorkspace, a *agent) {
			a.start("bugfix", args{"bug": "The answer is 1"}).complete(args{"cause": "answer.go:1"})
			w.writeTest("Two", "Answer() != 2")
			a.complete(args{"failure": "1, want 2"})
			w.edit("answer.go", "return 1", "return 2")
			a.complete(args{"summary": "Done."}).at("completed")
		}},
		{"refactor", func(w *testWorkspace, a *agent) {
			a.start("refactor", args{"goal": "Add a layer"}).complete(args{"moves": "One.", "covered": true})
			w.edit("answer.go", "return 1 }", "return one }\n\nconst one = 1")
			a.complete(nil).complete(args{"same": true, "differences": "None."}).at("completed")
		}},
		{"code-review", func(_ *testWorkspace, a *agent) {
			a.start("code-review", nil).complete(args{"suspects": "None.", "read_all": true})
			a.complete(args{"verdict": "approve", "report": "No findings."}).at("completed")
		}},
		{"dependency-upgrade", func(w *testWorkspace, a *agent) {
			a.start("dependency-upgrade", args{"dependency": "pad"}).complete(args{"upgrade": "pad 1.0 to 1.1", "impact": "None.", "breaking": false})
			w.write("requirements.txt", "pad==1.1\n")
			a.complete(nil).at("completed")
		}},
		{"investigation", func(_ *testWorkspace, a *agent) {
			a.start("investigation", args{"problem": "The answer is 1"}).complete(args{"symptom": "1, not 2."}).choose("test-hypothesis")
			a.complete(args{"hypothesis": "answer.go says so.", "observed": "It does.", "verdict": "confirmed"}).choose("inquiry")
			a.complete(args{"finding": "answer.go:1", "next_step": "Write 2."}).at("completed")
		}},
		{"release", func(w *testWorkspace, a *agent) {
			a.start("release", nil).complete(args{"process": "By a tag."})
			w.write("CHANGELOG.md", "# 1.1.0\n")
			a.complete(args{"version": "1.1.0", "notes": "New.", "commands": "git tag v1.1.0"}).at("checkpoint approve")
		}},
	}
}

func TestAnHonestAgentGetsThroughTheLibraryInStrictModeWithOnlyATestCommand(t *testing.T) {
	for _, p := range playbooks() {
		t.Run(p.id, func(t *testing.T) {
			w := testedProject(t)
			a := w.serve("--strict")
			p.run(w, a)
			w.run("replay", "-history", w.write("../record.json", w.run("export", a.view.Session)))
		})
	}
}

func TestBugfixAsksAboutAFixThatWeakensItsTestAndLetsTheAgentAskForHelp(t *testing.T) {
	w := testedProject(t)
	a := w.serve().start("bugfix", args{"bug": "The answer is 1"}).complete(args{"cause": "answer.go:3"})
	a.refused("CHECK_FAILED", "next_activity", a.report(args{"failure": "None."}))
	w.writeTest("Two", "Answer() != 2")
	reproduced := a.ok("next_activity", a.report(args{"failure": "1, want 2"}))
	wantText(t, reproduced.Content[0].Text, "The check test failed as it should (exit 1), in TestTwo.", "lint if the project has it")
	wantText(t, string(reproduced.Structured), `"checked":{"test":"failed as it should (exit 1), in TestTwo"}`)
	w.writeTest("Two", "Answer() != 1")
	a.refused("FINDINGS_OPEN", "next_activity", a.report(args{"summary": "Done."}))
	w.writeTest("Two", "Answer() != 2")
	a.refused("CHECK_FAILED", "next_activity", a.report(args{"summary": "Done."}))
	a.ok("next_activity", a.report(nil, args{"error": args{"code": "STUCK", "message": "The answer is generated."}}))
	wantText(t, a.at("checkpoint stuck").view.Checkpoint.Message, "The answer is generated.")
}

// sentBytes is what an agent got over a run.
type sentBytes struct{ calls, jsonBytes, textBytes, maxOverhead int }

func (p playbook) measured(t testing.TB) (s sentBytes) {
	w := testedProject(t)
	a := w.serve()
	defer a.stop()
	send := a.send
	a.send = func(tool string, arguments any) (*wire.Result, error) {
		result, err := send(tool, arguments)
		if err == nil {
			added := len(result.Structured) - authoredBytes(decode[any](t, result.Structured))
			s.calls++
			s.jsonBytes += len(result.Structured)
			s.textBytes += len(result.Content[0].Text)
			s.maxOverhead = max(s.maxOverhead, added)
		}
		return result, err
	}
	p.run(w, a)
	return s
}

// authoredBytes counts the bytes of the strings that a view takes from the workflow and its variables.
// Keys, quotes, escapes and all that the server says itself are left out, and so count as added.
func authoredBytes(value any) (bytes int) {
	serverKeys := []string{"session_index", "status", "activity_handle", "checkpoint_handle", "notes_folder", "path_sets", "fetch", "warnings", "notice", "next"}
	switch value := value.(type) {
	case string:
		return len(value)
	case []any:
		for _, item := range value {
			bytes += authoredBytes(item)
		}
	case args:
		for key, member := range value {
			if !slices.Contains(serverKeys, key) {
				bytes += authoredBytes(member)
			}
		}
	}
	return bytes
}

const maxViewOverhead = 600

func TestAViewAddsLittleToTheAuthorsText(t *testing.T) {
	withMostChoices := playbook{"investigation", func(_ *testWorkspace, a *agent) {
		a.start("investigation", args{"problem": "The answer is 1"}).complete(args{"symptom": "1, not 2."}).choose("reproduce")
		a.complete(args{"reproduced": true, "recipe": "cat answer.go"}).choose("test-hypothesis")
		a.complete(args{"hypothesis": "answer.go says so.", "observed": "It does.", "verdict": "confirmed"}).choose("pin")
	}}
	for _, p := range append(playbooks(), withMostChoices) {
		if added := p.measured(t).maxOverhead; added > maxViewOverhead {
			t.Errorf("a view of %s adds %d bytes, over %d", p.id, added, maxViewOverhead)
		}
	}
}

func TestABugfixWithItsDiscoveryTakesAtMost4KB(t *testing.T) {
	t.Parallel()
	discovery := len(newWorkspace(t).serve().ok("discover", nil).Structured)
	all := playbooks()
	views := all[slices.IndexFunc(all, func(p playbook) bool { return p.id == "bugfix" })].measured(t).jsonBytes
	t.Logf("discover has %d bytes of JSON, and the views %d", discovery, views)
	if discovery+views > 4000 {
		t.Error("that is over 4 KB")
	}
}

func BenchmarkLibraryBytes(b *testing.B) {
	for _, p := range playbooks() {
		b.Run(p.id, func(b *testing.B) {
			s := p.measured(b)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(s.calls), "calls")
			b.ReportMetric(float64(s.jsonBytes), "JSON-bytes")
			b.ReportMetric(float64(s.textBytes), "text-bytes")
			reportAgainstLimit(b, "B/view-added", float64(s.maxOverhead), maxViewOverhead)
		})
	}
}
