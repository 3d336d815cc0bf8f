package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/lockstep/lockstep/trace"
)

// exportedExample runs the example "change" to its end, and returns the path of its export. It then deletes the
// home.
func exportedExample(t *testing.T) (*testWorkspace, string) {
	w := withExamples(t, "change")
	w.serve().toEnd().stop()
	history := w.write("record.json", w.run("export", "latest"))
	w.write("key.pem", w.run("key"))
	w.check(os.RemoveAll(w.home))
	return w, history
}

func TestReplayMatchesARealRecordWithNoHome(t *testing.T) {
	w, history := exportedExample(t)
	verdict := decode[trace.ReplayResult](t, w.run("replay", "-history", history))
	if derived := strings.Count(w.read(history), `"kind":"derived"`); !verdict.Match || verdict.ChainLen != derived || verdict.Signature != "unchecked" {
		t.Errorf("%d derived rows replay as %+v", derived, verdict)
	}
	// As another program would write it again, and as PowerShell would save it.
	respelled := string(must(json.MarshalIndent(decode[any](t, w.read(history)), "", "\t")))
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()
	for _, text := range []string{respelled, must(utf16.String(strings.ReplaceAll(w.read(history), "\n", "\r\n"))), "\uFEFF" + w.read(history)} {
		key := w.write("saved.pem", must(utf16.String(w.read("key.pem"))))
		wantText(t, w.run("replay", "--history", w.write("saved.json", text), "-key="+key), `"signature": "valid"`)
	}
	if _, err := os.Stat(w.home); err == nil {
		t.Error("replay made a home")
	}
}

func TestReplayShowsBothValuesOfEachEdit(t *testing.T) {
	w, history := exportedExample(t)
	w.edit(history, `"expression":"risk = \"high\""`, `"expression":"risk = \"none\""`)
	w.edit(history, `"type":"command.dispatched","elementID":"finish"`, `"type":"command.dispatched","elementID":"deploy"`)
	verdict := decode[trace.ReplayResult](t, w.exits(1, "replay", "-history", history).stdout)
	if len(verdict.Divergences) != 2 || verdict.Match || verdict.Chain != "broken" {
		t.Fatalf("got %+v", verdict)
	}
	condition := verdict.Divergences[0]
	task := verdict.Divergences[1]
	if condition.Field != "attrs" || condition.Recorded.(args)["expression"] != `risk = "none"` || condition.Replayed.(args)["expression"] != `risk = "high"` {
		t.Errorf("the condition diverges as %+v", condition)
	}
	if task.Field != "elementID" || task.Recorded != "deploy" || task.Replayed != "finish" || task.Index <= condition.Index {
		t.Errorf("the task diverges as %+v", task)
	}
}

func TestReplayOnAnotherModel(t *testing.T) {
	w, history := exportedExample(t)
	alone := w.write("copy.bpmn", w.read(filepath.Join(examples, "change", "change.bpmn")))
	w.run("replay", "-model", alone, "-history", history)
	w.edit(alone, `risk = "high"`, `risk = "low"`)
	wantText(t, w.exits(1, "replay", "-model", alone, "-history", history).stdout, `risk = \"high\"`, `risk = \"low\"`, `"length"`)
}

func TestVerifyPicksOneOfAFilesProcesses(t *testing.T) {
	w := newWorkspace(t)
	model := w.write(".lockstep/workflows/two.bpmn", `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL">
<process id="first"><task id="a"/></process><process id="second"><task id="b"/></process></definitions>`)
	w.serve().start("second", nil).complete(nil).at("completed")
	verify := []string{"verify", "-history", w.write("record.json", w.run("export", "latest")), "-key", w.write("key.pem", w.run("key")), "-model", model}
	wantText(t, w.exits(1, verify...).stdout, "FAIL  model")
	wantText(t, w.exits(1, append(verify, "--process", "second")...).stdout, "ok    model", "FAIL  checks")
}

func TestReplayOfAnEngineThatThisBuildLacks(t *testing.T) {
	w, history := exportedExample(t)
	w.edit(history, `"engine": 1`, `"engine": 99`)
	wantText(t, w.exits(1, "replay", "-history", history).stdout, `"versionSkew": true`, `"recordedWith": 99`, `"replayedWith": 1`)
}

func TestReplayOfARecordWhoseModelWasEditedUntilItDoesNotLoad(t *testing.T) {
	w, history := exportedExample(t)
	w.edit(history, `sourceRef=\"start\"`, `sourceRef=`)
	got := w.exits(1, "replay", "-history", history, "-key", "key.pem")
	wantText(t, got.stdout, `"match": false`, `"signature": "invalid"`, "the model cannot be loaded")
	wantText(t, got.stderr, "was edited")
}

func TestReplaySaysWhichKeyItLacks(t *testing.T) {
	w, history := exportedExample(t)
	signer := decode[trace.Export](t, w.read(history)).Signature.KeyID
	wantText(t, w.exits(1, "replay", "-history", history, "-key", w.write("other.pem", w.run("key"))).stderr, "names the key "+signer)
}

func TestReplayCannotRun(t *testing.T) {
	w, history := exportedExample(t)
	var kept []string
	for line := range strings.Lines(w.read(history)) {
		if !strings.Contains(line, `"type":"case.started"`) {
			kept = append(kept, line)
		}
	}
	for cause, arguments := range map[string][]string{
		"no case.started":     {"-history", w.write("headless.json", strings.Join(kept, ""))},
		"-history is missing": {},
		"there is no file":    {"-history", "gone.json"},
		"is a folder":         {"-history", "."},
		"lockstep export":     {"-history", w.write("other.json", "[1, 2")},
		"a later Lockstep":    {"-history", w.write("later.json", `{"format": 2, "rows": {}}`)},
		"no public key":       {"-history", history, "-key", history},
		"not well-formed":     {"-history", history, "-model", w.write("broken.bpmn", "<definitions>")},
		"unknown flag":        {"-histroy", history},
	} {
		wantText(t, w.exits(2, append([]string{"replay"}, arguments...)...).stderr, cause)
	}
}
