package cmmn_test

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// workScenarios take a task or a stage, x, through its life cycle. Completing the activity work
// does its work.
func workScenarios(kind, work string, x func(...option) string) []scenarioTest {
	fail := "complete: x, error: OOPS"
	if kind == "stage" {
		fail = `choose: "fail:x"`
	}
	hold := userEvent("hold", required)
	outer := func(options ...option) string {
		return plan(stage("outer", allows("suspend"), exit("quit.occur"), body(x(options...), hold)), userEvent("quit"), userEvent("go"),
			milestone("exited", entry("x.exit")))
	}
	tests := []scenarioTest{
		{name: "is created, starts and completes", model: plan(x(), milestone("m", entry("x.create", "x.start", "x.complete"))), steps: `
			expect: {activities: WORK}
			complete: WORK, expect: {status: completed, passed: [x, m]}`},
		{name: "is enabled, disabled, enabled again and started by hand", model: plan(x(manual), hold, milestone("m", entry("x.enable", "x.disable", "x.reenable", "x.manualStart"))), steps: `
			expect: {available: [x, "disable:x"]}
			choose: "disable:x", expect: {available: "reenable:x"}
			choose: x, refused: x is disabled
			choose: "reenable:x", expect: {not_passed: m}
			choose: x, expect: {activities: WORK, available: [], passed: m}`},
		{name: "is suspended and resumed", model: autoPlan(x(), milestone("m", entry("x.suspend", "x.resume"))), steps: `
			choose: "suspend:x", expect: {activities: [], available: "resume:x"}
			choose: "resume:x", expect: {activities: WORK, passed: m}
			complete: WORK, expect: completed`},
		{name: "fails and is reactivated", model: plan(x(), task("repair", entry("x.fault")), milestone("m", entry("x.reactivate"))), steps: fail + `
			expect: {available: x}
			choose: x, expect: {passed: m}
			complete: [WORK, repair], expect: {status: completed, passed: x}`},
		{name: "is terminated", model: plan(x(), task("after", entry("x.terminate"))), steps: `
			choose: "terminate:x", expect: {activities: after, not_passed: x}`},
		{name: "exits when it has failed", model: plan(x(exit("repair.complete")), task("repair", entry("x.fault")), milestone("m", entry("x.exit"))), steps: fail + `
			complete: repair, expect: {status: completed, passed: m}`},
		{name: "exits when it is suspended", model: plan(x(allows("suspend"), exit("quit.occur")), userEvent("quit")), steps: `
			choose: "suspend:x"
			send: quit, expect: {status: completed, not_passed: x}`},
	}
	for _, state := range []struct {
		name, before, shows string
		options             []option
	}{
		{"available", "", "activities: [], available: [\"suspend:outer\"]", []option{entry("go.occur")}},
		{"enabled", "", "available: [x, \"suspend:outer\"]", []option{manual}},
		{"disabled", `choose: "disable:x"`, "available: [\"reenable:x\", \"suspend:outer\"]", []option{manual, allows("disable")}},
		{"active", "", "activities: WORK", nil},
	} {
		tests = append(tests, scenarioTest{name: "follows its stage when " + state.name, model: outer(state.options...), steps: state.before + `
			choose: "suspend:outer", expect: {activities: [], available: "resume:outer", awaiting: [quit, go]}
			choose: "resume:outer", expect: {` + state.shows + `}
			send: quit, expect: {activities: [], available: plan, passed: exited, not_passed: x}`})
	}
	for i := range tests {
		tests[i].name = "a " + kind + " " + tests[i].name
		tests[i].steps = strings.ReplaceAll(tests[i].steps, "WORK", work)
	}
	return tests
}

// eventScenarios take a milestone or a listener, x, through its life cycle. The step happen makes
// it occur.
func eventScenarios(kind, happen string, x func(...option) string) []scenarioTest {
	around := func(options ...option) string {
		return plan(stage("outer", allows("suspend"), exit("quit.occur"), body(x(options...))), userEvent("quit"), userEvent("go"), task("after", entry("x.occur")))
	}
	tests := []scenarioTest{
		{name: "is suspended, is resumed and occurs", model: around(allows("suspend")), steps: `
			choose: "suspend:x", expect: {awaiting: [quit, go]}
			choose: outer, refused: x is suspended
			choose: "resume:x", expect: {activities: []}
			` + happen + `, expect: {activities: after, passed: [x, outer]}`},
		{name: "is terminated", model: around(allows("terminate")), steps: `
			choose: "terminate:x", expect: {awaiting: [quit, go], passed: outer, not_passed: x}`},
		{name: "ends with its stage", model: around(), steps: `
			send: quit, expect: {awaiting: go, not_passed: x}`},
		{name: "ends with its suspended stage", model: around(), steps: `
			choose: "suspend:outer", expect: {awaiting: [quit, go]}
			send: quit, expect: {awaiting: go, not_passed: x}`},
		{name: "has an exit criterion", model: plan(x(exit("quit.occur")), userEvent("quit"), userEvent("go")), steps: `
			send: quit, expect: {awaiting: go, not_passed: x}`},
		{name: "has an exit criterion and is suspended", model: plan(x(allows("suspend"), exit("quit.occur")), userEvent("quit"), userEvent("go")), steps: `
			choose: "suspend:x"
			send: quit, expect: {available: plan, not_passed: x}`},
	}
	for i := range tests {
		tests[i].name = "a " + kind + " " + tests[i].name
	}
	return tests
}

// caseScenarios take a case through its life cycle.
func caseScenarios() []scenarioTest {
	pausable := caseOf("c", `ls:operations="suspend"`, "", task("a"), task("b", manual))
	stuck := plan(task("a", required, entry("?ready")))
	return []scenarioTest{
		{name: "a case is suspended, is reactivated, completes and is closed permanently", model: pausable, steps: `
			choose: "suspend:plan", expect: {activities: [], available: "resume:plan"}
			choose: b, refused: "b lies in plan, which is suspended"
			choose: "resume:plan", expect: {activities: a, available: [b, "suspend:plan"]}
			complete: a
			choose: plan, expect: completed
			choose: "resume:plan", refused: it is completed
			cancel: too late, refused: the case has ended
			close: {}, expect: completed
			close: {}, refused: closed already
			reactivate: {}, refused: the case is closed`},
		{name: "an active case is neither reactivated nor closed", model: pausable, steps: `
			reactivate: {}, refused: active already
			close: {}, refused: cancel it before`},
		{name: "a person reactivates a suspended case", model: pausable, steps: `
			choose: "suspend:plan"
			reactivate: {}, expect: {activities: a, available: [b, "suspend:plan"]}`},
		{name: "a person reactivates a failed case", model: stuck, steps: `
			reactivate: {ready: true}, expect: {activities: a, incident: []}`},
		{name: "a completed case is reactivated, and what had finished stays so", model: plan(task("a", required)), steps: `
			complete: a, expect: completed
			reactivate: {}, expect: {status: active, activities: [], available: plan}
			choose: a, refused: a has completed
			choose: plan, expect: completed`},
		{name: "a reactivated case offers what was left and what can be planned, and completes by itself only after some work",
			model: autoPlan(task("a", required), task("b", manual), table("", task("extra", discretionary("")))), steps: `
			complete: a, expect: completed
			reactivate: {}, expect: {activities: [], available: [b, extra, plan]}
			choose: extra, expect: {available: b}
			complete: extra, expect: completed
			reactivate: {}, expect: {available: [b, extra, plan]}`},
		{name: "a sentry sees a reactivation, and not the end before it",
			model: autoPlan(task("a", required), task("b", manual), task("review", entry("plan.reactivate")), task("never", entry("b.exit"))), steps: `
			complete: a, expect: completed
			reactivate: {}, expect: {activities: review}`},
		{name: "a reactivated case waits for its case file items again",
			model: caseOf("c", `autoComplete="true"`, caseFile("x"), task("a", required), task("b", entry("$x.create"))), steps: `
			complete: a, expect: {status: completed, awaiting: []}
			reactivate: {}, expect: {awaiting: x}
			send: x, expect: {activities: b}`},
		{name: "a terminated case is reactivated, and still owes its required work",
			model: autoPlan(task("a"), stage("s", entry("a.complete"), body(task("one"), task("two", entry("one.complete")))), human("sign", required, entry("s.complete"))), steps: `
			complete: [a, one]
			cancel: enough, expect: terminated
			reactivate: {}, expect: {activities: one, available: []}
			choose: plan, refused: sign is required
			complete: [one, two], expect: {checkpoint: sign}`},
		{name: "work that was required stays so, whatever its rule says by the reactivation",
			model: plan(task("a"), task("b", manual, rule("requiredRule", "risky"))), steps: `
			start: {risky: true}
			complete: a, outputs: {risky: false}, expect: {available: b}
			cancel: enough
			reactivate: {}, expect: {available: b}
			choose: plan, refused: b is required`},
		{name: "a required rule that was undecided is asked again", model: plan(task("b", manual, rule("requiredRule", "risky"))), steps: `
			cancel: enough
			reactivate: {risky: false}, expect: {available: [b, plan]}`},
		{name: "a timer restarts in a reactivated case", model: plan(timer("t", "PT1H"), task("late", entry("t.occur"))), steps: `
			wait: 50m
			cancel: enough
			wait: 2h
			reactivate: {}
			wait: 59m, expect: {activities: []}
			wait: 1m, expect: {activities: late}`},
		{name: "the event that terminated a case does not end it again",
			model: plan(task("a"), userEvent("quit", rule("repetitionRule", "")), sentry("s", "quit.occur"), `<exitCriterion sentryRef="s"/>`), steps: `
			send: quit, expect: terminated
			reactivate: {}, expect: {activities: a, awaiting: quit}
			send: quit, expect: terminated`},
		{name: "a case is not reactivated while its exit condition holds", model: plan(task("a"), task("b"), sentry("s", "?spent"), `<exitCriterion sentryRef="s"/>`), steps: `
			complete: a, outputs: {spent: true}, expect: terminated
			reactivate: {}, refused: make spent false
			reactivate: {spent: false}, expect: {activities: b}`},
		{name: "a case fails and is reactivated", model: stuck, steps: `
			expect: {incident: [DEADLOCK, "a is required. a waits for the sentry a-entry1, which needs the condition ready"]}
			resolve: {ready: false}, expect: incident
			resolve: {ready: true}, expect: {activities: a, incident: []}`},
		{name: "a case is terminated by its exit criterion", model: plan(task("a"), userEvent("quit"), sentry("s", "quit.occur"), `<exitCriterion sentryRef="s"/>`), steps: `
			send: quit, expect: {status: terminated, activities: []}`},
		{name: "a suspended case is terminated by its exit criterion", model: caseOf("c", `ls:operations="suspend"`, "",
			task("a"), sentry("s", "plan.suspend"), `<exitCriterion sentryRef="s"/>`), steps: `
			choose: "suspend:plan", expect: terminated`},
		{name: "a terminated case is closed", model: pausable, steps: `
			cancel: enough, expect: terminated
			choose: "resume:plan", refused: it is terminated
			close: {}, expect: terminated
			reactivate: {}, refused: the case is closed`},
		{name: "a suspended case is closed", model: pausable, steps: `
			choose: "suspend:plan"
			close: {}, expect: terminated
			reactivate: {}, refused: the case is closed`},
		{name: "a failed case is closed", model: stuck, steps: `close: {}, expect: terminated`},
		{name: "cancelling a failed case does not close it", model: stuck, steps: `
			cancel: enough, expect: terminated
			reactivate: {ready: true}, expect: {activities: a, incident: []}`},
		{name: "cancelling a suspended case does not close it", model: pausable, steps: `
			choose: "suspend:plan"
			cancel: enough, expect: terminated
			reactivate: {}, expect: {activities: a, available: [b, "suspend:plan"]}`},
	}
}

func TestEveryTransitionOfTheLifeCyclesHasAScenario(t *testing.T) {
	var made []string
	for _, s := range slices.Concat(
		workScenarios("task", "x", func(o ...option) string { return task("x", o...) }),
		workScenarios("stage", "inner", func(o ...option) string { return stage("x", append(o, body(task("inner")))...) }),
		eventScenarios("milestone", "send: go", func(o ...option) string { return milestone("x", append(o, entry("go.occur"))...) }),
		eventScenarios("user event", "send: x", func(o ...option) string { return userEvent("x", o...) }),
		eventScenarios("timer", "wait: 1h", func(o ...option) string { return timer("x", "PT1H", o...) }),
		caseScenarios(),
	) {
		t.Run(s.name, func(t *testing.T) { made = append(made, transitionsIn(s.run(t))...) })
	}
	documented := documentedTransitions(t)
	for _, transition := range documented {
		if !slices.Contains(made, transition) {
			t.Errorf("no scenario has %q", transition)
		}
	}
	for _, transition := range made {
		if !slices.Contains(documented, transition) {
			t.Errorf("the manual does not have %q", transition)
		}
	}
	t.Logf("%d transitions", len(documented))
}

// documentedTransitions reads the manual's tables, as "kind: from transition to".
func documentedTransitions(t *testing.T) (all []string) {
	text, err := os.ReadFile("../../docs/standards/cmmn.md")
	if err != nil {
		t.Fatal(err)
	}
	var kinds []string
	for line := range strings.Lines(string(text)) {
		if line[0] == '#' {
			kinds = map[string][]string{"### Cases": {"case"}, "### Stages and tasks": {"stage", "task"},
				"### Milestones and listeners": {"milestone", "listener"}}[strings.TrimSpace(line)]
		}
		cells := strings.Split(line, " | ")
		if !strings.HasPrefix(line, "| `") || len(cells) < 4 {
			continue
		}
		by := strings.Trim(cells[0], "| `")
		for _, kind := range kinds {
			for from := range strings.SplitSeq(cells[1], ", ") {
				for to := range strings.SplitSeq(cells[2], ", ") {
					all = append(all, fmt.Sprintf("%s: %s %s %s", kind, from, by, to))
				}
			}
		}
	}
	return all
}

// transitionsIn returns the transitions in a run's rows, in the format of documentedTransitions.
func transitionsIn(workflow *workflows.Workflow, turns []scenario.Turn) (made []string) {
	kinds := map[string]string{}
	states := map[string][]string{}
	for _, element := range workflow.Elements {
		kinds[element.ID] = cmp.Or(map[string]string{"casePlanModel": "case", "stage": "stage", "milestone": "milestone",
			"userEventListener": "listener", "timerEventListener": "listener"}[element.Kind], "task")
	}
	for _, turn := range turns {
		for _, row := range turn.Rows {
			by := row.Attrs.String("transition")
			to := strings.Replace(row.Attrs.String("state"), engine.StateInterrupted, "terminated", 1)
			if by == "" || kinds[row.ElementID] == "" || row.Attrs.String(engine.InWorkflow) != "" {
				continue
			}
			instance := fmt.Sprint(row.ElementID, " ", row.Attrs.Int("item"))
			states[instance] = append(states[instance], to)
			from := "none"
			if past := states[instance]; len(past) > 1 {
				from = past[len(past)-2]
			}
			made = append(made, fmt.Sprintf("%s: %s %s %s", kinds[row.ElementID], from, by, to))
		}
	}
	return made
}
