package diagram_test

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/diagram"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func compile(t *testing.T, name, text string) *workflows.Workflow {
	t.Helper()
	compiled, problems := workflows.Compile(workflows.Bundle{Main: name, Files: map[string]string{name: text}})
	if len(compiled) == 0 {
		t.Fatal(problems)
	}
	return compiled[0]
}

// corpus returns a path in the folder of other tools' models.
func corpus(parts ...string) string {
	return filepath.Join(append([]string{cmp.Or(os.Getenv("LOCKSTEP_CORPORA"), "../../../shared/corpora")}, parts...)...)
}

// drawn is what a test needs to know about an SVG.
type drawn struct {
	classes map[string]string // by element id
	tags    map[string]bool
	text    string
}

// readSVG parses an SVG, and fails the test if it is not well-formed.
func readSVG(t *testing.T, svg string) drawn {
	t.Helper()
	d := drawn{classes: map[string]string{}, tags: map[string]bool{}}
	for decoder := xml.NewDecoder(strings.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return d
		}
		if err != nil {
			t.Fatal(err)
		}
		switch token := token.(type) {
		case xml.CharData:
			d.text += string(token)
		case xml.StartElement:
			d.tags[token.Name.Local] = true
			if token.Name.Local == "g" {
				d.classes[token.Attr[0].Value] = token.Attr[1].Value
			}
		}
	}
}

const small = `id: w
title: Small
activities:
  - {id: work, name: Work, do: "Do {{task}}.", checks: test, scope: read-only, on_error: end}
  - id: agree
    ask: Good?
    options: {good: Good, again: {to: work, max: 2, else: end}}
`

func TestMarksShowInEveryFormat(t *testing.T) {
	w := compile(t, "w.yaml", small)
	marks := diagram.Marks{Visited: []string{"work", "agree", "start.to.work"}, Current: []string{"agree"}}
	classes := readSVG(t, must(diagram.SVG(w, marks))).classes
	for id, want := range map[string]string{"work": "task visited", "agree": "userTask current", "start.to.work": "sequenceFlow visited", "end": "endEvent"} {
		if classes[id] != want {
			t.Errorf("%s has the class %q, want %q", id, classes[id], want)
		}
	}
	chart := must(diagram.Mermaid(w, marks))
	for _, want := range []string{"class n_work visited", "class n_agree current", `n_work -.->|"error"| n_end`, `n_agree_limit_1 -->|"max 2"| n_work`} {
		if !strings.Contains(chart, want) {
			t.Errorf("no %s in:\n%s", want, chart)
		}
	}
	want := `Small (w)

start [start event]
  -> work

work: Work [activity, visited]
  | Do {{task}}.
  check: test must pass
  may edit: nothing
  -> agree
  on error -> end

agree [checkpoint, current]
  | Good?
  option good: Good
  option again: again
  again, used up -> end
  again, max 2 -> work
  good -> end
`
	if got := must(diagram.Text(w, marks)); got != want {
		t.Errorf("got:\n%s", got)
	}
}

const hostile = `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL">
<process id="p" name="&lt;/title&gt;&lt;script&gt;">
  <task id="a&quot; onclick=&quot;x" name="&lt;img src=x&gt;&quot;); click a %%{init}%% &#x9B;2J&#x202E;"/>
  <task id="a_ onclick__x"/>
  <exclusiveGateway id="g"/><exclusiveGateway id="h"/>
  <sequenceFlow id="f" name="&quot;|&lt;b&gt;" sourceRef="g" targetRef="h"/><sequenceFlow id="e" sourceRef="h" targetRef="g"/>
  <sequenceFlow id="d" sourceRef="g" targetRef="nowhere"/>
</process></definitions>`

func TestAModelsTextStaysText(t *testing.T) {
	w := compile(t, "p.bpmn", hostile)
	svg := readSVG(t, must(diagram.SVG(w, diagram.Marks{})))
	if svg.tags["script"] || svg.tags["img"] || svg.classes[`a" onclick="x`] != "task" || !strings.Contains(svg.text, "<img src=x>") {
		t.Errorf("SVG: %+v", svg)
	}
	chart := must(diagram.Mermaid(w, diagram.Marks{}))
	if strings.ContainsAny(chart, "<%") || strings.Count(chart, `"`) != 10 || strings.Count(chart, "n_a__onclick__x(") != 1 {
		t.Errorf("Mermaid:\n%s", chart)
	}
	if text := must(diagram.Text(w, diagram.Marks{})); strings.ContainsAny(text, "\u009b\u202e") || !strings.Contains(text, "<img src=x>") {
		t.Errorf("text: %q", text)
	}
}

func TestAFilesOwnLayoutIsUsedWhileItIsComplete(t *testing.T) {
	bpmn := must(diagram.BPMN(compile(t, "w.yaml", small)))
	moved := strings.Replace(bpmn, `width="120" height="80"`, `width="123" height="80"`, 1)
	if svg := must(diagram.SVG(compile(t, "w.bpmn", moved), diagram.Marks{})); !strings.Contains(svg, `width="123"`) {
		t.Error("the file's own size is not in the SVG")
	}
	added := strings.Replace(moved, "</process>", `<task id="new"/></process>`, 1)
	if svg := must(diagram.SVG(compile(t, "w.bpmn", added), diagram.Marks{})); readSVG(t, svg).classes["new"] == "" {
		t.Error("a task that the file's diagram lacks is not drawn")
	}
}

// yamlWorkflows returns the frozen sample, the bundled YAML workflows and everyLoop.
func yamlWorkflows(t *testing.T) []*workflows.Workflow {
	all := []*workflows.Workflow{compile(t, "format1.yaml", string(must(os.ReadFile("../yamlform/testdata/format1.yaml"))))}
	for _, entry := range new(catalog.Catalog).List().Entries {
		if strings.HasSuffix(entry.Source, ".yaml") {
			all = append(all, entry.Workflow)
		}
	}
	return append(all, compile(t, "loops.yaml", everyLoop()))
}

// everyLoop returns a workflow with each kind of loop on each kind of activity that can have one.
func everyLoop() string {
	text := "id: every-loop\ninputs: {more: boolean, files: list}\nactivities:\n"
	for i, kind := range []string{"do: Work., checks: test, on_error: end", "ask: Well?", "connector: http:get, with: {url: x}",
		"activities: [{id: ID-a, do: A.}]", "parallel: [{id: ID-a, do: A.}, {id: ID-b, do: B.}]", "any_order: [{id: ID-a, do: A.}]"} {
		for j, loop := range []string{"repeat: {while: more, max: 2}", "for_each: {item: file, in: files, until: more}"} {
			text += strings.ReplaceAll("  - {id: ID, "+kind+", "+loop+"}\n", "ID", fmt.Sprintf("n%d%d", i, j))
		}
	}
	return text
}

func TestCompiledBPMNHasTheSameElementsAndDrawsThemAll(t *testing.T) {
	for _, written := range yamlWorkflows(t) {
		bpmn := must(diagram.BPMN(written))
		compiled := compile(t, "w.bpmn", bpmn)
		if len(compiled.Elements) != len(written.Elements) || len(written.Elements) == 0 {
			t.Fatalf("%s: %d elements became %d", written.ID(), len(written.Elements), len(compiled.Elements))
		}
		for i, element := range written.Elements {
			if compiled.Elements[i].ID != element.ID || !strings.Contains(bpmn, `bpmnElement="`+element.ID+`"`) {
				t.Errorf("%s: %s is missing, or has no shape", written.ID(), element.ID)
			}
		}
	}
}

// checkSchema validates a document with xmllint. It skips the test if that or the schema is
// missing.
func checkSchema(t *testing.T, schema, document string) {
	t.Helper()
	if _, err := os.Stat(schema); err != nil {
		t.Skipf("no schema: %v", err)
	}
	xmllint, err := exec.LookPath("xmllint")
	if err != nil {
		t.Skip("no xmllint")
	}
	command := exec.CommandContext(t.Context(), xmllint, "--nonet", "--noout", "--schema", schema, "-")
	command.Stdin = strings.NewReader(document)
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("%s", output)
	}
}

func TestCompiledBPMNIsValidAgainstTheSchema(t *testing.T) {
	for _, workflow := range yamlWorkflows(t) {
		t.Run(workflow.ID(), func(t *testing.T) {
			checkSchema(t, corpus("xsd", "bpmn20", "BPMN20.xsd"), must(diagram.BPMN(workflow)))
		})
	}
}

func TestEveryToolsFilesAreDrawn(t *testing.T) {
	files, _ := filepath.Glob(corpus("miwg", "*", "*.bpmn"))
	if len(files) == 0 {
		t.Skipf("no diagrams under %s", corpus("miwg"))
	}
	const stride = 8 // a few of each tool's files
	for some := range slices.Chunk(files, stride) {
		file := some[0]
		compiled, _ := workflows.Compile(must(catalog.Read(file)))
		for _, w := range compiled[:min(len(compiled), 1)] {
			classes := readSVG(t, must(diagram.SVG(w, diagram.Marks{}))).classes
			chart := must(diagram.Mermaid(w, diagram.Marks{}))
			text := must(diagram.Text(w, diagram.Marks{}))
			if len(w.Activities) > 0 && (len(classes) == 0 || strings.Count(chart, "\n") < 2 || !strings.Contains(text, " [")) {
				t.Errorf("%s: a format is empty", file)
			}
		}
	}
}
