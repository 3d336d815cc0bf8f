package cmmn_test

import (
	"fmt"
	"html"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// These helpers write CMMN, so that a test's model reads in a few lines.

// parts are the places in the XML of one plan item that an option can add to.
type parts struct {
	id, tag                                   string
	itemAttrs, control, criteria, attrs, body string
	sentries                                  []string
}

type option func(*parts)

// item writes a plan item with its sentries and its definition, whose id ends in "-def". What
// belongs inside a planning table is put between the bytes 0 and 1, where table finds it; caseOf
// removes those.
func item(kind, id string, options ...option) string {
	p := &parts{id: id, tag: "planItem"}
	for _, apply := range options {
		apply(p)
	}
	planItem := fmt.Sprintf(`<%s id=%q definitionRef="%[2]s-def"%s><itemControl>%s</itemControl>%s</%[1]s>`, p.tag, id, p.itemAttrs, p.control, p.criteria)
	if p.tag != "planItem" {
		planItem = "\x00" + planItem + "\x01"
	}
	return fmt.Sprintf("%s%s<%s id=\"%s-def\"%s>%s</%[3]s>\n", planItem, strings.Join(p.sentries, ""), kind, id, p.attrs, p.body)
}

func task(id string, options ...option) string      { return item("task", id, options...) }
func human(id string, options ...option) string     { return item("humanTask", id, options...) }
func milestone(id string, options ...option) string { return item("milestone", id, options...) }
func stage(id string, options ...option) string     { return item("stage", id, options...) }
func userEvent(id string, options ...option) string { return item("userEventListener", id, options...) }

func timer(id, when string, options ...option) string {
	return item("timerEventListener", id, append(options, body("<timerExpression>"+when+"</timerExpression>"))...)
}

// sentry takes on-parts such as "a.complete" and "$report.create", and an if-part such as "?x > 1".
func sentry(id string, terms ...string) string {
	text := fmt.Sprintf("<sentry id=%q>", id)
	for _, term := range terms {
		source, event, _ := strings.Cut(term, ".")
		switch term[0] {
		case '?':
			text += "<ifPart>" + conditionOf(term[1:]) + "</ifPart>"
		case '$':
			text += fmt.Sprintf("<caseFileItemOnPart sourceRef=%q><standardEvent>%s</standardEvent></caseFileItemOnPart>", source[1:], event)
		case '<':
			text += term
		default:
			text += fmt.Sprintf("<planItemOnPart sourceRef=%q><standardEvent>%s</standardEvent></planItemOnPart>", source, event)
		}
	}
	return text + "</sentry>"
}

func conditionOf(text string) string {
	if text == "" {
		return ""
	}
	return "<condition>" + html.EscapeString(text) + "</condition>"
}

func criterion(side string, terms []string) option {
	return func(p *parts) {
		id := fmt.Sprintf("%s-%s%d", p.id, side, len(p.sentries)+1)
		p.criteria += fmt.Sprintf(`<%sCriterion id="%s-criterion" sentryRef=%[2]q/>`, side, id)
		p.sentries = append(p.sentries, sentry(id, terms...))
	}
}

func entry(terms ...string) option { return criterion("entry", terms) }
func exit(terms ...string) option  { return criterion("exit", terms) }

func rule(name, condition string) option {
	return func(p *parts) { p.control += fmt.Sprintf("<%s>%s</%[1]s>", name, conditionOf(condition)) }
}

var (
	required     = rule("requiredRule", "")
	manual       = rule("manualActivationRule", "")
	repeats      = rule("repetitionRule", "")
	nonBlocking  = attrs(`isBlocking="false"`)
	autoComplete = attrs(`autoComplete="true"`)
)

func attrs(text string) option   { return func(p *parts) { p.attrs += " " + text } }
func body(xml ...string) option  { return func(p *parts) { p.body += strings.Join(xml, "") } }
func extended(xml string) option { return body("<extensionElements>", xml, "</extensionElements>") }

func allows(operations string) option {
	return func(p *parts) { p.itemAttrs += fmt.Sprintf(" ls:operations=%q", operations) }
}

// discretionary makes an item one for [table], under some applicability rules.
func discretionary(rules string) option {
	return func(p *parts) {
		p.tag = "discretionaryItem"
		p.itemAttrs += fmt.Sprintf(" applicabilityRuleRefs=%q", rules)
	}
}

func applicability(id, condition string) string {
	return fmt.Sprintf("\x00<applicabilityRule id=%q>%s</applicabilityRule>\x01", id, conditionOf(condition))
}

// table writes a planning table, and after it the definitions of its items.
func table(rules string, items ...string) string {
	var inside, after string
	for _, text := range items {
		entry, rest, _ := strings.Cut(text[1:], "\x01")
		inside += entry
		after += rest
	}
	return fmt.Sprintf("\x00<planningTable applicabilityRuleRefs=%q>%s</planningTable>\x01%s", rules, inside, after)
}

// caseOf writes a case whose plan model is "plan". The attributes are the plan model's, and the head goes before it.
func caseOf(id, attributes, head string, items ...string) string {
	return strings.NewReplacer("\x00", "", "\x01", "").Replace(fmt.Sprintf(
		`<definitions xmlns="http://www.omg.org/spec/CMMN/20151109/MODEL" xmlns:ls="urn:lockstep:model:1" `+
			`xmlns:flowable="http://flowable.org/cmmn" xmlns:camunda="http://camunda.org/schema/1.0/cmmn">`+
			"<case id=%q>%s<casePlanModel id=\"plan\" %s>\n%s</casePlanModel></case></definitions>", id, head, attributes, strings.Join(items, "")))
}

func plan(items ...string) string     { return caseOf("c", "", "", items...) }
func autoPlan(items ...string) string { return caseOf("c", `autoComplete="true"`, "", items...) }

// process writes a BPMN process that passes some of its elements in a row.
func process(id, elements, chain string) string {
	ids := strings.Fields(chain)
	for i := range len(ids) - 1 {
		elements += fmt.Sprintf(`<sequenceFlow id="%s-%s" sourceRef=%[1]q targetRef=%[2]q/>`, ids[i], ids[i+1])
	}
	return fmt.Sprintf(`<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:ls="urn:lockstep:model:1" xmlns:camunda="http://camunda.org/schema/1.0/bpmn">`+
		`<error id="broken" errorCode="BROKEN"/><signal id="go" name="go"/><process id=%q>%s</process></definitions>`, id, elements)
}

// bundleOf reads the bundle of a model and other files, given as alternating names and texts.
func bundleOf(t testing.TB, model string, otherFiles ...string) workflows.Bundle {
	t.Helper()
	main := "main.bpmn"
	if strings.Contains(model, "/CMMN/") {
		main = "main.cmmn"
	}
	folder := fstest.MapFS{main: {Data: []byte(model)}}
	for i := 0; i < len(otherFiles); i += 2 {
		folder[otherFiles[i]] = &fstest.MapFile{Data: []byte(otherFiles[i+1])}
	}
	bundle, err := workflows.ReadBundle(folder, main)
	if err != nil {
		t.Fatal(err)
	}
	return bundle
}

func load(t testing.TB, model string, otherFiles ...string) *workflows.Workflow {
	t.Helper()
	workflow, err := workflows.Load(bundleOf(t, model, otherFiles...), "")
	if err != nil {
		t.Fatalf("%v\n%s", err, model)
	}
	return workflow
}

// scenarioTest is a model and a scenario for it, with one step on each line after an optional
// "start: {…}".
type scenarioTest struct {
	name, model, steps string
	otherFiles         []string // alternating names and texts
}

// run runs the scenario, checks that it replays, and returns the workflow and its turns.
func (s scenarioTest) run(t *testing.T) (*workflows.Workflow, []scenario.Turn) {
	t.Helper()
	head := "model: main\nscenarios:\n  - name: story\n"
	steps := "    steps:\n"
	for line := range strings.Lines(strings.TrimSpace(s.steps)) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "start:") {
			head += "    " + line + "\n"
		} else {
			steps += "      - {" + line + "}\n"
		}
	}
	file, err := scenario.Parse("story", []byte(head+steps))
	if err != nil {
		t.Fatal(err)
	}
	workflow := load(t, s.model, s.otherFiles...)
	report, err := file.Run(workflow.Bundle)
	if err != nil {
		t.Fatal(err)
	}
	if failure := report.Results[0].Failure; failure != nil {
		t.Fatalf("%v\n%s", failure, head+steps)
	}
	checkReplay(t, workflow, report.Results[0].Turns)
	exportScenario(t, workflow.Bundle, head+steps)
	return workflow, report.Results[0].Turns
}

// exportScenario writes a scenario's files under $LOCKSTEP_STORIES, where the modeller's tests run
// it in a browser.
func exportScenario(t *testing.T, bundle workflows.Bundle, scenarios string) {
	t.Helper()
	root := os.Getenv("LOCKSTEP_STORIES")
	if root == "" {
		return
	}
	files := fstest.MapFS{"story" + scenario.Suffix: {Data: []byte(strings.Replace(scenarios, "main", bundle.Main, 1))}}
	for name, text := range bundle.Files {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	folder, err := os.MkdirTemp(root, "story")
	if err != nil {
		t.Fatal(err)
	}
	if err := os.CopyFS(folder, files); err != nil {
		t.Fatal(err)
	}
}

// runScenarios runs each scenario as a subtest.
func runScenarios(t *testing.T, tests []scenarioTest) {
	for _, s := range tests {
		t.Run(s.name, func(t *testing.T) { s.run(t) })
	}
}
