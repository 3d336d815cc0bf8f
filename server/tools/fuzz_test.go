package tools

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/view"
)

// FuzzArguments checks that whatever a tool is sent, it returns a result or a declared refusal.
// SESSION and HANDLE stand for those of an open activity.
func FuzzArguments(f *testing.F) {
	tools := allTools()
	for i := range tools {
		f.Add(uint8(i), `{"session_index":"SESSION","activity_handle":"HANDLE","outputs":"{\"summary\":\"x\"}","step_manifest":[{"step_id":"read","output":1e9}],
			"activity_manifest":[{"activity_id":"plan","outcome":""}],"activity_id":"approve","transition_condition":"a = 1","agent_id":"b"}`)
		f.Add(uint8(i), `{"session_index":"SESSION","workflow_id":"change","variables":{"task":"t","n":[1.50,{"a":null}]},"message":"m","options":[{"id":"a","label":"A"}],
			"name":"n","reason":"r","cursor":"1","technique_id":"small-steps#a","resource_id":"../x","trace_tokens":["AQ"],"error":{"code":"E"},"checkpoint_handle":"HANDLE"}`)
	}
	service, err := session.Open(f.Context(), session.Options{MinDelay: session.NoMinDelay, Home: f.TempDir(), Workspace: f.TempDir(),
		Workflows: []string{"../../testdata/examples/change"}, MaxWait: time.Millisecond})
	if err != nil {
		f.Fatal(err)
	}
	defer service.Close()
	call := func(t *testing.T, which tool, arguments string) (*mcp.CallToolResult, view.View) {
		var request mcp.CallToolRequest
		request.Params.Name = which.name
		request.Params.RawArguments = json.RawMessage(arguments)
		result, err := which.handler(service)(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		var view view.View
		_ = json.Unmarshal(result.RawStructuredContent, &view) // not every result is a view
		return result, view
	}
	start := tools[slices.IndexFunc(tools, func(t tool) bool { return t.name == "start_session" })]
	var open view.View
	f.Fuzz(func(t *testing.T, which uint8, arguments string) {
		if open.Session == "" {
			_, open = call(t, start, `{"workflow_id":"change","variables":{"task":"t"}}`)
		}
		result, _ := call(t, tools[int(which)%len(tools)], strings.NewReplacer("SESSION", open.Session, "HANDLE", open.Activities[0].Handle).Replace(arguments))
		if !result.IsError {
			open.Session = "" // it may have moved
			return
		}
		refusal := result.Meta.AdditionalFields["error"].(*enforcement.Refusal)
		declared := slices.ContainsFunc(enforcement.Codes(), func(code enforcement.Code) bool { return code.Name == refusal.Code })
		if !declared || refusal.Code == enforcement.StorageFailed.Name || refusal.Code == enforcement.Unavailable.Name {
			t.Fatal(refusal)
		}
	})
}
