package cmmn_test

import (
	"fmt"
	"strings"
	"testing"
)

// caseFile returns a case file model. Each argument is the name of an item, or its XML.
func caseFile(names ...string) string {
	var items string
	for _, name := range names {
		if strings.HasPrefix(name, "<") {
			items += name
		} else {
			items += fmt.Sprintf("<caseFileItem id=%q name=%[1]q/>", name)
		}
	}
	return "<caseFileModel>" + items + "</caseFileModel>"
}

func TestSentries(t *testing.T) {
	runScenarios(t, []scenarioTest{
		{name: "all on-parts and the if-part are needed, in any order", model: plan(task("a"), task("b"), task("c"), task("x", entry("a.complete", "b.complete", "?n > 1"))), steps: `
			complete: b
			choose: x, refused: "x waits for the sentry x-entry1, which needs the event complete of a and the condition n > 1"
			complete: a, outputs: {n: 1}, expect: {activities: c}
			choose: x, refused: "which needs the condition n > 1"
			complete: c, outputs: {n: 2}, expect: {activities: x}`},
		{name: "one of several criteria is enough, and starts it once", model: plan(task("a"), task("b"), task("x", entry("a.complete"), entry("b.complete"))), steps: `
			complete: [a, b], expect: {activities: x}
			complete: x, expect: completed`},
		{name: "an if-part alone waits for its variable", model: plan(task("a"), task("x", entry("?ready"))), steps: `
			complete: a, outputs: {ready: true}, expect: {activities: x}`},
		{name: "an if-part on the time is asked again at each event", model: plan(timer("t", "PT2H"), task("x", entry(`?now() > @"2026-01-05T10:00:00Z"`))), steps: `
			expect: {activities: []}
			wait: 2h, expect: {activities: x}`},
		{name: "what one event both enters and exits never starts", model: plan(task("a"), task("x", entry("a.complete"), exit("a.complete")), task("y", entry("x.start"))), steps: `
			complete: a, expect: {activities: []}`},
		{name: "an on-part can name the exit criterion", model: plan(userEvent("p"), userEvent("q"), task("x", exit("p.occur"), exit("q.occur")),
			task("by-p", entry(`<planItemOnPart sourceRef="x" exitCriterionRef="x-exit1-criterion"/>`)),
			task("by-q", entry(`<planItemOnPart sourceRef="x" exitCriterionRef="x-exit2-criterion"/>`))), steps: `
			send: q, expect: {activities: by-q}`},
		{name: "a sentry listens to an item inside a stage", model: plan(stage("s", body(task("a"), task("b"))), task("x", entry("a.complete"))), steps: `
			complete: a, expect: {activities: [b, x]}`},
		{name: "a sentry that listens outside its stages starts them", model: plan(task("a"), stage("s", manual, body(stage("t", manual, body(task("x", entry("a.complete")), task("y")))))), steps: `
			choose: x, refused: "x lies in the stage t, which is not active"
			complete: a, expect: {activities: [x, y]}`},
		{name: "unless it waits for the start of its stage too", model: plan(task("a"), stage("s", manual, body(task("x", entry("a.complete", "s.start"), entry("a.complete", "s.manualStart"))))), steps: `
			complete: a, expect: {activities: []}
			choose: s, expect: {activities: x}`},
		{name: "two instances of a stage do not trigger each other's sentries", model: plan(userEvent("more", repeats), stage("s", repeats, entry("more.occur"), body(task("a"), task("x", entry("a.complete"))))), steps: `
			send: more
			send: more, expect: {activities: [a, a]}
			complete: a, expect: {activities: [a, x]}`},
		{name: "what happened during a suspension counts afterwards", model: plan(task("a"), stage("s", allows("suspend"), body(task("x", entry("a.complete"))))), steps: `
			choose: "suspend:s"
			complete: a, expect: {activities: []}
			choose: "resume:s", expect: {activities: x}`},
		{name: "an exit criterion ends all inside a stage", model: plan(timer("late", "PT1H"), stage("s", exit("late.occur"), body(task("a"), human("h"), task("b", manual)))), steps: `
			wait: 1h, expect: {status: completed, not_passed: [a, h, s]}`},
	})
}

func TestSentriesThatFeedEachOtherEndInAnIncidentThatCanBeResolved(t *testing.T) {
	scenarioTest{model: plan(task("kick"), task("ping", nonBlocking, rule("repetitionRule", "again"), entry("kick.complete"), entry("pong.complete")),
		task("pong", nonBlocking, repeats, entry("ping.complete"))), steps: `
		complete: kick, outputs: {again: true}, expect: {incident: [STEP_LIMIT, "ping, pong"]}
		resolve: {again: false}, expect: completed`}.run(t)
}

func TestALoopOfCostlyRulesEndsSoon(t *testing.T) {
	scenarioTest{model: plan(task("kick"), task("ping", nonBlocking, rule("repetitionRule", "again and count(for i in 1..500 return exp(0)) > 0"),
		entry("kick.complete"), entry("pong.complete")), task("pong", nonBlocking, repeats, entry("ping.complete"))), steps: `
		complete: kick, outputs: {again: true}, expect: {incident: [STEP_LIMIT, "expressions took"]}
		resolve: {again: false}, expect: completed`}.run(t)
}

func TestCaseFileItems(t *testing.T) {
	file := caseFile(`<caseFileItem id="report" name="report" targetRefs="log"><children><caseFileItem id="page" name="page"/></children></caseFileItem>`, "log")
	var witnesses []string
	for _, event := range strings.Fields("create update replace delete addChild removeChild addReference removeReference") {
		witnesses = append(witnesses, milestone(event, repeats, entry("$report."+event)))
	}
	runScenarios(t, []scenarioTest{
		{name: "each change of the variable is an event", model: caseOf("c", "", file, append(witnesses, task("a"))...), steps: `
			expect: {awaiting: [report, page, log]}
			send: report, variables: {report: 1}, expect: {times: {create: 1, update: 0}}
			send: report, variables: {report: 1}, expect: {times: {create: 1, update: 1, replace: 0}}
			send: report, variables: {report: 2}, expect: {times: {update: 2, replace: 1}}
			send: page, expect: {times: {addChild: 1}, variables: {page: {}}}
			send: log, expect: {times: {addReference: 1}}
			send: log, variables: {log: null}, expect: {times: {removeReference: 1}}
			send: report, variables: {report: null}, expect: {times: {delete: 1, removeChild: 1}, variables: {page: null}}
			send: report, variables: {report: [1]}, expect: {times: {create: 2, addChild: 2}}`},
		{name: "an item given at the start is created", model: caseOf("c", "", file, task("x", entry("$report.create"))), steps: `
			start: {report: 1}
			expect: {activities: x}`},
		{name: "an item that a task writes cannot be reported", model: caseOf("c", "", file,
			task("a", body(`<output name="out" bindingRef="report"/>`)), task("x", entry("$report.create"))), steps: `
			send: report, refused: Nothing waits
			complete: a, outputs: {report: done}, expect: {activities: x}`},
		{name: "a condition sees the entries of its context", model: caseOf("c", "", file,
			task("x", entry(`<ifPart contextRef="report"><condition>pages > 2</condition></ifPart>`))), steps: `
			send: report, variables: {report: {pages: 1}}, expect: {activities: []}
			send: report, variables: {report: {pages: 3}}, expect: {activities: x}`},
	})
}

func TestRulesAndCompletion(t *testing.T) {
	runScenarios(t, []scenarioTest{
		{name: "a stage with an active task cannot be completed by hand", model: plan(stage("s", body(task("a"), task("b", manual)))), steps: `
			choose: s, refused: s cannot be completed while a is active
			complete: a, expect: {available: [b, s]}
			choose: s, expect: {status: completed, not_passed: b}`},
		{name: "nor one with required work", model: plan(task("a", required, manual)), steps: `
			choose: plan, refused: "a is required, and has not been started"
			choose: a
			complete: a, expect: completed`},
		{name: "autoComplete drops what is not required", model: autoPlan(task("a"), task("b", manual), userEvent("e"), table("", task("d", discretionary("")))), steps: `
			expect: {available: [b, d]}
			complete: a, expect: completed`},
		{name: "autoComplete waits for what is required", model: autoPlan(task("a"), userEvent("e"), milestone("m", required, entry("e.occur"))), steps: `
			complete: a, expect: {status: waiting, available: []}
			send: e, expect: completed`},
		{name: "a false required rule is asked again on enabling", model: autoPlan(task("a"), task("b", manual, rule("requiredRule", "risk = 1"), entry("a.complete"))), steps: `
			complete: a, outputs: {risk: 1}, expect: {available: b}`},
		{name: "a true required rule is kept", model: autoPlan(task("a"), task("b", manual, rule("requiredRule", "risk = 1"))), steps: `
			start: {risk: 1}
			complete: a, outputs: {risk: 2}, expect: {available: b}`},
		{name: "a required rule that was null is decided once", model: plan(userEvent("e", repeats), task("b", manual, rule("requiredRule", "x or y"))), steps: `
			send: e, variables: {x: true}, expect: {available: b}
			send: e, variables: {x: false, y: false}, expect: {available: b}`},
		{name: "a required rule that is null binds until it is decided", model: autoPlan(userEvent("e"), task("b", manual, rule("requiredRule", "needed"))), steps: `
			expect: {available: b}
			send: e, variables: {needed: false}, expect: completed`},
		{name: "the plan item's rule wins over its definition's", model: plan(
			task("a", body("<defaultControl><manualActivationRule/></defaultControl>")),
			task("b", rule("manualActivationRule", "false"), body("<defaultControl><manualActivationRule/></defaultControl>"))), steps: `
			expect: {activities: b, available: a}`},
		{name: "with no entry criterion an item repeats as it ends", model: plan(task("a", rule("repetitionRule", "n < 2"))), steps: `
			complete: a, outputs: {n: 1}, expect: {activities: a}
			complete: a, outputs: {n: 2}, expect: {status: completed, times: {a: 2}}`},
		{name: "with one it repeats each time that fires, and what follows does not", model: plan(userEvent("e", repeats),
			task("b", rule("repetitionRule", "more"), entry("e.occur")), task("a", entry("b.complete"))), steps: `
			send: e, variables: {more: true}
			send: e, expect: {activities: [b, b]}
			send: e, variables: {more: false}, expect: {activities: [b, b]}
			complete: [b, b], expect: {activities: a}
			choose: b, refused: "To repeat, it waits for the sentry b-entry1"`},
		{name: "work that may be repeated at will is required once", model: plan(task("a", required, manual, repeats)), steps: `
			choose: a
			complete: a, expect: {available: [a, plan]}`},
		{name: "work that a sentry repeats is required each time", model: plan(userEvent("e", repeats), task("a", required, manual, repeats, entry("e.occur"))), steps: `
			send: e
			choose: a
			complete: a, expect: {available: plan}
			send: e, expect: {available: a}`},
		{name: "a definition that is used twice runs twice", model: plan(stage("s", body(task("a"), task("b", entry("a.complete")))), `<planItem id="t" definitionRef="s-def"/>`), steps: `
			complete: a, instance: 2, expect: {activities: [a, b]}
			complete: b, expect: {passed: t, not_passed: s}`},
		{name: "a non-blocking task completes as it starts", model: plan(task("a", nonBlocking), human("h", nonBlocking), task("b", entry("a.complete", "h.complete"))), steps: `
			expect: {activities: b, checkpoint: []}`},
		{name: "a checkpoint whose when is false is passed", model: plan(human("h", extended(`<ls:checkpoint when="false"/>`)), task("b", entry("h.complete"))), steps: `
			expect: {activities: b, checkpoint: []}`},
	})
}

func TestNoOperationSkipsRequiredWorkOrACheckpoint(t *testing.T) {
	all := allows("suspend disable terminate")
	runScenarios(t, []scenarioTest{
		{name: "required work", model: plan(task("a", required, manual, all)), steps: `
			choose: "disable:a", refused: "a is required, so you cannot disable it"
			choose: a, expect: {available: "suspend:a"}
			choose: "terminate:a", refused: a is required
			complete: a, error: STUCK, refused: no sentry listens for a fault`},
		{name: "a checkpoint, and a stage around one or around required work", model: plan(stage("s", all, body(human("h", all))),
			stage("t", all, body(task("a", required))), milestone("m", entry("s.fault"))), steps: `
			expect: {available: ["suspend:s", "suspend:h", "suspend:t"]}
			choose: "terminate:h", refused: could skip a checkpoint
			choose: "fail:s", refused: could skip a checkpoint
			choose: "terminate:t", refused: or required work`},
		{name: "a suspended checkpoint holds its stage", model: autoPlan(human("h", all), task("a")), steps: `
			choose: "suspend:h"
			complete: a, expect: {available: "resume:h"}`},
		{name: "an error that no sentry handles keeps its stage open", model: autoPlan(task("a"), task("repair", entry("a.fault", `?error.code = "KNOWN"`))), steps: `
			complete: a, error: OTHER, expect: {status: active, activities: [], available: a}
			choose: a
			complete: a, error: KNOWN, expect: {activities: repair}
			complete: repair, expect: completed`},
		{name: "no operation is granted by default", model: plan(task("a")), steps: `
			choose: "suspend:a", refused: ls:operations does not grant it
			choose: a-def, refused: that item's is a`},
	})
}

func TestPlanningTables(t *testing.T) {
	runScenarios(t, []scenarioTest{
		{name: "an item is offered while its rules and those of its tables hold", model: plan(userEvent("set", repeats), table("", applicability("open", "n > 0"), applicability("high", "n > 5"),
			table("open", task("d", discretionary("")), table("", task("e", discretionary("high")))))), steps: `
			choose: e, refused: "its applicability rule open does not hold: n > 0"
			send: set, variables: {n: 1}, expect: {available: [d, plan]}
			choose: e, refused: its applicability rule high
			send: set, variables: {n: 9}, expect: {available: [d, e, plan]}
			send: set, variables: {n: 0}, expect: {available: plan}`},
		{name: "one call starts it, and it can be planned again once it is over", model: plan(table("", task("d", discretionary(""), manual))), steps: `
			choose: d, expect: {activities: d, available: []}
			choose: d, refused: d is active already
			complete: d, expect: {available: [d, plan]}
			choose: d, expect: {activities: d}`},
		{name: "a stage with nothing left to plan completes", model: plan(task("a"), table("", applicability("r", "n = null"), task("d", discretionary("r")))), steps: `
			complete: a, outputs: {n: 1}, expect: completed`},
		{name: "a planned item keeps to its criteria, and earlier events count", model: plan(task("a"), task("b"),
			table("", task("d", discretionary(""), entry("a.complete", "b.complete"))), task("x", entry("d.complete"))), steps: `
			complete: a
			choose: d, expect: {activities: b}
			complete: [b, d], expect: {activities: x}`},
		{name: "a stage has a table of its own, and can be in one", model: plan(table("", stage("s", discretionary(""), body(table("", task("d", discretionary(""))))))), steps: `
			choose: d, refused: d lies in the stage s
			choose: s, expect: {available: [d, s]}
			choose: s, expect: {available: [s, plan], passed: s}`},
		{name: "a fragment is planned whole, and new each time", model: plan(table("", item("planFragment", "f", discretionary(""), body(task("a"), task("b", entry("a.complete")))))), steps: `
			choose: a, refused: a is planned as part of f
			choose: f, expect: {activities: a}
			choose: f, refused: f is under way
			complete: [a, b]
			choose: f, expect: {activities: a}`},
		{name: "a human task's table is open to the agent and the person while it is active", model: plan(task("a"),
			human("h", entry("a.complete"), body(table("", task("d", discretionary("")), task("e", discretionary("")))))), steps: `
			choose: d, refused: only while the human task h is active
			complete: a, expect: {available: [d, e], options: [done, "plan:d", "plan:e"]}
			answer: "plan:d", expect: {activities: d, checkpoint: h, available: e}
			choose: e
			answer: done, expect: {activities: [d, e]}
			complete: [d, e], expect: completed`},
	})
}

func TestListeners(t *testing.T) {
	runScenarios(t, []scenarioTest{
		{name: "a cycle occurs as often as it says", model: plan(timer("t", "R3/PT1H"), milestone("m", repeats, entry("t.occur"))), steps: `
			wait: 150m, expect: {times: {m: 2}}
			wait: 9h, expect: {status: completed, times: {m: 3}}`},
		{name: "a timer counts from its start trigger", model: plan(task("a"),
			timer("t", "PT1H", body(`<planItemStartTrigger sourceRef="a"><standardEvent>complete</standardEvent></planItemStartTrigger>`))), steps: `
			wait: 5h
			complete: a
			wait: 59m, expect: {not_passed: t}
			wait: 1m, expect: completed`},
		{name: "a date, and an expression", model: plan(timer("d", "2026-01-05T12:00:00Z"), timer("e", "${delay}")), steps: `
			expect: {incident: "${delay} is null"}
			resolve: {delay: PT4H}
			wait: 3h, expect: {passed: d, awaiting: e}
			wait: 1h, expect: completed`},
		{name: "a timer that fell due while suspended occurs on resuming", model: plan(timer("t", "PT1H", allows("suspend"))), steps: `
			choose: "suspend:t"
			wait: 2h, expect: {not_passed: t}
			choose: "resume:t", expect: completed`},
	})
}

func TestTheDialectsOfOtherEngines(t *testing.T) {
	runScenarios(t, []scenarioTest{
		{name: "conditions that read a variable through a call", model: plan(task("a"),
			task("x", entry("?${caseInstance.getVariable('ok') != null && ok}")), task("y", entry("?${vars:exists(n) && var:getOrDefault(m, 2) == 2}"))), steps: `
			expect: {activities: a}
			complete: a, outputs: {ok: true, n: 1}, expect: {activities: [x, y]}`},
		{name: "a repetition counter", model: plan(task("a", func(p *parts) {
			p.control = `<repetitionRule flowable:counterVariable="turn">` + conditionOf("${turn < 2}") + "</repetitionRule>"
		}, body("<documentation>Turn {{turn}}</documentation>"))), steps: `
			complete: a, expect: {text: Turn 2}
			complete: a, expect: completed`},
		{name: "variable on-parts and listeners, and a milestone's variable", model: plan(milestone("m", attrs(`flowable:milestoneVariable="reached"`), entry("v.occur")),
			item("eventListener", "v", attrs(`flowable:eventType="variable" flowable:variableName="n" flowable:variableChangeType="update"`)),
			task("x", entry(`<extensionElements><camunda:variableOnPart variableName="n"><camunda:variableEvent>create</camunda:variableEvent></camunda:variableOnPart></extensionElements>`))), steps: `
			send: n, variables: {n: 1}, expect: {activities: x, not_passed: v}
			complete: x, outputs: {n: 2}, expect: {status: completed, variables: {reached: true}}`},
		{name: "listeners with a condition", model: plan(task("a"), userEvent("e", attrs(`flowable:availableCondition="${n > 1}"`)),
			userEvent("done", attrs(`flowable:availableCondition="${cmmn:isStageCompletable()}"`))), steps: `
			expect: {awaiting: []}
			complete: a, outputs: {n: 2}, expect: {awaiting: [e, done]}`},
		{name: "a sentry with no memory", model: plan(task("a"), task("b"), strings.Replace(task("x", entry("a.complete", "?ok")), "<sentry ", `<sentry flowable:triggerMode="onEvent" `, 1)), steps: `
			complete: a
			complete: b, outputs: {ok: true}, expect: {activities: []}`},
		{name: "an if-part in words is reported by the agent", model: plan(task("x", entry("?The customer has agreed"))), steps: `
			expect: {awaiting: x-entry1, activities: []}
			send: x-entry1, expect: {activities: x}`},
		{name: "CMMN 1.0", model: strings.Replace(plan(task("a"), `<planItem id="x" definitionRef="a-def" entryCriteriaRefs="s"/>`,
			sentry("s", "a.complete", "<ifPart><condition><body>${n > 1}</body></condition></ifPart>")), "20151109", "20131201", 1), steps: `
			complete: a, outputs: {n: 2}, expect: {activities: x}`},
	})
}
