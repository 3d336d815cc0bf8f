package diagram_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/diagram"
)

// caseOf returns a CMMN file with these items in its plan model, followed by the diagrams.
func caseOf(items, diagrams string) string {
	return `<definitions xmlns="http://www.omg.org/spec/CMMN/20151109/MODEL" xmlns:cmmndi="http://www.omg.org/spec/CMMN/20151109/CMMNDI" ` +
		`xmlns:dc="http://www.omg.org/spec/CMMN/20151109/DC"><case id="c"><casePlanModel id="plan">` + items + `</casePlanModel></case>` + diagrams + `</definitions>`
}

func TestACaseShowsItsRulesSentriesAndMarksInEveryFormat(t *testing.T) {
	w := compile(t, "c.cmmn", caseOf(`<planItem id="a" name="Look" definitionRef="work"/>
<planItem id="late" definitionRef="timer"/>
<planItem id="ok" definitionRef="ask"><itemControl><requiredRule/></itemControl><entryCriterion id="in" sentryRef="both"/><exitCriterion id="out" sentryRef="over"/></planItem>
<sentry id="both"><planItemOnPart sourceRef="a"/><planItemOnPart sourceRef="d"><standardEvent>start</standardEvent></planItemOnPart><ifPart><condition>n = 1</condition></ifPart></sentry>
<sentry id="over"><planItemOnPart sourceRef="late"/></sentry>
<planningTable><discretionaryItem id="d" definitionRef="work" applicabilityRuleRefs="r"/><applicabilityRule id="r"><condition>risky</condition></applicabilityRule></planningTable>
<task id="work"/><humanTask id="ask"/><timerEventListener id="timer"><timerExpression>PT1H</timerExpression></timerEventListener>`, ""))
	marks := diagram.Marks{Visited: []string{"a"}, Current: []string{"ok"}}
	svg := readSVG(t, must(diagram.SVG(w, marks)))
	for id, want := range map[string]string{"plan": "casePlanModel", "a": "task visited", "ok": "humanTask current", "in": "entryCriterion", "out": "exitCriterion", "d": "task"} {
		if svg.classes[id] != want {
			t.Errorf("%s has the class %q, want %q", id, svg.classes[id], want)
		}
	}
	chart := must(diagram.Mermaid(w, marks))
	for _, want := range []string{"class n_ok current", `n_in{"if n = 1"}`, "n_a --- n_in", `n_d ---|"start"| n_in`, "n_in --> n_ok", `n_late -.->|"exits"| n_ok`} {
		if !strings.Contains(chart, want) {
			t.Errorf("no %s in:\n%s", want, chart)
		}
	}
	want := `c (c)

plan [case]

    a: Look [activity, visited]

    late [timer event listener PT1H]

    ok [checkpoint, current]
      option done: Done
      required
      enters on a complete and d start if n = 1
      exits on late occur

    d [activity]
      discretionary if risky
`
	if got := must(diagram.Text(w, marks)); got != want {
		t.Errorf("got:\n%s", got)
	}
}

func TestACasesOwnLayoutIsUsedWhileItIsComplete(t *testing.T) {
	const (
		items  = `<planItem id="a" definitionRef="work"/><task id="work"/>`
		shapes = `<cmmndi:CMMNDI><cmmndi:CMMNDiagram>
<cmmndi:CMMNShape cmmnElementRef="plan"><dc:Bounds x="0" y="0" width="400" height="200"/></cmmndi:CMMNShape>
<cmmndi:CMMNShape cmmnElementRef="a"><dc:Bounds x="50" y="50" width="123" height="80"/></cmmndi:CMMNShape></cmmndi:CMMNDiagram></cmmndi:CMMNDI>`
	)
	if svg := must(diagram.SVG(compile(t, "c.cmmn", caseOf(items, shapes)), diagram.Marks{})); !strings.Contains(svg, `width="123"`) {
		t.Error("the file's own size is not in the SVG")
	}
	added := compile(t, "c.cmmn", caseOf(items+`<planItem id="new" definitionRef="work"/>`, shapes))
	if readSVG(t, must(diagram.SVG(added, diagram.Marks{}))).classes["new"] == "" {
		t.Error("an item that the file's diagram lacks is not drawn")
	}
}

func TestAnInvalidCaseIsDrawnAndItsTextStaysText(t *testing.T) {
	var doubling string
	for i := range 40 {
		doubling += fmt.Sprintf(`<stage id="d%d"><planItem id="l%[1]d" definitionRef="d%d"/><planItem id="r%[1]d" definitionRef="d%[2]d"/></stage>`, i, i+1)
	}
	w := compile(t, "c.cmmn", caseOf(`<planItem id="a&quot; onclick=&quot;x" name="&lt;img src=x&gt; %s &#x9B;" definitionRef="nothing"><entryCriterion sentryRef="s"/><exitCriterion/></planItem>
<planItem id="self" definitionRef="plan"/><planItem definitionRef="loop"/><planItem id="vast" definitionRef="d0"/><planItem id="odd" definitionRef="s"/>
<sentry id="s"><planItemOnPart sourceRef="gone"/><planItemOnPart sourceRef="plan"/><planItemOnPart sourceRef="self"><standardEvent>&lt;img&gt;</standardEvent></planItemOnPart>
<ifPart><condition>&lt;script&gt;</condition></ifPart></sentry><exitCriterion sentryRef="s"/>
<stage id="loop"><planItem id="again" definitionRef="loop"/></stage>`+doubling, ""))
	svg := readSVG(t, must(diagram.SVG(w, diagram.Marks{})))
	if svg.tags["script"] || svg.tags["img"] || svg.classes[`a" onclick="x`] == "" || svg.classes["r39"] == "" || !strings.Contains(svg.text, "<img src=x> %s") {
		t.Errorf("SVG: %+v", svg)
	}
	if chart := must(diagram.Mermaid(w, diagram.Marks{})); strings.ContainsAny(chart, "<%") {
		t.Errorf("Mermaid:\n%s", chart)
	}
	if text := must(diagram.Text(w, diagram.Marks{})); strings.Contains(text, "\u009b") || !strings.Contains(text, "<img src=x> %s") {
		t.Errorf("text: %q", text)
	}
}

func TestTheBundledCaseIsValidAgainstTheSchema(t *testing.T) {
	entry, _ := new(catalog.Catalog).List().Find("investigation")
	checkSchema(t, corpus("xsd", "cmmn11", "CMMN11.xsd"), entry.Bundle.Files[entry.Bundle.Main])
}
