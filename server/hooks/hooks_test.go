//go:build unix

package hooks

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"
)

func TestEachClientsPayloadsAndAnswers(t *testing.T) {
	const (
		deny    = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"<\"x\">"}}`
		block   = `{"decision":"block","reason":"<\"x\">"}`
		context = `{"hookSpecificOutput":{"hookEventName":"SessionStart","additionalContext":"<\"x\">"}}`
	)
	answers := map[Client]map[Event]string{
		ClaudeCode: {PreTool: deny, Stop: block, SessionStart: context},
		OpenCode:   {PreTool: deny, Stop: block, SessionStart: context},
		Codex:      {PreTool: deny, Stop: block, SessionStart: context},
		VSCode: {PreTool: strings.TrimSuffix(deny, "}") + `,"permissionDecision":"deny","permissionDecisionReason":"<\"x\">"}`,
			Stop:         `{"decision":"block","reason":"<\"x\">","hookSpecificOutput":{"hookEventName":"Stop","decision":"block","reason":"<\"x\">"}}`,
			SessionStart: strings.TrimSuffix(context, "}") + `,"additionalContext":"<\"x\">"}`},
		Gemini: {PreTool: `{"decision":"deny","reason":"<\"x\">"}`, Stop: `{"decision":"deny","reason":"<\"x\">"}`, SessionStart: context},
		Cursor: {PreTool: `{"permission":"deny","agent_message":"<\"x\">","user_message":"<\"x\">"}`,
			Stop: `{"followup_message":"<\"x\">"}`, SessionStart: `{"additional_context":"<\"x\">"}`},
	}
	decisions := map[Event]Decision{PreTool: Deny(`<"x">`), Stop: KeepGoing(`<"x">`), SessionStart: AddContext(`<"x">`)}
	t.Setenv("CLAUDE_PROJECT_DIR", "")
	for client, answer := range answers {
		var cases []struct {
			Event   Event
			Payload json.RawMessage
			Request Request
		}
		data, err := os.ReadFile("testdata/" + string(client) + ".json")
		if err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal(data, &cases); err != nil {
			t.Fatal(err)
		}
		for _, c := range cases {
			want := c.Request
			want.Event = c.Event
			want.Client = client
			want.Conversation = "c1"
			want.Dir = "/src/shop"
			got, err := Read(c.Event, bytes.NewReader(c.Payload))
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s\n got %+v, %v\nwant %+v", c.Payload, got, err, want)
			}
			var out strings.Builder
			if err := got.Answer(&out, Decision{}); err != nil || out.Len() > 0 {
				t.Errorf("%s %s: no objection wrote %s, %v", client, c.Event, &out, err)
			}
			err = got.Answer(&out, decisions[c.Event])
			if err != nil || out.String() != answer[c.Event]+"\n" {
				t.Errorf("%s %s: got %s, %v", client, c.Event, &out, err)
			}
		}
	}
}

func TestOddPayloads(t *testing.T) {
	t.Setenv("CLAUDE_PROJECT_DIR", "/src/shop")
	t.Setenv("HOME", "/home/dev")
	open, writer := io.Pipe()                                                                                          // never closed
	go io.WriteString(writer, "\ufeff"+`{"source":{},"tool_name":"Write","tool_input":{"edits":7,"file_path":"~/x"}}`) //nolint:errcheck // Read's result shows it
	r, err := Read(PreTool, open)
	if err != nil || r.Dir != "/src/shop" || !reflect.DeepEqual(r.Writes, []string{"/home/dev/x"}) {
		t.Errorf("got %+v, %v", r, err)
	}
	for _, text := range []string{"", "{", "[]", "stop"} {
		if _, err := Read(Stop, strings.NewReader(text)); err == nil {
			t.Errorf("%q was read", text)
		}
	}
	if _, err := Read("start", strings.NewReader("{}")); err == nil || !strings.Contains(err.Error(), "session-start") {
		t.Errorf("an unknown event: %v", err)
	}
	var out strings.Builder
	if r.Answer(&out, KeepGoing("x")) == nil || r.Answer(&out, Deny("")) == nil || out.Len() > 0 {
		t.Errorf("a decision that does not fit wrote %q", &out)
	}
}
