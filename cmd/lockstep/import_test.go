package main

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/session/view"
)

var importSample = filepath.Join(root, "workflows", "importer", "testdata", "library")

// withImported imports workflows of the corpus into the test workspace's folder of workflows.
func withImported(t testing.TB, ids ...string) *testWorkspace {
	folder := filepath.Join(cmp.Or(os.Getenv("LOCKSTEP_CORPORA"), filepath.Join(root, "..", "shared", "corpora")), "workflow-server")
	if _, err := os.Stat(folder); err != nil {
		t.Skipf("workflow-server's workflows are not in %s; set LOCKSTEP_CORPORA", folder)
	}
	w := newWorkspace(t)
	for _, id := range ids {
		w.run("import", must(filepath.Abs(filepath.Join(folder, id))), "--out", filepath.Join(w.models, id))
	}
	return w
}

// route describes the inputs, outputs and answers with which an honest agent and its user go through a workflow.
type route struct {
	inputs args
	// An output that is not named is given only if it is required, as its type's zero. An option that is not named is the first.
	outputs args
	options map[string][]string // by checkpoint, for one visit after another
	// With random, every output is given, and each boolean and option is drawn.
	random *rand.Rand
	// The session must reach the ids in visits in that order, and none of those in avoids.
	visits, avoids string
}

func (r route) output(output view.Variable) (any, bool) {
	if value, named := r.outputs[output.Name]; named {
		return value, true
	}
	zeros := args{"": "text", "string": "text", "number": 0, "boolean": false, "list": []any{}, "context": args{}}
	if r.random != nil {
		zeros["boolean"] = r.random.IntN(4) == 0
		zeros["list"] = []any{args{"id": 1}, args{"id": 2}}[:r.random.IntN(3)]
	}
	return zeros[output.Type], !output.Optional || r.random != nil
}

// follow runs a session to its end, fetching each technique that is not sent, and returns where it went.
func (a *agent) follow(workflow string, r route) (visited []string) {
	a.t.Helper()
	options := maps.Clone(r.options)
	a.start(workflow, r.inputs)
	for a.view.Status != "completed" {
		if len(visited) > 2000 {
			a.t.Fatalf("the session does not end: %v", visited[len(visited)-20:])
		}
		if checkpoint := a.view.Checkpoint; checkpoint != nil {
			id := checkpoint.CheckpointID
			option := checkpoint.Options[0].ID
			if len(options[id]) > 0 {
				option = options[id][0]
				options[id] = options[id][1:]
			} else if r.random != nil && r.random.IntN(2) == 0 {
				option = checkpoint.Options[r.random.IntN(len(checkpoint.Options))].ID
			}
			visited = append(visited, id)
			a.answer(option)
			continue
		}
		a.report(nil)
		activity := a.view.Activities[0]
		outputs := args{}
		for _, technique := range activity.Techniques {
			if technique.Fetch != "" && !technique.Sent {
				a.ok("get_technique", args{"technique_id": technique.ID})
			}
		}
		for _, output := range activity.Outputs {
			if value, given := r.output(output); given {
				outputs[output.Name] = value
			}
		}
		visited = append(visited, activity.ActivityID)
		a.complete(outputs)
	}
	return visited
}

var (
	leanTask      = args{"task_description": "Add a --quiet flag"}
	specification = args{"source_path": "meeting.md", "target_doc_path": "spec.md"}
	// The longest route that repeats nothing.
	allOfPonytail = route{inputs: leanTask, outputs: args{"has_debt_markers": true}, options: map[string][]string{"intensity-and-scope-confirmed": {"ultra-repo"}},
		visits: "intake-and-scope safety-floor-cleared over-engineering-review repo-audit harvest-debt-and-report harvest-debt-and-report-report-gain"}
)

var importedRoutes = map[string][]route{
	"ponytail": {
		allOfPonytail,
		{inputs: leanTask, visits: "over-engineering-review harvest-debt-and-report", avoids: "repo-audit harvest-debt-and-report-report-gain"},
		{inputs: leanTask, options: map[string][]string{"safety-floor-cleared": slices.Repeat([]string{"needs-work"}, 5)},
			visits: strings.Repeat("safety-floor-cleared ", 5), avoids: "over-engineering-review"},
	},
	"plain-language": {
		{outputs: args{"operation_type": "author"}, options: map[string][]string{"evaluation-reviewed": {"revise", "accept"}},
			visits: "draft evaluation-reviewed evaluate-revise-document evaluation-reviewed deliver", avoids: "source-analysis intent-and-profile-batch"},
		{outputs: args{"operation_type": "rewrite"}, visits: "source-analysis draft " + strings.Repeat("evaluation-reviewed ", 5) + "deliver", avoids: "analysis-reviewed"},
		{outputs: args{"operation_type": "author", "intent_needs_confirmation": true}, options: map[string][]string{"intent-and-profile-batch": {"confirm-audit"}},
			visits: "intent-and-profile-batch source-analysis analysis-reviewed", avoids: "draft"},
	},
	"requirements-refinement": {
		{inputs: specification, outputs: args{"validation_passed": true}, visits: "sources-confirmed analysis-confirmed finalization-confirmed", avoids: "report-failure"},
		{inputs: specification, outputs: args{"has_correctable_issues": true, "correction_iteration": 3}, visits: "validate-specification failure-acknowledged", avoids: "finalize-specification"},
	},
	"work-package": {
		{outputs: args{"implementation_plan": args{"tasks": []args{{"id": 1}, {"id": 2}}}, "has_open_assumptions": true, "open_assumptions": []args{{"id": "A1"}}},
			options: map[string][]string{"classification-and-path-confirmed": {"full-workflow"}, "research-assumption-interview": {"interview-individually"}, "review-received": {"no-waiting"}},
			visits: "issue-verification codebase-comprehension-build-comprehension requirements-elicitation research research-assumption-decision implementation-analysis plan-prepare " +
				"implement-implement-task implement-implement-task dco-sign-off-confirmation body-non-conformant review-received review-received review-outcome complete",
			avoids: "review-summary-approval"},
		{outputs: args{"is_review_mode": true, "pr_number": "7"}, visits: "lean-coding-audit findings-delivery review-summary-approval", avoids: "implement pr-creation dco-sign-off-confirmation"},
		{inputs: args{"stealth_mode": true}, options: map[string][]string{"classification-and-path-confirmed": {"skip-optional"}},
			visits: "plan-prepare private-remote-confirmation push-confirmation", avoids: "research implementation-analysis review-outcome"},
		{inputs: args{"stealth_mode": true}, options: map[string][]string{"push-confirmation": {"cancel"}},
			visits: "push-confirmation submit-for-review-heed-cancel submit-for-review-push-commits", avoids: "submit-for-review-heed-abort"},
		{options: map[string][]string{"review-findings": {"fix-findings"}, "body-non-conformant": {"provide-input", "abort"}},
			visits: "review-findings plan-prepare review-findings body-non-conformant submit-for-review body-non-conformant", avoids: "review-outcome"},
	},
}

func TestImportedWorkflowsRunToAnEndWithNoWarning(t *testing.T) {
	for id, routes := range importedRoutes {
		t.Run(id, func(t *testing.T) {
			t.Parallel()
			w := withImported(t, id)
			wantText(t, w.run("validate", "--json", filepath.Join(w.models, id, id+".yaml")), `"problems": []`)
			w.run("simulate", filepath.Join(w.models, id, id+".yaml"), "--auto")
			a := w.serve("--strict")
			for i, r := range routes {
				visited := a.follow(id, r)
				want := strings.Fields(r.visits)
				for _, at := range visited {
					if len(want) > 0 && at == want[0] {
						want = want[1:]
					}
					if slices.Contains(strings.Fields(r.avoids), at) {
						t.Errorf("route %d comes to %s", i, at)
					}
				}
				if len(want) > 0 {
					t.Errorf("route %d does not come to %s: %v", i, want[0], visited)
				}
			}
			history := w.write("history.json", w.run("export", a.view.Session))
			w.run("replay", "-history", history)
			// A critical blocker is the one flag that nothing in work-package has to clear.
			for seed := range uint64(2) {
				a.follow(id, route{inputs: routes[0].inputs, outputs: args{"has_critical_blocker": false}, random: rand.New(rand.NewPCG(seed, 8))})
			}
		})
	}
}

func TestAnAgentCanFollowAnImportedTechnique(t *testing.T) {
	w := newWorkspace(t)
	w.run("import", filepath.Join(importSample, "publish"), "--out", w.models)
	a := w.serve()
	a.refused("VARIABLE_PROTECTED", "start_session", args{"workflow_id": "publish", "variables": args{"topic": "Otters", "approved": true}})
	sent := a.start("publish", args{"topic": "Otters"}).view.Activities[0].Techniques
	if len(sent) != 2 || !strings.Contains(sent[0].Text, "Use plain words.") {
		t.Fatalf("the technique comes without what it inherits: %+v", sent)
	}
	read := ""
	for _, link := range regexp.MustCompile(`\]\((\w+):([^)]+)\)`).FindAllStringSubmatch(sent[1].Text, -1) {
		read += a.ok("get_"+link[1], args{link[1] + "_id": link[2]}).Content[0].Text
	}
	wantText(t, read, "Friendly.", "Search by name.", "Save them.")
	if section := a.ok("get_resource", args{"resource_id": "style#tone"}).Content[0].Text; strings.Contains(section, "Layout") {
		t.Errorf("a section comes with the next:\n%s", section)
	}
	a.warned("TECHNIQUE_UNDECLARED", "get_technique", args{"technique_id": "proof/read-aloud"})
	a.refused("VARIABLE_PROTECTED", "next_activity", a.report(args{"unclear": false, "approved": true}))
}

// ponytailSizes counts what a run of ponytail takes. On its own server that is 25 calls and 185 KB.
// A client shows the model either the JSON or the text, so each has the bar; replies is both, with _meta.
func ponytailSizes(t testing.TB) (shown []size, replies int) {
	a := withImported(t, "ponytail").serve()
	calls := 0
	structured := 0
	text := 0
	a.send = func(tool string, arguments any) (*wire.Result, error) {
		raw := must(a.client.Request("tools/call", args{"name": tool, "arguments": arguments}))
		result := must(wire.ParseResult(raw))
		calls++
		replies += len(raw)
		structured += len(result.Structured)
		text += len(result.Content[0].Text)
		return result, nil
	}
	a.ok("discover", nil)
	a.follow("ponytail", allOfPonytail)
	return []size{{"calls", calls, 25}, {"B/json", structured, 185_000 / 5}, {"B/text", text, 185_000 / 5}}, replies
}

func BenchmarkImportedPonytail(b *testing.B) {
	shown, replies := ponytailSizes(b)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(replies), "B/replies")
	for _, s := range shown {
		reportAgainstLimit(b, s.unit, float64(s.count), float64(s.limit))
	}
}

func TestImportedPonytailTakesAFifthOfItsBytes(t *testing.T) {
	shown, _ := ponytailSizes(t)
	for _, s := range shown {
		if s.count > s.limit {
			t.Errorf("%s is %d, over %d", s.unit, s.count, s.limit)
		}
	}
}
