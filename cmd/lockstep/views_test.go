package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/lockstep/lockstep/internal/testsnapshot"
	"github.com/lockstep/lockstep/session/discovery"
)

func indented(raw []byte) string {
	return string(must(json.MarshalIndent(json.RawMessage(raw), "", "  "))) + "\n"
}

func TestSnapshotOfToolSchemas(t *testing.T) {
	listed := must(newWorkspace(t).serve().client.Request("tools/list", args{}))
	testsnapshot.Want(t, "tools.json", indented(listed))
	if len(discovery.Usage) > 2000 {
		t.Errorf("the instructions have %d bytes, and a client cuts them at 2 KB", len(discovery.Usage))
	}
	var check func(path string, schema args)
	check = func(path string, schema args) {
		members, isObject := schema["properties"].(args)
		items, isArray := schema["items"].(args)
		if schema["type"] == nil || isObject != (schema["type"] == "object") || isArray != (schema["type"] == "array") {
			t.Errorf("some clients would reject %s: %v", path, schema)
		}
		for name, member := range members {
			check(path+"."+name, member.(args))
		}
		if isArray {
			check(path+"[]", items)
		}
	}
	for _, tool := range decode[struct{ Tools []args }](t, listed).Tools {
		check(tool["name"].(string), tool["inputSchema"].(args))
	}
}

func TestSnapshotOfWhatAnAgentIsSent(t *testing.T) {
	a := withExamples(t, "change").serve()
	var transcript strings.Builder
	note := func(tool string, arguments args) {
		result := a.ok(tool, arguments)
		fmt.Fprintf(&transcript, "==== %s\n%s\n---- as JSON\n%s\n", tool, result.Content[0].Text, result.Structured)
	}
	note("start_session", args{"workflow_id": "change", "variables": args{"task": "Rename a flag"}, "goal": "A clearer flag"})
	note("get_workflow", nil)
	note("next_activity", a.report(planOutputs))
	note("present_checkpoint", nil)
	note("respond_checkpoint", args{"checkpoint_handle": a.view.Checkpoint.Handle, "option_id": "approve"})
	note("get_activity", nil)
	note("next_activity", a.report(args{"risk": "high"}))
	note("present_checkpoint", nil)
	note("respond_checkpoint", args{"checkpoint_handle": a.view.Checkpoint.Handle, "option_id": "seen"})
	note("next_activity", a.report(nil))
	text := regexp.MustCompile(`\d+\.[\w-]{22}`).ReplaceAllString(transcript.String(), "HANDLE")
	testsnapshot.Want(t, "change.txt", strings.ReplaceAll(text, a.view.Session, "INDEX"))
}

func TestAViewListsTwentyActivitiesAndPagesTheRest(t *testing.T) {
	w := newWorkspace(t)
	var tasks strings.Builder
	for i := range 45 {
		fmt.Fprintf(&tasks, `<task id="t%d"/>`, i)
	}
	w.process("wide", tasks.String())
	a := w.serve().start("wide", nil)
	for _, want := range []string{"t0 20 25", "t20 20 5", "t40 5 0"} {
		if got := fmt.Sprint(a.view.Activities[0].ActivityID, " ", len(a.view.Activities), a.view.More); got != want {
			t.Errorf("the page is %q, want %q", got, want)
		}
		a.ok("get_activity", args{"cursor": a.view.NextCursor})
	}
}

func TestAnErrorLeavesByItsBoundaryAndInterruptsTheRest(t *testing.T) {
	w := newWorkspace(t)
	w.process("risky", `<startEvent id="start"/><subProcess id="sub"><task id="a"/><task id="b"/></subProcess>
		<boundaryEvent id="failed" attachedToRef="sub"><errorEventDefinition/></boundaryEvent>
		<task id="repair"><documentation>Repair this: {{error.message}}</documentation></task>`, "start sub", "failed repair")
	a := w.serve("--strict").start("risky", nil).at("active a b")
	other := reportOf(a.view.Activities[1], nil)
	wantText(t, a.ok("next_activity", a.report(nil, args{"error": args{"code": "STUCK", "message": "No access."}})).Content[0].Text,
		"Repair this: No access.", "Interrupted, so stop working on: b")
	a.at("active repair").refused("ACTIVITY_INTERRUPTED", "next_activity", other)
	a.complete(args{"anything": []int{1}}).at("completed")
}

func TestAPersonLooksAtAndCancelsASession(t *testing.T) {
	w := withExamples(t, "change")
	a := w.serve()
	a.ok("start_session", args{"workflow_id": "change", "variables": args{"task": "Clear\x1b[2J the screen"}, "goal": "Tidy up"})
	wantText(t, a.ok("discover", nil).Content[0].Text, a.view.Session+": change (hides the bundled workflow), active at plan, Tidy up")
	wantText(t, w.run("sessions"), a.view.Session, "active", "Tidy up")
	if status := w.run("status", "latest"); strings.Contains(status, "\x1b") || strings.Contains(status, a.view.Activities[0].Handle) {
		t.Errorf("status prints an escape or a handle: %q", status)
	}
	wantText(t, w.run("cancel", a.view.Session, "--json"), `"status": "terminated"`)
	a.refused("SESSION_ENDED", "next_activity", a.report(planOutputs))
	wantText(t, w.run("trace", "latest"), "(complete)", "lockstep cancel", "Refused SESSION_ENDED")
	wantText(t, w.exits(1, "cancel", "latest").stderr, "SESSION_ENDED")
	if text := a.ok("discover", nil).Content[0].Text; strings.Contains(text, a.view.Session) {
		t.Errorf("discover still lists the session:\n%s", text)
	}
}

func TestTheDemoCatchesEachDriftInColourAndLeavesNothing(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	temporary := t.TempDir()
	w.env = append(w.env, "TMPDIR="+temporary, "TERM=xterm", "NO_COLOR=", "GOPROXY=off", "GIT_CONFIG_GLOBAL="+os.DevNull)
	piped := w.run("demo")
	wantText(t, strings.Join(strings.Fields(piped), " "), "TEST_BROKEN", "Shipping(20) = 0, want 5", "TEST_LOST",
		"BAD_TOKEN (layer 1)", "TOO_SOON (layer 2)", "INVALID_TRANSITION (layer 3)", "CONDITION_MISMATCH (layer 4)", "STEP_UNKNOWN (layer 5)",
		"ACTIVITY_NOT_RUN (layer 6)", "TRACE_GAP (layer 7)", "The verdict is clean.", "TestFreeAtFifty", "match: true", "signature: valid", "signature: invalid")

	cmd := w.command("demo")
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Skipf("no terminal: %v", err)
	}
	defer terminal.Close()
	shown, _ := io.ReadAll(terminal)
	w.check(cmd.Wait())
	wantText(t, string(shown), "\x1b[31mrefused TOO_SOON", "\x1b[33mwarning STEP_UNKNOWN")
	if _, err := os.Stat(w.home); err == nil || strings.Contains(piped, "\x1b") || len(must(os.ReadDir(temporary))) > 0 {
		t.Error("the demo used the real home, coloured a pipe, or left files behind")
	}
}
