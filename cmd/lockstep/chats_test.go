//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/cmd/internal/wire"
	"github.com/lockstep/lockstep/trace"
)

// chat is one conversation of a client that sends Claude Code's payloads.
type chat struct {
	repository
	id, cwd string
	// more is added to each payload.
	more args
}

// hookAnswer is what a hook said to the agent, or else to the person.
type hookAnswer struct{ toAgent, toPerson string }

// newChat starts a chat in the workspace.
func (r repository) newChat(id string) chat {
	r.t.Helper()
	c := chat{repository: r, id: id, cwd: r.dir}
	c.starts("startup")
	return c
}

func (c chat) in(dir string) chat {
	c.cwd = dir
	return c
}

func (c chat) with(more args) chat {
	c.more = more
	return c
}

func (c chat) fire(event string, fields args) hookAnswer {
	c.t.Helper()
	payload := args{"session_id": c.id, "cwd": c.cwd, "permission_mode": "default"}
	maps.Copy(payload, fields)
	maps.Copy(payload, c.more)
	got := c.runWithInput(string(must(json.Marshal(payload))), "hook", event)
	if got.code != 0 || got.stderr != "" {
		c.t.Fatalf("the %s hook gave %+v", event, got)
	}
	if got.stdout == "" {
		return hookAnswer{}
	}
	answer := decode[struct {
		Reason, SystemMessage string
		HookSpecificOutput    struct{ PermissionDecisionReason, AdditionalContext string }
	}](c.t, got.stdout)
	return hookAnswer{answer.Reason + answer.HookSpecificOutput.PermissionDecisionReason + answer.HookSpecificOutput.AdditionalContext, answer.SystemMessage}
}

func (c chat) starts(source string) string {
	c.t.Helper()
	return c.fire("session-start", args{"source": source}).toAgent
}

func (c chat) stops() hookAnswer {
	c.t.Helper()
	return c.fire("stop", nil)
}

func (c chat) stopsInSilence() {
	c.t.Helper()
	answer := c.stops()
	wantSilence(c.t, answer.toAgent, answer.toPerson)
}

// asks returns why the chat may not use a tool.
func (c chat) asks(tool string, input args) string {
	c.t.Helper()
	return c.fire("pre-tool", args{"tool_name": tool, "tool_input": input}).toAgent
}

func (c chat) asksToWrite(path string) string {
	c.t.Helper()
	return c.asks("Write", args{"file_path": path})
}

// writes writes a file in the chat's folder, which the hook must allow.
func (c chat) writes(path, text string) {
	c.t.Helper()
	wantSilence(c.t, c.asksToWrite(path))
	c.write(filepath.Join(c.cwd, path), text)
}

// runs runs a shell command, which the hook must allow.
func (c chat) runs(line string) {
	c.t.Helper()
	wantSilence(c.t, c.asks("Bash", args{"command": line}))
	c.shell(fmt.Sprintf("cd %q && %s", c.cwd, line))
}

// drives makes the agent's calls fire the chat's hooks for Lockstep's tools, which must allow them.
func (c chat) drives(a *agent) *agent {
	a.send = func(tool string, arguments any) (*wire.Result, error) {
		c.t.Helper()
		fields := args{"tool_name": "mcp__lockstep__" + tool, "tool_input": arguments}
		wantSilence(c.t, c.fire("pre-tool", fields).toAgent)
		result, err := a.client.Call(tool, arguments)
		if err == nil && tool == "start_session" {
			fields["tool_response"] = string(result.Structured)
			c.fire("post-tool", fields)
		}
		return result, err
	}
	return a
}

// begins starts a session in the chat, of a workflow with these activities.
func (c chat) begins(activities ...string) *agent {
	c.t.Helper()
	c.workflow(activities...)
	return c.drives(c.serve()).start("work", nil)
}

func TestASessionLeavesOtherChatsAlone(t *testing.T) {
	t.Parallel()
	for name, begin := range map[string]func(chat) *agent{
		"hooks on Lockstep's tools": func(c chat) *agent { return c.begins(srcScopedActivity) },
		"the last release's hooks":  func(c chat) *agent { return c.begin(srcScopedActivity) },
	} {
		t.Run(name, func(t *testing.T) {
			r := withSources(t)
			r.run("trust", "--yes")
			first := r.newChat("first")
			a := begin(first)
			second := chat{repository: r, id: "second", cwd: r.dir}
			wantSilence(t, second.starts("startup"), second.asksToWrite("source.txt"))
			for range 3 {
				second.stopsInSilence()
			}
			wantText(t, second.asks("Bash", args{"command": "lockstep accept latest"}), "the person's to run")

			wantText(t, first.asksToWrite("source.txt"), "outside the edit scope")
			wantText(t, first.with(args{"agent_id": "helper"}).asksToWrite("source.txt"), "outside the edit scope")
			wantText(t, first.with(args{"session_id": "helper", "parent_agent_id": "first"}).asksToWrite("source.txt"), "outside the edit scope")
			wantText(t, first.stops().toAgent, a.view.Session)
		})
	}
}

func TestAChatMayStopWhileItPlansOrItsSubagentRuns(t *testing.T) {
	t.Parallel()
	c := withSources(t).newChat("first")
	a := c.begins(srcScopedActivity)
	c.with(args{"permission_mode": "plan"}).stopsInSilence()
	c.with(args{"background_tasks": []args{{"type": "subagent", "status": "running"}}}).stopsInSilence()
	transcript := c.write(c.outside+"/rollout.jsonl", `{"type":"turn_context","payload":{"collaboration_mode":{"mode":"plan"}}}`+"\n")
	codex := c.with(args{"turn_id": "t1", "transcript_path": transcript})
	codex.stopsInSilence()
	c.with(args{"agent_id": "helper"}).fire("subagent-start", nil)
	c.stopsInSilence()
	c.with(args{"agent_id": "helper"}).fire("subagent-stop", nil)

	// None of those has used up a try.
	c.write(transcript, c.read(transcript)+`{"type":"turn_context","payload":{"collaboration_mode":{"mode":"default"}}}`+"\n")
	wantText(t, codex.stops().toAgent, a.view.Session)
	wantText(t, c.with(args{"background_tasks": []args{{"type": "shell", "status": "running"}}}).stops().toAgent, a.view.Session)
	wantText(t, c.stops().toAgent, a.view.Session)
}

func TestAnAgentInPlanModeIsToldWhenToStartItsSession(t *testing.T) {
	t.Parallel()
	c := withSources(t).trustCommands(sourceIsOne).newChat("first")
	start := args{"workflow_id": "bugfix"}
	wantText(t, c.with(args{"permission_mode": "plan"}).asks("mcp__lockstep__start_session", start), "as soon as plan mode has ended")
	wantSilence(t, c.asks("mcp__lockstep__start_session", start))
}

func TestAResumedChatTakesItsSessionUpAndAForgottenOneHoldsNobody(t *testing.T) {
	t.Parallel()
	r := withSources(t)
	first := r.newChat("first")
	a := first.begins(srcScopedActivity, "{id: read, do: Read., scope: read-only}")
	a.stop()
	later := r.newChat("later")
	wantSilence(t, later.asksToWrite("source.txt"))
	later.stopsInSilence()

	wantText(t, first.starts("resume"), a.view.Session, "Edit.")
	wantText(t, first.asksToWrite("source.txt"), "outside the edit scope")

	later.drives(r.serve()).resume(a).complete(nil)
	wantText(t, later.asksToWrite("src/a.go"), "outside the edit scope of read")
	wantSilence(t, first.asksToWrite("src/a.go"))
}

func TestTheActivityIsPutBackAfterGeminiCompresses(t *testing.T) {
	t.Parallel()
	c := withSources(t).newChat("first")
	a := c.begins(srcScopedActivity)
	prompt := func() string { return c.fire("prompt", args{"hook_event_name": "BeforeAgent"}).toAgent }
	wantSilence(t, prompt())
	c.fire("compact", args{"hook_event_name": "PreCompress", "trigger": "manual"})
	wantText(t, prompt(), a.view.Session, "Edit.")
	wantSilence(t, prompt())
}

func TestEachDenialIsOnTheRecord(t *testing.T) {
	t.Parallel()
	c := withSources(t).newChat("first")
	a := c.begins(srcScopedActivity)
	wantText(t, c.asksToWrite("source.txt"), "outside the edit scope")
	wantText(t, c.asks("Bash", args{"command": "lockstep waive latest"}), "the person's to run")
	rows := c.record(a.view.Session, trace.HookDenied)
	if len(rows) != 2 || trace.DenialOf(rows[0].Attrs).Tool != "Write" || !strings.Contains(trace.DenialOf(rows[1].Attrs).Reason, "lockstep waive") {
		t.Fatalf("the denials are %+v", rows)
	}
	a.complete(nil).wantCompleteTrace()
	c.exportLatest()
	c.run("replay", "-history", recordFile)
	wantText(t, c.read(c.sessionFile(a.view.Session, "planning", "trace.md")), "denied the tool Write")

	wantText(t, c.asks("Bash", args{"command": "lockstep close latest"}), "the person's to run")
	wantText(t, c.read(filepath.Join(c.home, "calls.jsonl")), "DENIED", "lockstep close")
}

// BenchmarkPreToolInALargeSession times "hook pre-tool" against "version", in turns, in a session of 20,000 calls and a
// workspace of 50,000 files.
func BenchmarkPreToolInALargeSession(b *testing.B) {
	const files, calls, rounds = 50_000, 20_000, 100
	r := withSources(b)
	r.moveHomeToDisk()
	for i := range files {
		path := r.path(fmt.Sprintf("lib/%d/%d.go", i/100, i))
		r.check(os.MkdirAll(filepath.Dir(path), 0o755))
		r.check(os.WriteFile(path, []byte("package lib\n"), 0o644))
	}
	r.trustCommands(countedCommand("test", "true")).commit()
	c := r.newChat("first")
	a := c.begins(srcScopedActivity)
	a.send = a.client.Call
	for range calls {
		a.call("get_workflow", nil)
	}
	timed := func(want string, run func() string) time.Duration {
		began := time.Now()
		if got := run(); (got == "") != (want == "") || !strings.Contains(got, want) {
			b.Fatalf("got %q, want %q", got, want)
		}
		return time.Since(began)
	}
	first := timed("", func() string { return c.asksToWrite("src/a.go") })
	var version, allow, allowShell, deny []time.Duration
	for range rounds {
		version = append(version, timed("lockstep", func() string { return r.run("version") }))
		allow = append(allow, timed("", func() string { return c.asksToWrite("src/a.go") }))
		allowShell = append(allowShell, timed("", func() string { return c.asks("Bash", args{"command": "go test ./... > run.log"}) }))
		deny = append(deny, timed("outside the edit scope", func() string { return c.asksToWrite("lib/7/700.go") }))
		a.call("get_workflow", nil) // The record grows between hooks, as in real use.
	}
	if recorded := len(r.record(a.view.Session, trace.HookDenied)); recorded != rounds {
		b.Fatalf("%d of %d denials are on the record", recorded, rounds)
	}
	ratio := func(times []time.Duration) float64 { return float64(median(times)) / float64(median(version)) }
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(median(version).Microseconds()), "µs/version")
	b.ReportMetric(float64(first.Milliseconds()), "ms/first-of-chat")
	reportAgainstLimit(b, "allow×version", ratio(allow), 2)
	reportAgainstLimit(b, "allow-shell×version", ratio(allowShell), 2)
	reportAgainstLimit(b, "deny×version", ratio(deny), 10)
}
