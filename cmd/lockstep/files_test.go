package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// savedVariants returns a text as editors and shells save it.
func savedVariants(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string]string{
		"CRLF": crlf, "CR": strings.ReplaceAll(text, "\n", "\r"), "BOM": "\ufeff" + crlf,
		"UTF-16": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
	}
}

func TestFilesThatFlagsNameAreReadHoweverTheyWereSaved(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.home = filepath.Join(filepath.Dir(w.home), "d’Aimée", "état local")
	model := w.write("mes modèles/café.yaml", "id: cafe\ninputs: {name: {type: string}}\nactivities: [{id: brew, do: Moudre.}]\n")
	a := w.serve("--workflows", filepath.Dir(model)).start("cafe", args{"name": "Crème"}).complete(nil).at("completed")
	record := w.run("export", a.view.Session)
	key := w.run("key")
	w.write("record.json", record)
	for _, c := range []struct{ text, command, prints string }{
		{"{\n\"name\": \"Crème à 3 €\"\n}\n", "eval name --input @file", `"Crème à 3 €"`},
		{"// loud\nupper case(\"crème\")\n", "eval -", `"CRÈME"`},
		{record, "replay -history file", `"chain": "intact"`},
		{key, "replay -history record.json -key file", `"signature": "valid"`},
		{w.run("trace", a.view.Session, "--tokens"), "trace --from file", "next_activity"},
	} {
		for how, saved := range savedVariants(c.text) {
			w.write("file", saved)
			if got := w.runWithInput(saved, strings.Fields(c.command)...); got.code != 0 || !strings.Contains(got.stdout, c.prints) {
				t.Errorf("%s, saved with %s, gave %+v", c.command, how, got)
			}
		}
	}
}

func TestAFileInAnotherEncodingIsRefusedWithTheFix(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	for _, saved := range []string{"\"caf\xe9\"", "1\x00"} {
		w.write("file", saved)
		for _, command := range []string{"eval -", "eval 1 --input @file"} {
			got := w.runWithInput(saved, strings.Fields(command)...)
			if got.code == 0 || !strings.Contains(got.stderr, "line 1 is not valid UTF-8 text; save the file as UTF-8") {
				t.Errorf("%s, with %q, gave %+v", command, saved, got)
			}
		}
	}
}

func TestAFileFarPastItsLimitIsRefusedUnread(t *testing.T) {
	t.Parallel()
	record := filepath.Join(root, "testdata", "frozen", "local-1", "export.json")
	key := filepath.Join(filepath.Dir(record), "key.pub")
	for _, c := range []struct {
		file, says string
		command    []string
	}{
		{"x.bpmn", "16 MiB", []string{"validate", "x.bpmn"}},
		{"x.cmmn", "16 MiB", []string{"validate", "x.cmmn"}},
		{"x.dmn", "16 MiB", []string{"decide", "x.dmn"}},
		{"x.yaml", " 1 MiB", []string{"validate", "x.yaml"}},
		{"techniques/x.md", " 1 MiB", []string{"validate", "small.yaml"}},
		{"x.scenarios.yaml", " 1 MiB", []string{"test", "x.scenarios.yaml"}},
		{"theirs/workflow.yaml", " 1 MiB", []string{"import", "theirs", "--out", "ours"}},
		{configFile, "256 KiB", []string{"trust", "--yes"}},
		{".mcp.json", " 1 MiB", []string{"init", "--yes", "--client", "claude-code"}},
		{"x", "16 MiB", []string{"eval", "1", "--input", "@x"}},
		{"x", "16 MiB", []string{"trace", "--from", "x"}},
		{"x", "1024 MiB", []string{"replay", "-history", "x"}},
		{"x", " 1 MiB", []string{"replay", "-history", record, "-key", "x"}},
		{"x", " 1 MiB", []string{"verify", "-history", record, "-key", key, "-model", "small.yaml", "-config", "x"}},
	} {
		w := newWorkspace(t)
		w.write("small.yaml", "id: small\nactivities: [{id: one, do: Work.}]\n")
		w.check(os.Truncate(w.write(c.file, ""), 1<<40))
		if got := w.runWithInput("", c.command...); got.code == 0 || !strings.Contains(got.stdout+got.stderr, c.says) {
			t.Errorf("%s on a terabyte of %s gave %.500s", c.command, c.file, got.stdout+got.stderr)
		}
	}
}

func TestASmallFileThatWouldFillTheMemoryIsRefused(t *testing.T) {
	t.Parallel()
	const definitions = `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL">`
	longKey := strings.Repeat("k", 100_000) + ": [" + strings.Repeat("1,", 70_000) + "]"
	for _, c := range []struct{ file, text, command, says string }{
		{"x.bpmn", definitions + strings.Repeat("<a/>", 200_000), "validate x.bpmn", "more than 200000 elements"},
		{"x.bpmn", definitions + strings.Repeat("<!---->", 1_000_000), "validate x.bpmn", "or 1000000 with their"},
		{"x.yaml", longKey, "validate x.yaml", "longer than 1024 bytes"},
		{"x.scenarios.yaml", longKey, "test x.scenarios.yaml", "longer than 1024 bytes"},
		{configFile, longKey, "trust --yes", "longer than 1024 bytes"},
		{".mcp.json", strings.Repeat("[", 1_000_000), "init --yes --client claude-code", "more than 20000 objects"},
		{"", strings.Repeat("x", 17<<20), "simulate bugfix", "limit of 16 MiB"},
		{"", strings.Repeat("x", 17<<20), "eval -", "limit of 16 MiB"},
	} {
		w := newWorkspace(t)
		if c.file != "" {
			w.write(c.file, c.text)
		}
		if got := w.runWithInput(c.text, strings.Fields(c.command)...); got.code == 0 || !strings.Contains(got.stdout+got.stderr, c.says) {
			t.Errorf("%s gave %.500s", c.command, got.stdout+got.stderr)
		}
	}
}

func TestAModelThatExceedsALimitNamesIt(t *testing.T) {
	t.Parallel()
	flow := func(activity string) string { return "id: x\nactivities:\n  - " + activity + "\n" }
	process := func(elements string) string {
		return `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"><process id="x">` + elements + `</process></definitions>`
	}
	instances := func(sequential bool, count int) string {
		return process(fmt.Sprintf(`<task id="t"><multiInstanceLoopCharacteristics isSequential="%t">
			<loopCardinality>%d</loopCardinality></multiInstanceLoopCharacteristics></task>`, sequential, count))
	}
	techniques := map[string]string{"x.yaml": flow("{id: a, do: Work.}")}
	for i := range 2000 {
		techniques[fmt.Sprintf("techniques/t%d.md", i)] = "Work."
	}
	for _, c := range []struct {
		command, says string
		files         map[string]string
	}{
		{"validate x.yaml", "exceeds 2000 files", techniques},
		{"validate x.yaml", "more than 50 inputs and outputs",
			map[string]string{"x.yaml": flow("{id: a, result: r, decide: {rules: [{then: 1, if: {" + repeatNumbered(51, "v#: 1, ") + "}}]}}")}},
		{"validate x.yaml", "from 0 to 100", map[string]string{"x.yaml": flow(`{id: a, connector: "git:status", retries: 101}`)}},
		{"validate x.yaml", "at most 1000 turns", map[string]string{"x.yaml": flow(`{id: a, connector: "agent:run", with: {spec: clerk}}`),
			"agents/clerk.yaml": "id: clerk\nprovider: openai\nmodel: m\nprompt: Work.\nlimits: {turns: 1001}\n"}},
		{"simulate x.bpmn", "the most is 25000", map[string]string{"x.bpmn": instances(false, 25_001)}},
		{"simulate x.bpmn", "the most is 1000000", map[string]string{"x.bpmn": instances(true, 1_000_001)}},
		{"simulate x.yaml", "expressions took 20000000 steps", map[string]string{"x.yaml": "id: x\nactivities:\n" +
			repeatNumbered(30, "  - {id: a#, set: {n: '= count(for i in 1..300 return log(i + 0.5))'}}\n")}},
		{"test x.scenarios.yaml", "Timers fired 100000 times", map[string]string{
			"x.bpmn": process(`<task id="t"/><boundaryEvent id="b" attachedToRef="t" cancelActivity="false">
				<timerEventDefinition><timeCycle>R/PT1S</timeCycle></timerEventDefinition></boundaryEvent>`),
			"x.scenarios.yaml": "model: x.bpmn\nscenarios: [{name: long, steps: [{wait: P2D}]}]\n"}},
	} {
		w := newWorkspace(t)
		for name, text := range c.files {
			w.write(name, text)
		}
		if got := w.runWithInput("", strings.Fields(c.command)...); got.code == 0 || !strings.Contains(got.stdout+got.stderr, c.says) {
			t.Errorf("%s does not say %q: %.700s", c.command, c.says, got.stdout+got.stderr)
		}
	}
}
