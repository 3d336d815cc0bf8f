package bpmn_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// usesLockstep marks a process as written for Lockstep, which turns many warnings into errors.
const usesLockstep = `<extensionElements><ls:workflow version="1"/></extensionElements>`

// flows writes sequence flows from chains such as "a>b>c".
func flows(chains string) string {
	var xml string
	for chain := range strings.FieldsSeq(chains) {
		ids := strings.Split(chain, ">")
		for i, to := range ids[1:] {
			xml += fmt.Sprintf(`<sequenceFlow id="%s-%s" sourceRef=%[1]q targetRef=%[2]q/>`, ids[i], to)
		}
	}
	return xml
}

// gatewayWithCondition returns elements with an exclusive gateway whose flow f, on line 2, has the
// condition.
func gatewayWithCondition(attrs, condition string) string {
	return `<task id="a"/><task id="b"/><task id="c"/><exclusiveGateway id="x" default="x-c"/>` + flows("a>x>c") +
		"\n<sequenceFlow id=\"f\" sourceRef=\"x\" targetRef=\"b\"><conditionExpression " + attrs + ">" + condition + "</conditionExpression></sequenceFlow>"
}

// splitAndJoin returns elements with two branches between gateways of the given types. The join is
// on line 2.
func splitAndJoin(split, join string) string {
	return `<startEvent id="s"/><task id="a"/><task id="b"/><task id="c"/><` + split + ` id="split"/>` + "\n<" + join + ` id="join"/>` + flows("s>split>a>join>c split>b>join")
}

func TestValidateReportsEachProblemWithItsElementAndLine(t *testing.T) {
	const timer = "<task id=\"a\"/><boundaryEvent id=\"e\" attachedToRef=\"a\"><timerEventDefinition>\n<timeDuration>2 days</timeDuration></timerEventDefinition></boundaryEvent>"
	sometimes := splitAndJoin("inclusiveGateway", "parallelGateway")
	sometimes = strings.ReplaceAll(sometimes, `sourceRef="split"`, `name="maybe" sourceRef="split"`)
	for _, c := range []struct{ body, want, text string }{
		{splitAndJoin("exclusiveGateway", "parallelGateway"), "error DEADLOCK join", "nothing comes from b. Join branches that exclude each other with an exclusive or an inclusive gateway. Path: s → split → a → join."},
		{`<subProcess id="sub">` + splitAndJoin("exclusiveGateway", "parallelGateway") + "</subProcess>", "error DEADLOCK join", ""},
		{sometimes, "warning DEADLOCK join", ""},
		{usesLockstep + sometimes, "error DEADLOCK join", ""},
		{usesLockstep + splitAndJoin("parallelGateway", "parallelGateway") + `<boundaryEvent id="e" attachedToRef="b"><errorEventDefinition/></boundaryEvent>`, "error DEADLOCK join", "→ e → join"},
		{splitAndJoin("parallelGateway", "exclusiveGateway"), "warning MISSING_SYNCHRONISATION join", "c runs more than once"},
		{"<task id=\"plan\"/>\n" + flows("plan>plna"), "error DANGLING_REFERENCE plan-plna", "Did you mean plan?"},
		{"<task id=\"a\"/>\n<sequenceFlow id=\"f\" sourceRef=\"a\"/>", "error DANGLING_REFERENCE f", "has no targetRef"},
		{"<task id=\"a\"/>\n" + flows("a>b") + `</process><process id="q"><task id="b"/>`, "error DANGLING_REFERENCE a-b", "use a message flow"},
		{"<task id=\"a\"/></process><process id=\"q\">\n" + flows("x>y"), "warning DANGLING_REFERENCE x-y", "ignored"},
		{`<task id="a"/></process><collaboration>` + "\n" + `<messageFlow id="m" sourceRef="a" targetRef="gone"/></collaboration><process id="q">`, "warning DANGLING_REFERENCE m", "gone"},
		{"<task id=\"a\"/>\n<task id=\"a\"/>", "error DUPLICATE_ID a", ""},
		{"<startEvent id=\"s\"/>\n<task id=\"a\"/>", "warning UNREACHABLE a", ""},
		{usesLockstep + gatewayWithCondition("", "a &gt;"), "error BAD_EXPRESSION f", ""},
		{gatewayWithCondition("", "= a &gt;"), "error BAD_EXPRESSION f", ""},
		{gatewayWithCondition("", "a &gt;"), "warning CONDITION_NOT_RUN f", "choice"},
		{gatewayWithCondition("", "Yes"), "warning CONDITION_NOT_RUN f", ""},
		{gatewayWithCondition("", "the order is large"), "warning CONDITION_NOT_RUN f", ""},
		{gatewayWithCondition("", "${order.isLarge()}"), "warning CONDITION_NOT_RUN f", ""},
		{gatewayWithCondition(`language="groovy"`, "x &gt; 1"), "warning CONDITION_NOT_RUN f", ""},
		{`<extensionElements><ls:input name="amount"/></extensionElements>` + gatewayWithCondition("", "amuont &gt; 1"), "warning UNSET_VARIABLE f", "Did you mean amount?"},
		{usesLockstep + timer, "error BAD_EXPRESSION e", "PT30M"},
		{timer, "warning BAD_EXPRESSION e", "is sent"},
		{usesLockstep + "\n<serviceTask id=\"a\"/>", "error UNSUPPORTED_ELEMENT a", ""},
		{"\n<serviceTask id=\"a\"/>", "warning UNBOUND a", "activity for the agent"},
		{"<task id=\"a\">\n" + `<multiInstanceLoopCharacteristics behavior="One" oneBehaviorEventRef="e"><loopCardinality>2</loopCardinality></multiInstanceLoopCharacteristics></task>`, "warning UNSUPPORTED_ELEMENT a", "behavior"},
		{"<task id=\"a\"/></process>\n<choreography id=\"c\"/><process id=\"q\">", "warning UNSUPPORTED_ELEMENT c", "choreography"},
		{usesLockstep + "\n<complexGateway id=\"a\"/>", "error UNSUPPORTED_ELEMENT a", ""},
		{usesLockstep + "\n<callActivity id=\"a\" calledElement=\"gone\"/>", "error DANGLING_REFERENCE a", `no workflow "gone"`},
		{"\n<businessRuleTask id=\"a\"><extensionElements><ls:decision ref=\"gone\"/></extensionElements></businessRuleTask>", "error DANGLING_REFERENCE a", `no decision "gone"`},
		{usesLockstep + "\n<intermediateThrowEvent id=\"a\"><linkEventDefinition name=\"l\"/></intermediateThrowEvent>", "error DANGLING_REFERENCE a", "link"},
		{usesLockstep + "\n<endEvent id=\"a\"><cancelEventDefinition/></endEvent>", "error BAD_STRUCTURE a", "transaction"},
	} {
		problems := workflows.Validate(bundleOf(t, `<process id="p">`+c.body+"</process>"))
		if len(problems) != 1 {
			t.Errorf("%s: want %s, got %+v", c.body, c.want, []engine.Problem(problems))
			continue
		}
		p := problems[0]
		if got := fmt.Sprint(p.Severity, " ", p.Code, " ", p.Element); got != c.want || p.Line != 2 || !strings.Contains(p.Message, c.text) {
			t.Errorf("%s: want %s on line 2, got %+v", c.body, c.want, p)
		}
	}
}

func TestValidateFindsPoolsThatWaitForEachOther(t *testing.T) {
	const ask = `<messageFlow id="m" sourceRef="ask" targetRef="hear"/>`
	const answer = `<messageFlow id="n" sourceRef="answer" targetRef="learn"/>`
	const timeout = `<boundaryEvent id="late" attachedToRef="learn"><timerEventDefinition><timeDuration>PT1H</timeDuration></timerEventDefinition></boundaryEvent>`
	for _, c := range []struct{ buyer, messages, want string }{
		{flows("s>ask>learn"), ask + answer, ""},
		{flows("s>learn>ask"), ask + answer, "learn hear"},
		{flows("s>learn>ask"), ask + answer + `<participant id="bank"/><messageFlow id="o" sourceRef="bank" targetRef="learn"/>`, ""},
		{timeout + flows("s>learn late>ask"), ask + answer, ""},
		{`<parallelGateway id="g"/>` + flows("s>g>learn g>ask"), ask + answer, ""},
		{`<parallelGateway id="g"/>` + flows("s>learn>g>ask s>g"), ask + answer, "learn hear"},
	} {
		var stuck []string
		for _, p := range workflows.Validate(bundleOf(t, `<collaboration id="c">`+c.messages+`</collaboration>
<process id="buyer"><startEvent id="s"/><sendTask id="ask"/><receiveTask id="learn"/>`+c.buyer+`</process>
<process id="seller"><startEvent id="t"/><receiveTask id="hear"/><sendTask id="answer"/>`+flows("t>hear>answer")+"</process>")) {
			if p.Code != "DEADLOCK" {
				t.Errorf("%s: %+v", c.buyer, p)
			}
			stuck = append(stuck, p.Element)
		}
		if got := strings.Join(stuck, " "); got != c.want {
			t.Errorf("%s %s: stuck at %q, want %q", c.buyer, c.messages, got, c.want)
		}
	}
}

func TestLoadDoesNotSearchForDeadlocks(t *testing.T) {
	if problems := load(t, `<process id="p">`+splitAndJoin("exclusiveGateway", "parallelGateway")+"</process>").Problems; len(problems) > 0 {
		t.Error(problems)
	}
}

func TestTheDeadlockSearchIsBounded(t *testing.T) {
	body := `<parallelGateway id="s"/><parallelGateway id="j"/>`
	for i := range 40 { // each branch ends at a different place, which the search must tell apart
		body += strings.ReplaceAll(`<exclusiveGateway id="xN"/><task id="aN"/><task id="bN"/>`+flows("s>xN>aN>j xN>bN>j"), "N", fmt.Sprint(i))
	}
	problems := workflows.Validate(bundleOf(t, `<process id="p">`+body+"</process>"))
	if !slices.ContainsFunc(problems, func(p engine.Problem) bool { return p.Code == "LIMIT_EXCEEDED" }) {
		t.Error(problems)
	}
}

func TestAnEmbeddedDecisionsProblemHasTheModelsLine(t *testing.T) {
	problems := workflows.Validate(bundleOf(t, `<extensionElements xmlns:d="https://www.omg.org/spec/DMN/20230324/MODEL/"><d:definitions
namespace="n"
name="n"><d:decision id="d" name="d">
<d:literalExpression><d:text>1 +</d:text></d:literalExpression></d:decision></d:definitions></extensionElements>
<process id="p"><businessRuleTask id="a"><extensionElements><zeebe:calledDecision decisionId="d" resultVariable="r"/></extensionElements></businessRuleTask></process>`))
	if len(problems) != 1 || problems[0].File != "m.bpmn" || problems[0].Line != 4 {
		t.Errorf("%+v", []engine.Problem(problems))
	}
}
