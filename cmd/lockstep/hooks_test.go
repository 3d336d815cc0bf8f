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
	name                       string
	common                     func(dir string) args
	stop, preTool, start       string
	editTool, pathKey, shell   string
	sendsBack, denies, informs string // the answer, with TEXT for the text
}

func hookClients() []hookClient {
	const (
		blocks  = `{"decision":"block","reason":TEXT}`
		denies  = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":TEXT}}`
		informs = `{"hookSpecificOutput":{"hookEventName":"SessionStart","additionalContext":TEXT}}`
		instant = "2026-03-01T09:00:00.000Z"
	)
	return []hookClient{
		{"claude-code", func(dir string) args { return args{"session_id": "c1", "cwd": dir, "permission_mode": "default"} },
			"Stop", "PreToolUse", "SessionStart", "Write", "file_path", "Bash", blocks, denies, informs},
		{"codex", func(dir string) args {
			return args{"session_id": "c1", "cwd": dir, "permission_mode": "default", "turn_id": "t1", "transcript_path": nil}
		}, "Stop", "PreToolUse", "SessionStart", "apply_patch", "command", "Bash", blocks, denies, informs},
		{"vscode", func(dir string) args { return args{"session_id": "c1", "cwd": dir, "timestamp": instant} },
			"Stop", "PreToolUse", "SessionStart", "create_file", "filePath", "run_in_terminal",
			`{"decision":"block","reason":TEXT,"hookSpecificOutput":{"hookEventName":"Stop","decision":"block","reason":TEXT}}`,
			strings.TrimSuffix(denies, "}") + `,"permissionDecision":"deny","permissionDecisionReason":TEXT}`,
			strings.TrimSuffix(informs, "}") + `,"additionalContext":TEXT}`},
		{"cursor", func(dir string) args {
			return args{"conversation_id": "c1", "cursor_version": "2.4.0", "workspace_roots": []string{dir}, "status": "completed"}
		}, "stop", "preToolUse", "sessionStart", "Write", "file_path", "Shell",
			`{"followup_message":TEXT}`, `{"permission":"deny","agent_message":TEXT,"user_message":TEXT}`, `{"additional_context":TEXT}`},
		{"gemini", func(dir string) args {
			return args{"session_id": "c1", "cwd": dir, "timestamp": instant, "transcript_path": "/home/dev/.gemini/tmp/shop/chats/c1.json"}
		}, "AfterAgent", "BeforeTool", "SessionStart", "write_file", "file_path", "run_shell_command",
			`{"decision":"deny","reason":TEXT}`, `{"decision":"deny","reason":TEXT}`, informs},
	}
}

// hooked is a client that works in a repository. Each of its methods returns the text that the agent is given, or "".
// silence is what a hook prints for no decision. Cursor may block a tool whose hook prints no JSON.
var silence = map[string]string{"pre-tool": "{}\n"}

type hooked struct {
	repository
	hookClient
	// through runs an event's hook, where that is not to be "lockstep hook".
	through func(event, payload string) ran
}

func (h hooked) fire(event, clientEvent, form string, more args) string {
	h.t.Helper()
	more["hook_event_name"] = clientEvent
	for key, value := range h.common(h.dir) {
		if _, given := more[key]; !given {
			more[key] = value
		}
	}
	var got ran
	if payload := string(must(json.Marshal(more))); h.through != nil {
		got = h.through(clientEvent, payload)
	} else {
		got = h.feed(payload, "hook", event)
	}
	if got.code != 0 || got.stderr != "" {
		h.t.Fatalf("the %s hook gave %+v", event, got)
	}
	if got.stdout == silence[event] {
		return ""
	}
	var text json.RawMessage
	before, _, _ := strings.Cut(form, "TEXT")
	if json.NewDecoder(strings.NewReader(strings.TrimPrefix(got.stdout, before))).Decode(&text) != nil || got.stdout != strings.ReplaceAll(form, "TEXT", string(text))+"\n" {
		h.t.Fatalf("%s cannot read %s", h.name, got.stdout)
	}
	return decode[string](h.t, text)
}

func (h hooked) stops() string { return h.fire("stop", h.stop, h.sendsBack, args{}) }

func (h hooked) compacts() string {
	return h.fire("session-start", h.start, h.informs, args{"source": "compact"})
}

func (h hooked) uses(tool string, input args) string {
	return h.fire("pre-tool", h.preTool, h.denies, args{"tool_name": tool, "tool_input": input})
}

func (h hooked) runs(line string) string { return h.uses(h.hookClient.shell, args{"command": line}) }

func (h hooked) edits(path string) string {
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

func withEachHookClient(t *testing.T, test func(*testing.T, hooked)) {
	t.Parallel()
	for _, client := range hookClients() {
		t.Run(client.name, func(t *testing.T) {
			r := withSources(t).trusting(counted("test", "true"))
			r.env = append(r.env, "CLAUDE_PROJECT_DIR=")
			test(t, hooked{repository: r, hookClient: client})
		})
	}
}

func TestAnAgentThatStopsIsSentBackAFewTimes(t *testing.T) {
	withEachHookClient(t, func(t *testing.T, h hooked) {
		a := h.begin(inSrc, asking(""), afterwards)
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
	withEachHookClient(t, func(t *testing.T, h hooked) {
		a := h.begin(inSrc, asking(""))
		wantSilence(t, h.edits("src/new.go"), h.edits("run.log"), h.edits(a.view.NotesFolder+"/plan.md"), h.edits(h.side+"/scratch"),
			h.runs("go test ./... > run.log"), h.runs("lockstep status latest"), h.runs(`git commit -m "lockstep trust"`))
		wantText(t, h.edits("source.txt"), "source.txt", "outside the edit scope")
		wantText(t, h.edits("src/a_test.go"), "outside the edit scope")
		wantText(t, h.runs("cd src && sed -i s/b/c/ a_test.go"), "outside the edit scope")
		wantText(t, h.edits(configFile), "only the person edits it")
		wantText(t, h.runs("rm -r .lockstep"), "only the person edits it")
		wantText(t, h.edits(h.stored(a.view.Session, "session.json")), "home")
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
	h := hooked{repository: withSources(t).trusting(counted("test", "true")), hookClient: hookClients()[0]}
	a := h.begin(inSrc)
	restore := fmt.Sprintf("cp %q %s", h.write(h.side+"/config", h.read(configFile)), configFile)
	for _, damage := range []string{"echo 'commands: {}' > ", "echo '[' > ", "rm "} {
		wantText(t, h.runs(restore), "only the person edits it")
		h.repository.shell(damage + configFile)
		a.turnedDown("UNTRUSTED", "put it back")
		wantText(t, h.edits(configFile), "put it back with a shell command")
		wantText(t, h.runs("rm -r .lockstep"), "only the person edits it")
		wantSilence(t, h.runs(restore))
		h.repository.shell(restore)
	}
	a.complete(nil)
}

func TestTheActivityIsPutBackInContext(t *testing.T) {
	withEachHookClient(t, func(t *testing.T, h hooked) {
		a := h.begin(inSrc, afterwards).complete(nil)
		a.stop()
		wantText(t, h.compacts(), a.view.Session, "Say what you did.", "get_activity")
		h.serve().resume(a).complete(nil).wantWholeTrace()
	})
}

// The payloads in the clients' own documentation, moved to a workspace where nothing may be edited.
func TestEachDocumentedPayloadGetsItsAnswer(t *testing.T) {
	withEachHookClient(t, func(t *testing.T, h hooked) {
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
			want := map[string]string{"stop": h.sendsBack, "session-start": h.informs, "pre-tool": h.denies}[c.Event]
			if c.Request.Interrupted || c.Event == "pre-tool" && len(c.Request.Writes) == 0 {
				want = ""
			}
			got := h.feed(string(c.Payload), "hook", c.Event)
			if start, _, _ := strings.Cut(want, "TEXT"); got.code != 0 || !strings.HasPrefix(got.stdout, start) || want == "" && got.stdout != silence[c.Event] {
				t.Errorf("%s got %+v, want %s", c.Payload, got, want)
			}
		}
	})
}

func TestAHookWithNothingToGoOnIsSilent(t *testing.T) {
	t.Parallel()
	h := hooked{repository: withSources(t), hookClient: hookClients()[0]}
	all := func() []string {
		return []string{h.stops(), h.compacts(), h.edits("source.txt"), h.runs("lockstep repair latest")}
	}
	wantSilence(t, all()...)
	if _, err := os.Stat(h.home); err == nil {
		t.Error("a hook made a home")
	}

	a := h.begin(inSrc)
	for _, garbage := range []string{"", "not json", "[1]", `{"cwd":`, "\xff\xfe\x00"} {
		for _, arguments := range [][]string{{"stop"}, {"pre-tool"}, {"unheard-of"}, {}, {"stop", "--unheard-of"}} {
			if got := h.feed(garbage, append([]string{"hook"}, arguments...)...); got.code != 0 || got.stdout != silence[strings.Join(arguments, " ")] {
				t.Errorf("hook %s on %q gave %+v", arguments, garbage, got)
			}
		}
	}

	elsewhere := h
	elsewhere.common = func(string) args { return args{"cwd": h.side} }
	wantSilence(t, elsewhere.stops(), elsewhere.compacts(), elsewhere.runs("lockstep trust"))

	h.edit(h.stored(a.view.Session, "history.jsonl"), "edit", "idle")
	wantSilence(t, all()...)
}

func TestAHookGivesUpOnASessionThatStaysLocked(t *testing.T) {
	t.Parallel()
	h := hooked{repository: outsideGit(t), hookClient: hookClients()[0]}
	index := h.begin(afterwards).view.Session
	lock := must(os.Open(filepath.Join(h.home, "locks", index)))
	defer lock.Close()
	h.check(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	got := h.feed(string(must(json.Marshal(h.common(h.dir)))), "hook", "stop")
	h.wantExit(0, got, "lets the agent go on")
	wantSilence(t, got.stdout)
}

// BenchmarkIdleHook times "hook", in a workspace with no open session, against "version", in turns.
func BenchmarkIdleHook(b *testing.B) {
	for _, openElsewhere := range []int{0, 10} {
		b.Run(fmt.Sprint("open-elsewhere=", openElsewhere), func(b *testing.B) {
			r := outsideGit(b)
			a := r.begin(afterwards).complete(nil)
			for range openElsewhere {
				a.ok("start_session", args{"workflow_id": "work", "workspace": r.side})
			}
			a.stop()
			payload := string(must(json.Marshal(args{"cwd": r.dir, "hook_event_name": "PreToolUse", "tool_name": "Write", "tool_input": args{"file_path": r.path("a.go")}})))
			timed := func(arguments ...string) time.Duration {
				began := time.Now()
				if got := r.feed(payload, arguments...); got.code != 0 || got.stderr != "" {
					b.Fatalf("%s gave %+v", arguments, got)
				}
				return time.Since(began)
			}
			var hook, version []time.Duration
			for range 200 {
				hook, version = append(hook, timed("hook", "pre-tool")), append(version, timed("version"))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(middleOf(hook).Microseconds()), "µs/hook")
			b.ReportMetric(float64(middleOf(version).Microseconds()), "µs/version")
			against(b, "×version", float64(middleOf(hook))/float64(middleOf(version)), 1.5)
		})
	}
}
