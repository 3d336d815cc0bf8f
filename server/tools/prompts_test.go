package tools

import (
	"context"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/lockstep/lockstep/session/discovery"
)

func TestAPromptDoesNotPassOnTheOneWordThatClaudeCodeSends(t *testing.T) {
	for client, want := range map[string]string{"claude-code": "goal taken from all the words", "other": `"goal":"crash"`} {
		session := server.NewInProcessSession("s", nil)
		session.SetClientInfo(mcp.Implementation{Name: client})
		ctx := server.NewMCPServer("", "").WithContext(context.Background(), session)
		request := mcp.GetPromptRequest{Params: mcp.GetPromptParams{Arguments: map[string]string{"goal": "crash"}}}
		result, err := promptOf(discovery.Overview{ID: "bugfix"}).Handler(ctx, request)
		if err != nil {
			t.Fatal(err)
		}
		text := result.Messages[0].Content.(mcp.TextContent).Text
		if !strings.Contains(text, want) || strings.Contains(text, "crash") != (client == "other") {
			t.Errorf("%s is sent %s", client, text)
		}
	}
}
