package workflows_test

import (
	"testing"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

func TestValidateReportsALoopThatNeverWaitsAndNeverEnds(t *testing.T) {
	yaml := func(activities string) workflows.Bundle {
		return bundleOf("w.yaml", "id: w\ninputs: {x: {type: number}, y: {type: number}}\nactivities: ["+activities+"]")
	}
	bpmn := func(elements string) workflows.Bundle {
		return bundleOf("w.bpmn", `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"><process id="w"><startEvent id="s"/>`+elements+`</process></definitions>`)
	}
	flows := func(ids ...string) (xml string) {
		for i, to := range ids[1:] {
			xml += `<sequenceFlow id="` + ids[i] + "-" + to + `" sourceRef="` + ids[i] + `" targetRef="` + to + `"/>`
		}
		return xml
	}
	script := func(id, inside string) string {
		return `<scriptTask id="` + id + `" scriptFormat="feel" resultVariable="n">` + inside + `<script>n + 1</script></scriptTask>`
	}
	repeated := func(condition string) workflows.Bundle {
		return bpmn(script("a", `<standardLoopCharacteristics><loopCondition>=`+condition+`</loopCondition></standardLoopCharacteristics>`) + flows("s", "a"))
	}
	forkAndJoin := func(branch string) workflows.Bundle {
		return bpmn(`<exclusiveGateway id="g"/><parallelGateway id="f"/><parallelGateway id="j"/>` + script("a", "") + branch +
			flows("s", "g", "f", "a", "j", "g") + flows("f", "b", "j"))
	}
	cmmn := func(items string) workflows.Bundle {
		return bundleOf("w.cmmn", `<definitions xmlns="http://www.omg.org/spec/CMMN/20151109/MODEL" xmlns:flowable="http://flowable.org/cmmn"><case id="w"><casePlanModel id="plan">`+items+
			`<task id="instant" isBlocking="false"/><task id="work"/><planItem id="kick" definitionRef="work"/></casePlanModel></case></definitions>`)
	}
	item := func(id, definition, rule string, after ...string) string {
		var criteria, sentries string
		for _, source := range after {
			criteria += `<entryCriterion sentryRef="` + id + source + `"/>`
			sentries += `<sentry id="` + id + source + `"><planItemOnPart sourceRef="` + source + `"><standardEvent>complete</standardEvent></planItemOnPart></sentry>`
		}
		return `<planItem id="` + id + `" definitionRef="` + definition + `"><itemControl>` + rule + `</itemControl>` + criteria + `</planItem>` + sentries
	}
	const always = `<repetitionRule/>`
	const thrice = `<repetitionRule flowable:counterVariable="count"><condition>${count &lt; 3}</condition></repetitionRule>`
	for name, c := range map[string]struct {
		bundle workflows.Bundle
		want   engine.Severity
	}{
		"no way out":                   {yaml(`{id: a, set: {n: n + 1}, next: a}`), engine.Error},
		"a condition that is true":     {yaml(`{id: a, set: {n: 1}, next: [{if: "true", to: a}, {to: end}]}`), engine.Error},
		"a condition that never moves": {yaml(`{id: a, set: {n: n + 1}, next: [{if: x > 0, to: a}, {to: end}]}`), engine.Error},
		"an exit that never opens":     {yaml(`{id: a, set: {n: n + 1}, next: [{if: x > 0, to: end}, {to: a}]}`), engine.Error},
		"an inner loop":                {yaml(`{id: a, set: {n: 1}}, {id: b, set: {m: 1}, next: [{if: n > 0, to: b}, {if: n < 0, to: a}, {to: end}]}`), engine.Error},
		"two conditions":               {yaml(`{id: a, set: {n: 1}, next: [{if: x > 0, to: b}, {to: end}]}, {id: b, set: {m: 1}, next: [{if: y > 0, to: a}, {to: end}]}`), engine.Warning},
		"a loop that counts":           {yaml(`{id: z, set: {n: 0}}, {id: a, set: {n: n + 1}, next: [{if: n < x, to: a}, {to: end}]}`), ""},
		"a loop with a max":            {yaml(`{id: a, set: {n: 1}, next: [{if: x > 0, to: a, max: 3, else: end}, {to: end}]}`), ""},
		"a loop with work":             {yaml(`{id: a, do: Work., next: [{if: x > 0, to: a}, {to: end}]}`), ""},
		"two gateways":                 {bpmn(`<exclusiveGateway id="a"/><exclusiveGateway id="b"/>` + flows("s", "a", "b", "a")), engine.Error},
		"a subprocess":                 {bpmn(`<exclusiveGateway id="g"/><subProcess id="p">` + script("a", "") + `</subProcess>` + flows("s", "g", "p", "g")), engine.Error},
		"a subprocess with work":       {bpmn(`<exclusiveGateway id="g"/><subProcess id="p"><task id="a"/></subProcess>` + flows("s", "g", "p", "g")), ""},
		"branches":                     {forkAndJoin(script("b", "")), engine.Error},
		"a branch with work":           {forkAndJoin(`<task id="b"/>`), ""},
		"a repeated script":            {repeated("x > 0"), engine.Error},
		"a script that counts":         {repeated("3 > n"), ""},
		"the loop's own counter":       {repeated("3 > loopCounter"), ""},
		"an item that repeats":         {cmmn(item("a", "instant", always)), engine.Error},
		"an item that counts":          {cmmn(item("a", "instant", thrice)), ""},
		"sentries":                     {cmmn(item("a", "instant", always, "kick", "b") + item("b", "instant", always, "a")), engine.Error},
		"sentries with work":           {cmmn(item("a", "instant", always, "kick", "b") + item("b", "work", always, "a")), ""},
		"sentries that fire once":      {cmmn(item("a", "instant", always, "kick", "b") + item("b", "instant", "", "a")), ""},
	} {
		var got engine.Severity
		for _, problem := range workflows.Validate(c.bundle) {
			if problem.Code == "ENDLESS_LOOP" {
				got = problem.Severity
			} else if problem.Severity == engine.Error {
				t.Errorf("%s: %+v", name, problem)
			}
		}
		if got != c.want {
			t.Errorf("%s: the loop is reported as %q, want %q", name, got, c.want)
		}
		// Records of such a model must still replay.
		if _, err := workflows.Load(c.bundle, ""); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestALongLoopThatEndsMayBeResolved(t *testing.T) {
	t.Parallel()
	workflow, err := workflows.Load(bundleOf("w.yaml", `{id: w, activities: [{id: z, set: {n: 0}}, {id: a, set: {n: n + 1}, next: [{if: n < 110000, to: a}, {to: end}]}]}`), "")
	if err != nil {
		t.Fatal(err)
	}
	step, err := workflow.Advance(nil, engine.Event{Type: engine.CaseStarted})
	if err != nil || step.State.Waits().Count(engine.WaitIncident) != 1 {
		t.Fatalf("the loop did not reach the limit: %v", err)
	}
	for incident := range step.State.Waits().Of(engine.WaitIncident) {
		if workflow.NeverWaits(step.State, engine.Resolve(incident, nil)) {
			t.Error("the loop is taken for endless")
		}
	}
}
