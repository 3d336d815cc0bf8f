package dmn_test

import (
	"errors"
	"fmt"
	"html"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/lockstep/lockstep/workflows/dmn"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

func definitions(namespace, body string) []byte {
	return []byte(`<definitions xmlns="https://www.omg.org/spec/DMN/20230324/MODEL/" namespace="` + namespace + `">` + body + `</definitions>`)
}

// load loads one file, m.dmn, with these elements.
func load(body string) (*dmn.Model, []engine.Problem) {
	return dmn.Load(map[string][]byte{"m.dmn": definitions("urn:m", body)})
}

// textElement returns an element with that tag, which holds FEEL text.
func textElement(tag, text string) string {
	return "<" + tag + "><text>" + html.EscapeString(text) + "</text></" + tag + ">"
}

func literal(text string) string { return textElement("literalExpression", text) }

// decision returns a decision that requires each of hrefs. An href names a decision unless it has
// the prefix "input:" or "knowledge:".
func decision(id, logic string, hrefs ...string) string {
	var requirements string
	for _, href := range hrefs {
		if input, ok := strings.CutPrefix(href, "input:"); ok {
			requirements += `<informationRequirement><requiredInput href="` + input + `"/></informationRequirement>`
		} else if knowledge, ok := strings.CutPrefix(href, "knowledge:"); ok {
			requirements += `<knowledgeRequirement><requiredKnowledge href="` + knowledge + `"/></knowledgeRequirement>`
		} else {
			requirements += `<informationRequirement><requiredDecision href="` + href + `"/></informationRequirement>`
		}
	}
	return `<decision id="` + id + `" name="` + id + `">` + requirements + logic + "</decision>"
}

// knowledge returns a business knowledge model with one parameter, n.
func knowledge(id, logic string) string {
	return `<businessKnowledgeModel id="` + id + `" name="` + id + `"><encapsulatedLogic><formalParameter name="n"/>` +
		logic + `</encapsulatedLogic></businessKnowledgeModel>`
}

func find(t testing.TB, model *dmn.Model, name string) *dmn.Decision {
	t.Helper()
	d, err := model.Find(name)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// decide evaluates a decision with variables written as a FEEL context.
func decide(t testing.TB, model *dmn.Model, name, variables string) dmn.Outcome {
	t.Helper()
	outcome, err := find(t, model, name).Evaluate(feel.Env{Variables: evaluate(t, variables), Now: testNow})
	if err != nil {
		t.Fatal(err)
	}
	return outcome
}

// expect checks that got prints as want.
func expect(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

// loadReview loads the example model in testdata.
func loadReview(t *testing.T) *dmn.Model {
	model, problems := dmn.Load(map[string][]byte{"review.dmn": readFile(t, "testdata/review.dmn")})
	expect(t, problems, "[]")
	return model
}

const smallChange = `{change: {lines changed: 12, risk: "low", opened: "2026-01-31"}, unrelated: 1}`

func TestAnOutcomeExplainsItself(t *testing.T) {
	model := loadReview(t)
	expect(t, find(t, model, "due").Inputs(), "[change]")
	outcome := decide(t, model, "Due date", smallChange)
	expect(t, outcome.Value, `@"2026-02-01"`)
	expect(t, outcome.Inputs, `[{change {"lines changed": 12, risk: "low", opened: "2026-01-31"}}]`)
	expect(t, outcome.Required, `[{Review depth "light"}]`)
	expect(t, outcome.Tables, `[{depth Review depth depth-table UNIQUE [{change.lines changed 12} {change.risk "low"}] `+
		`[{small 1 24 [< 50 "low"] ["light"] A small, safe change stays light}] "light" }]`)
}

func TestABadInputSaysWhichPartIsWrong(t *testing.T) {
	for variables, want := range map[string]string{
		`{change: {lines changed: 1, risk: "mild", opened: null}}`: `in the entry "risk", the string "mild" is not among the allowed values`,
		`{change: {lines changed: 1, risk: "low"}}`:                `lacks the entry "opened" of Change`,
		`{change: 7}`: `the number 7 is not of type Change`,
		`{chnage: 7}`: `the input "change" was not given`,
	} {
		outcome := decide(t, loadReview(t), "depth", variables)
		if outcome.Value.Kind() != feel.KindNull || !strings.Contains(outcome.Reason, want) {
			t.Errorf("%s: got %s because %s", variables, outcome.Value, outcome.Reason)
		}
	}
}

func TestFindOffersNearNamesAndRefusesToGuess(t *testing.T) {
	if _, err := loadReview(t).Find("Review dept"); err == nil || !strings.Contains(err.Error(), "Review depth") {
		t.Errorf("got %v", err)
	}
	model, _ := dmn.Load(map[string][]byte{
		"a.dmn": definitions("urn:a", decision("d", literal("1"))), "b.dmn": definitions("urn:b", decision("d", literal("2"))),
	})
	if _, err := model.Find("d"); err == nil || !strings.Contains(err.Error(), "a.dmn:1 and b.dmn:1") {
		t.Errorf("got %v", err)
	}
	if d, err := model.FindIn("b.dmn", "d"); err != nil || d.File != "b.dmn" {
		t.Errorf("got %v, %v", d, err)
	}
}

func TestEveryVersionAndEncodingIsRead(t *testing.T) {
	const current = "https://www.omg.org/spec/DMN/20230324/MODEL/"
	text := string(readFile(t, "testdata/review.dmn"))
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	for name, file := range map[string]string{
		"1.1": strings.NewReplacer(current+`"`, `http://www.omg.org/spec/DMN/20151101/dmn.xsd" xmlns:own="urn:example:review"`,
			"<typeRef>", "<typeRef>feel:", `typeRef="Change"`, `typeRef="own:Change"`).Replace(text),
		"1.2":          strings.Replace(text, current, "http://www.omg.org/spec/DMN/20180521/MODEL/", 1),
		"1.3":          strings.Replace(text, "20230324", "20191111", 1),
		"1.4":          strings.Replace(text, "20230324", "20211108", 1),
		"BOM and CRLF": "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n"),
		"UTF-16":       utf16,
	} {
		t.Run(name, func(t *testing.T) {
			model, problems := dmn.Load(map[string][]byte{"review.dmn": []byte(file)})
			expect(t, problems, "[]")
			expect(t, decide(t, model, "due", smallChange).Value, `@"2026-02-01"`)
		})
	}
}

func TestAModelWithoutInputDataReadsTheCallersVariables(t *testing.T) {
	size := strings.Replace(decision("size_id", table("FIRST", "n", "< 5 | 1", "- | 2")), `name="size_id"`, `name="Size"`, 1)
	model, problems := load(strings.Replace(size, "<output/>", `<output name="points"/>`, 1) +
		decision("total", literal("=[Size, size_id, points, bonus]"), "#size_id"))
	expect(t, problems, "[]")
	expect(t, find(t, model, "total").Inputs(), "[bonus n]")
	expect(t, decide(t, model, "total", `{n: 9, bonus: 5}`).Value, "[2, 2, 2, 5]")
}

func TestImports(t *testing.T) {
	const dmnType = `importType="https://www.omg.org/spec/DMN/20230324/MODEL/"`
	input := `<inputData id="x" name="x"><variable name="x" typeRef="number"/></inputData>`
	model, problems := dmn.Load(map[string][]byte{
		"named.dmn":   definitions("urn:named", input+decision("twice", literal("x * 2"), "input:#x")),
		"unnamed.dmn": definitions("urn:unnamed", knowledge("plus one", literal("n + 1"))),
		"main.dmn": definitions("urn:main", `<import name="my-lib" namespace="urn:named" `+dmnType+`/><import name="" namespace="urn:unnamed" `+dmnType+`/>`+
			input+decision("d", literal("plus one(my-lib.twice) + x"), "urn:named#twice", "knowledge:urn:unnamed#plus one", "input:#x")),
	})
	expect(t, problems, "[]")
	expect(t, decide(t, model, "d", `{x: 1}`).Value, "4")
	expect(t, decide(t, model, "d", `{x: 1, my-lib: {x: 10}}`).Value, "22")
}

func TestAServiceTakesItsInputDecisionsFromTheCaller(t *testing.T) {
	model, _ := load(decision("a", literal("hidden")) + decision("b", literal("a + count([extra])"), "#a") + decision("c", literal("s(1)"), "knowledge:#s") +
		`<decisionService id="s" name="s"><outputDecision href="#b"/><inputDecision href="#a"/></decisionService>`)
	expect(t, find(t, model, "s").Inputs(), "[a extra]")
	expect(t, find(t, model, "c").Inputs(), "[extra]")
	expect(t, decide(t, model, "s", `{a: 1, hidden: 50}`).Value, "2")
	expect(t, decide(t, model, "b", `{a: 1, hidden: 50}`).Value, "51")
}

func TestATypeConstraintAppliesToTheWholeCollection(t *testing.T) {
	model, problems := load(`<itemDefinition name="Pair" isCollection="true"><typeRef>number</typeRef>` +
		textElement("allowedValues", "> 0") + textElement("typeConstraint", "count(?) = 2") + `</itemDefinition>` +
		decision("d", `<variable name="d" typeRef="Pair"/>`+literal("x")))
	expect(t, problems, "[]")
	for x, want := range map[string]string{"[1, 2]": "[1, 2]", "[1, 2, 3]": "null", "[1, -2]": "null"} {
		expect(t, decide(t, model, "d", "{x: "+x+"}").Value, want)
	}
}

func TestBoxedIterationSeesPartialResults(t *testing.T) {
	model, problems := load(decision("d", `<for iteratorVariable="n"><in>`+literal("[1, 2, 3]")+`</in><return>`+
		literal("sum(append(partial, n))")+`</return></for>`))
	expect(t, problems, "[]")
	expect(t, decide(t, model, "d", "{}").Value, "[1, 3, 7]")
}

func TestProblemsNameTheirPlaceAndTheDecisionIsNull(t *testing.T) {
	for body, want := range map[string]string{
		decision("d", literal("\n1 +\n ) ")):                            "3:2 d error BAD_EXPRESSION",
		decision("d", literal("a"), "#nothing"):                         "1:0 d error DANGLING_REFERENCE",
		decision("d", literal("nope(1)")):                               "1:0 d error UNKNOWN_NAME",
		decision("d", literal("amuont")) + `<inputData name="amount"/>`: "1:0 d warning UNKNOWN_NAME",
		decision("d", literal("e")) + decision("e", literal("1")):       "1:0 d warning UNKNOWN_NAME",
		decision("d", ""):                                                                                                           "1:0 d warning BAD_STRUCTURE",
		decision("d", "<conditional/>"):                                                                                             "1:0 d error BAD_STRUCTURE",
		decision("d", table("BEST", "x", "- | 1")):                                                                                  "1:0 d error BAD_STRUCTURE",
		decision("d", table("FIRST", "x", "> | 1", "- | 2")):                                                                        "2:2 d error BAD_EXPRESSION",
		decision("d", `<variable typeRef="Nope"/>`+literal("null")):                                                                 "1:0 d warning DANGLING_REFERENCE",
		decision("d", literal("null")) + `<inputData id="d" name="other"/>`:                                                         "1:0 d error DUPLICATE_ID",
		decision("d", literal("null")) + `<import name="i" namespace="urn:elsewhere"/>`:                                             "1:0 i error DANGLING_REFERENCE",
		decision("d", `<literalExpression expressionLanguage="javascript"><text>1</text></literalExpression>`):                      "1:0 d error UNSUPPORTED_ELEMENT",
		decision("d", `<variable typeRef="A"/>`+literal("null")) + `<itemDefinition name="A"><typeRef>A</typeRef></itemDefinition>`: "1:0 A error CYCLE",
	} {
		model, problems := load(body)
		if len(problems) == 0 {
			t.Errorf("%s has no problems", body)
			continue
		}
		p := problems[0]
		expect(t, fmt.Sprintf("%d:%d %s %s %s", p.Line, p.Column, p.Element, p.Severity, p.Code), want)
		expect(t, decide(t, model, "d", "{}").Value, "null")
	}
}

func TestAFileThatIsNotDMNIsAProblem(t *testing.T) {
	for _, text := range []string{"", "<definitions", `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"/>`} {
		model, problems := dmn.Load(map[string][]byte{"m.dmn": []byte(text)})
		if len(problems) != 1 || problems[0].Code != "MALFORMED" || problems[0].File != "m.dmn" || len(model.Decisions()) != 0 {
			t.Errorf("%q: got %v", text, problems)
		}
	}
}

func TestEndlessEvaluationsEndAtALimit(t *testing.T) {
	var chain strings.Builder
	for i := range 1100 {
		chain.WriteString(decision(fmt.Sprint("d", i), literal("1"), fmt.Sprint("#d", i+1)))
	}
	for body, want := range map[string]string{
		decision("d", literal("e"), "#e") + decision("e", literal("d"), "#d"):                                                            "requires itself",
		decision("d", literal("f(1)"), "knowledge:#f") + knowledge("f", literal("f(n)")):                                                 "calls nest",
		decision("d", literal("1"), "#d0") + chain.String():                                                                              "calls nest",
		decision("d", literal("s()"), "knowledge:#s") + `<decisionService id="s" name="s"><outputDecision href="#d"/></decisionService>`: "calls nest",
		decision("d", `<variable typeRef="A"/>`+literal("1")) +
			`<itemDefinition name="A"><typeRef>number</typeRef>` + textElement("allowedValues", "(function(a: A) true)(?)") + `</itemDefinition>`: "calls nest",
	} {
		model, _ := load(body)
		if _, err := find(t, model, "d").Evaluate(feel.Env{}); !errors.Is(err, feel.ErrLimit) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s: got %v", body, err)
		}
	}
}

func TestACycleIsFoundOnLoading(t *testing.T) {
	_, problems := load(decision("a", literal("1"), "#b") + decision("b", literal("1"), "#c") + decision("c", literal("1"), "#b"))
	expect(t, problems, "[{m.dmn 1 0 b error CYCLE Decisions require each other in a cycle: b → c → b. Remove one of the requirements.}]")
}

func TestAnExplanationStaysSmallWhenALoopCallsATable(t *testing.T) {
	model, _ := load(knowledge("f", table("FIRST", "n", "- | 1")) +
		decision("d", table("FIRST", "sum(for i in 1..1500 return f(i))", "1500 | true", "- | false"), "knowledge:#f"))
	outcome := decide(t, model, "d", "{}")
	last := outcome.Tables[len(outcome.Tables)-1]
	expect(t, []any{outcome.Value, len(outcome.Tables), outcome.Omitted, last.Element}, "[true 1001 500 d]")
}

func TestOneModelServesManyGoroutines(t *testing.T) {
	due := find(t, loadReview(t), "due")
	env := feel.Env{Variables: evaluate(t, smallChange)}
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			outcome, err := due.Evaluate(env)
			expect(t, []any{outcome.Value, err}, `[@"2026-02-01" <nil>]`)
		})
	}
	group.Wait()
}

// checkAnyFile checks what must hold for any file: each problem is complete, and evaluation fails
// only at a limit.
func checkAnyFile(t *testing.T, data []byte) {
	model, problems := dmn.Load(map[string][]byte{"m.dmn": data})
	if slices.ContainsFunc(problems, func(p engine.Problem) bool { return p.Line < 1 || p.Code == "" || p.Message == "" }) {
		t.Fatalf("a problem is incomplete: %v", problems)
	}
	for _, d := range model.Decisions() {
		var variables []feel.Entry
		for i, name := range d.Inputs() {
			variables = append(variables, feel.Entry{Name: name, Value: feel.Int(int64(i))})
		}
		if _, err := d.Evaluate(feel.Env{Variables: feel.Context(variables...)}); err != nil && !errors.Is(err, feel.ErrLimit) {
			t.Fatal(err)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(readFile(f, "testdata/review.dmn"))
	f.Add(definitions("urn:m", knowledge("f", table("PRIORITY", "n, m", `not(1, [2..3]) | "a" | 1`, `null | != "b" | 2`))+
		decision("d", "<invocation>"+literal("f")+`<binding><parameter name="n"/>`+literal("1")+"</binding></invocation>", "knowledge:#f")))
	f.Fuzz(checkAnyFile)
}
