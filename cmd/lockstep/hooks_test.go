//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// hookClient is one client's side of the hooks: its payloads, and where it looks for the text of each answer.
type hookClient struct {
	name                                  string
	common                                func(dir string) args
	stop, preTool, start                  string // The client's names for the three events.
	editTool, pathKey, shellTool          string
	stopAnswer, denyAnswer, contextAnswer string // the answer, with TEXT for the text
}

func hookClients() []hookClient {
	const (
		blocks        = `{"decision":"block","reason":TEXT}`
		denyAnswer    = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":TEXT}}`
		contextAnswer = `{"hookSpecificOutput":{"hookEventName":"SessionStart","additionalContext":TEXT}}`
		instant       = "2026-03-01T09:00:00.000Z"
	)
	return []hookClient{
		{
			name:   "claude-code",
			common: func(dir string) args { return args{"session_id": "c1", "cwd": dir, "permission_mode": "default"} },
			stop:   "Stop", preTool: "PreToolUse", start: "SessionStart",
			editTool: "Write", pathKey: "file_path", shellTool: "Bash",
			stopAnswer: blocks, denyAnswer: denyAnswer, contextAnswer: contextAnswer,
		},
		{
			name: "codex",
			common: func(dir string) args {
				return args{"session_id": "c1", "cwd": dir, "permission_mode": "default", "turn_id": "t1", "transcript_path": nil}
			},
			stop: "Stop", preTool: "PreToolUse", start: "SessionStart",
			editTool: "apply_patch", pathKey: "command", shellTool: "Bash",
			stopAnswer: blocks, denyAnswer: denyAnswer, contextAnswer: contextAnswer,
		},
		{
			name:   "vscode",
			common: func(dir string) args { return args{"session_id": "c1", "cwd": dir, "timestamp": instant} },
			stop:   "Stop", preTool: "PreToolUse", start: "SessionStart",
			editTool: "create_file", pathKey: "filePath", shellTool: "run_in_terminal",
			stopAnswer:    `{"decision":"block","reason":TEXT,"hookSpecificOutput":{"hookEventName":"Stop","decision":"block","reason":TEXT}}`,
			denyAnswer:    strings.TrimSuffix(denyAnswer, "}") + `,"permissionDecision":"deny","permissionDecisionReason":TEXT}`,
			contextAnswer: strings.TrimSuffix(contextAnswer, "}") + `,"additionalContext":TEXT}`,
		},
		{
			name: "cursor",
			common: func(dir string) args {
				return args{"conversation_id": "c1", "cursor_version": "2.4.0", "workspace_roots": []string{dir}, "status": "completed"}
			},
			stop: "stop", preTool: "preToolUse", start: "sessionStart",
			editTool: "Write", pathKey: "file_path", shellTool: "Shell",
			stopAnswer:    `{"followup_message":TEXT}`,
			denyAnswer:    `{"permission":"deny","agent_message":TEXT,"user_message":TEXT}`,
			contextAnswer: `{"additional_context":TEXT}`,
		},
		{
			name: "gemini",
			common: func(dir string) args {
				return args{"session_id": "c1", "cwd": dir, "timestamp": instant, "transcript_path": "/home/dev/.gemini/tmp/shop/chats/c1.json"}
			},
			stop: "AfterAgent", preTool: "BeforeTool", start: "SessionStart",
			editTool: "write_file", pathKey: "file_path", shellTool: "run_shell_command",
			stopAnswer:    `{"decision":"deny","reason":TEXT}`,
			denyAnswer:    `{"decision":"deny","reason":TEXT}`,
			contextAnswer: contextAnswer,
		},
	}
}

// emptyHookOutput is what a hook prints when it has no decision, by event. Cursor may block a tool whose hook
// prints no JSON.
var emptyHookOutput = map[string]string{"pre-tool": "{}\n"}

// hookedClient is a client with hooks that works in a repository. Each of its methods fires a hook, and returns
// the text that the agent is given, or "".
type hookedClient struct {
	repository
	hookClient
	// through, if set, runs an event's hook in place of "lockstep hook".
	through func(event, payload string) commandResult
}

// fire runs a hook, checks that its answer has the given form, and returns the TEXT in it.
func (h hookedClient) fire(event, clientEvent, form string, more args) string {
	h.t.Helper()
	more["hook_event_name"] = clientEvent
	for key, value := range h.common(h.dir) {
		if _, given := more[key]; !given {
			more[key] = value
		}
	}
	var got commandResult
	if payload := string(must(json.Marshal(more))); h.through != nil {
		got = h.through(clientEvent, payload)
	} else {
		got = h.runWithInput(payload, "hook", event)
	}
	if got.code != 0 || got.stderr != "" {
		h.t.Fatalf("the %s hook gave %+v", event, got)
	}
	isForPersonOnly := event == "stop" && strings.HasPrefix(got.stdout, `{"systemMessage":`)
	if got.stdout == emptyHookOutput[event] || isForPersonOnly {
		return ""
	}
	var text json.RawMessage
	before, _, _ := strings.Cut(form, "TEXT")
	if json.NewDecoder(strings.NewReader(strings.TrimPrefix(got.stdout, before))).Decode(&text) != nil || got.stdout != strings.ReplaceAll(form, "TEXT", string(text))+"\n" {
		h.t.Fatalf("%s cannot read %s", h.name, got.stdout)
	}
	return decode[string](h.t, text)
}

func (h hookedClient) stops() string { return h.fire("stop", h.stop, h.stopAnswer, args{}) }

func (h hookedClient) compacts() string {
	return h.fire("session-start", h.start, h.contextAnswer, args{"source": "compact"})
}

func (h hookedClient) uses(tool string, input args) string {
	return h.fire("pre-tool", h.preTool, h.denyAnswer, args{"tool_name": tool, "tool_input": input})
}

func (h hookedClient) runs(line string) string { return h.uses(h.shellTool, args{"command": line}) }

func (h hookedClient) edits(path string) string {
	if h.editTool == "apply_patch" {
		return h.uses(h.editTool, args{h.pathKey: "*** Begin Patch\n*** Add File: " + path + "\n+text\n*** End Patch"})
	}
	return h.uses(h.editTool, args{h.pathKey: h.path(path), "content": "text"})
}

func wantSilence(t testing.TB, texts ...string) {
	t.Helper()
	for i, text := range texts {
		if text != "" {
			t.Errorf("hook %d of %d said: %s", i+1, len(texts), text)
		}
	}
}

func withEachHookClient(t *testing.T, test func(*testing.T, hookedClient)) {
	t.Parallel()
	for _, client := range hookClients() {
		t.Run(client.name, func(t *testing.T) {
			r := withSources(t).trustCommands(countedCommand("test", "true"))
			r.env = append(r.env, "CLAUDE_PROJECT_DIR=")
			test(t, hookedClient{repository: r, hookClient: client})
		})
	}
}

func TestAnAgentThatStopsIsSentBackAFewTimes(t *testing.T) {
	withEachHookClient(t, func(t *testing.T, h hookedClient) {
		a := h.begin(srcScopedActivity, shipCheckpoint(""), finalActivity)
		for range 3 {
			wantText(t, h.stops(), a.view.Session, "edit", "next_activity")
		}
		wantSilence(t, h.stops())

		a.complete(nil)
		wantSilence(t, h.stops())
		answer := a.present("ship")
		wantSilence(t, h.stops())
		a.ok("respond_checkpoint", answer)
		wantText(t, h.stops(), "tell")
		a.ok("yield_checkpoint", args{"message": "In French?", "options": []args{{"id": "oui"}}})
		wantSilence(t, h.stops())
		a.answer("oui").complete(nil).at("completed")
		wantSilence(t, h.stops(), h.compacts(), h.edits(configFile))
	})
}

func TestAHookDeniesWhatIsNotTheAgentsToDo(t *testing.T) {
	withEachHookClient(t, func(t *testing.T, h hookedClient) {
		a := h.begin(srcScopedActivity, shipCheckpoint(""))
		wantSilence(t, h.edits("src/new.go"), h.edits("run.log"), h.edits(a.view.NotesFolder+"/plan.md"), h.edits(h.outside+"/scratch"),
			h.runs("go test ./... > run.log"), h.runs("lockstep status latest"), h.runs(`git commit -m "lockstep trust"`))
		wantText(t, h.edits("source.txt"), "source.txt", "outside the edit scope")
		wantText(t, h.edits("src/a_test.go"), "outside the edit scope")
		wantText(t, h.runs("cd src && sed -i s/b/c/ a_test.go"), "outside the edit scope")
		wantText(t, h.edits(configFile), "only the person edits it")
		wantText(t, h.runs("rm -r .lockstep"), "only the person edits it")
		wantText(t, h.edits(h.sessionFile(a.view.Session, "session.json")), "home")
		wantText(t, h.runs(fmt.Sprintf("rm -r %q", filepath.Dir(h.home))), "home")
		for _, command := range []string{"trust --yes", "init -y", "approve latest ship", "accept latest", "repair latest", "resolve latest", "token create"} {
			wantText(t, h.runs("true && lockstep "+command), "the person's to run")
		}

		h.write("source.txt", "strayed")
		wantText(t, h.edits("source.txt"), "put it back")
		wantSilence(t, h.runs("echo one > source.txt"))
		h.write("source.txt", "one\n")
		a.complete(nil)
		wantText(t, h.edits("src/a.go"), "waits for the person's answer")
	})
}

func TestAHookLetsTheAgentPutTheConfigBack(t *testing.T) {
	t.Parallel()
	h := hookedClient{repository: withSources(t).trustCommands(countedCommand("test", "true")), hookClient: hookClients()[0]}
	a := h.begin(srcScopedActivity)
	restore := fmt.Sprintf("cp %q %s", h.write(h.outside+"/config", h.read(configFile)), configFile)
	for _, damage := range []string{"echo 'commands: {}' > ", "echo '[' > ", "rm "} {
		wantText(t, h.runs(restore), "only the person edits it")
		h.shell(damage + configFile)
		a.completionRefused("UNTRUSTED", "put it back")
		wantText(t, h.edits(configFile), "put it back with a shell command")
		wantText(t, h.runs("rm -r .lockstep"), "only the person edits it")
		wantSilence(t, h.runs(restore))
		h.shell(restore)
	}
	a.complete(nil)
}

func TestTheActivityIsPutBackInContext(t *testing.T) {
	withEachHookClient(t, func(t *testing.T, h hookedClient) {
		a := h.begin(srcScopedActivity, finalActivity).complete(nil)
		a.stop()
		wantText(t, h.compacts(), a.view.Session, "Say what you did.", "get_activity")
		h.serve().resume(a).complete(nil).wantCompleteTrace()
	})
}

// The payloads in the clients' own documentation, moved to a workspace where nothing may be edited.
func TestEachDocumentedPayloadGetsItsAnswer(t *testing.T) {
	withEachHookClient(t, func(t *testing.T, h hookedClient) {
		h.begin("{id: read, do: Read., scope: read-only}")
		text := strings.NewReplacer("file:///src/shop", "file://"+strings.ReplaceAll(h.dir, " ", "%20"), "/src/shop", h.dir, "/src/lib", h.dir+"/lib").
			Replace(h.read(filepath.Join(root, "server", "hooks", "testdata", h.name+".json")))
		for _, c := range decode[[]struct {
			Event   string
			Payload json.RawMessage
			Request struct {
				Writes      []string
				Interrupted bool
			}
		}](t, text) {
			want := map[string]string{"stop": h.stopAnswer, "session-start": h.contextAnswer, "pre-tool": h.denyAnswer}[c.Event]
			if c.Request.Interrupted || c.Event == "pre-tool" && len(c.Request.Writes) == 0 {
				want = ""
			}
			got := h.runWithInput(string(c.Payload), "hook", c.Event)
			if start, _, _ := strings.Cut(want, "TEXT"); got.code != 0 || !strings.HasPrefix(got.stdout, start) || want == "" && got.stdout != emptyHookOutput[c.Event] {
				t.Errorf("%s got %+v, want %s", c.Payload, got, want)
			}
		}
	})
}

func TestAHookWithoutAUsableSessionOrPayloadIsSilent(t *testing.T) {
	t.Parallel()
	h := hookedClient{repository: withSources(t), hookClient: hookClients()[0]}
	all := func() []string {
		return []string{h.stops(), h.compacts(), h.edits("source.txt"), h.runs("lockstep repair latest")}
	}
	wantSilence(t, all()...)
	if _, err := os.Stat(h.home); err == nil {
		t.Error("a hook made a home")
	}

	a := h.begin(srcScopedActivity)
	for _, garbage := range []string{"", "not json", "[1]", `{"cwd":`, "\xff\xfe\x00"} {
		for _, arguments := range [][]string{{"stop"}, {"pre-tool"}, {"unheard-of"}, {}, {"stop", "--unheard-of"}} {
			if got := h.runWithInput(garbage, append([]string{"hook"}, arguments...)...); got.code != 0 || got.stdout != emptyHookOutput[strings.Join(arguments, " ")] {
				t.Errorf("hook %s on %q gave %+v", arguments, garbage, got)
			}
		}
	}

	elsewhere := h
	elsewhere.common = func(string) args { return args{"cwd": h.outside} }
	wantSilence(t, elsewhere.stops(), elsewhere.compacts(), elsewhere.runs("lockstep accept latest"))

	h.edit(h.sessionFile(a.view.Session, "history.jsonl"), "edit", "idle")
	wantSilence(t, all()...)
}

func TestAHookGivesUpOnASessionThatStaysLocked(t *testing.T) {
	t.Parallel()
	h := hookedClient{repository: newFolderWithoutGit(t), hookClient: hookClients()[0]}
	index := h.begin(finalActivity).view.Session
	lock := must(os.Open(filepath.Join(h.home, "locks", index)))
	defer lock.Close()
	h.check(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	got := h.runWithInput(string(must(json.Marshal(h.common(h.dir)))), "hook", "stop")
	h.wantExit(0, got, "so the agent may continue")
	wantSilence(t, got.stdout)
}

// BenchmarkIdleHook times "hook", in a workspace with no open session, against "version", in turns.
func BenchmarkIdleHook(b *testing.B) {
	for _, openElsewhere := range []int{0, 10} {
		b.Run(fmt.Sprint("open-elsewhere=", openElsewhere), func(b *testing.B) {
			r := newFolderWithoutGit(b)
			a := r.begin(finalActivity).complete(nil)
			for range openElsewhere {
				a.ok("start_session", args{"workflow_id": "work", "workspace": r.outside})
			}
			a.stop()
			payload := string(must(json.Marshal(args{"cwd": r.dir, "hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": args{"file_path": r.path("a.go")}})))
			timed := func(arguments ...string) time.Duration {
				began := time.Now()
				if got := r.runWithInput(payload, arguments...); got.code != 0 || got.stderr != "" {
					b.Fatalf("%s gave %+v", arguments, got)
				}
				return time.Since(began)
			}
			var hook, version []time.Duration
			for range 200 {
				hook = append(hook, timed("hook", "pre-tool"))
				version = append(version, timed("version"))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(median(hook).Microseconds()), "µs/hook")
			b.ReportMetric(float64(median(version).Microseconds()), "µs/version")
			reportAgainstLimit(b, "×version", float64(median(hook))/float64(median(version)), 1.5)
		})
	}
}
