package tools

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/lockstep/lockstep/session/discovery"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

const goalArgument = "goal"

// servePrompts offers each workflow as a prompt. The catalog is read whenever a client asks, so new files need no restart.
func servePrompts(s *server.MCPServer, hooks *server.Hooks, overviews func(context.Context) []discovery.Overview) {
	var mu sync.Mutex
	var served []discovery.Overview
	refresh := func(ctx context.Context) {
		mu.Lock()
		defer mu.Unlock()
		current := overviews(ctx)
		if reflect.DeepEqual(current, served) {
			return
		}
		prompts := make([]server.ServerPrompt, len(current))
		for i, workflow := range current {
			prompts[i] = promptOf(workflow)
		}
		served = current
		s.SetPrompts(prompts...)
	}
	hooks.AddBeforeListPrompts(func(ctx context.Context, _ any, _ *mcp.ListPromptsRequest) { refresh(ctx) })
	hooks.AddBeforeGetPrompt(func(ctx context.Context, _ any, _ *mcp.GetPromptRequest) { refresh(ctx) })
}

func promptOf(workflow discovery.Overview) server.ServerPrompt {
	prompt := mcp.Prompt{Name: workflow.ID, Title: workflow.Title, Description: cmp.Or(workflow.Description, workflow.Title)}
	for _, input := range workflow.Inputs {
		prompt.Arguments = append(prompt.Arguments, mcp.PromptArgument{Name: input.Name, Description: input.Description, Required: input.Required})
	}
	if len(prompt.Arguments) == 0 {
		prompt.Arguments = []mcp.PromptArgument{{Name: goalArgument, Description: "What to do."}}
	}
	return server.ServerPrompt{Prompt: prompt, Handler: func(ctx context.Context, request mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		text := mcp.NewTextContent(promptText(workflow, request.Params.Arguments))
		if splitsArguments(ctx) && len(request.Params.Arguments) > 0 {
			text.Text = promptTextFromCommandLine(workflow)
		}
		return mcp.NewGetPromptResult(prompt.Description, []mcp.PromptMessage{mcp.NewPromptMessage(mcp.RoleUser, text)}), nil
	}}
}

// splitsArguments reports whether the client gives each argument of a prompt one word of what the person typed, and
// drops the rest. Claude Code does, though its model sees the whole line.
func splitsArguments(ctx context.Context) bool {
	const name = "claude-code"
	if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.ClientInfo != nil {
		return info.ClientInfo.Name == name
	}
	client, hasInfo := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo)
	return hasInfo && client.GetClientInfo().Name == name
}

// promptTextFromCommandLine is promptText for a client whose arguments cannot be used.
func promptTextFromCommandLine(workflow discovery.Overview) string {
	var names []string
	for _, input := range workflow.Inputs {
		names = append(names, "variables."+input.Name)
	}
	arguments := fmt.Sprintf("workflow_id %q, and with %s taken from all the words that I typed after the command", workflow.ID, cmp.Or(strings.Join(names, ", "), goalArgument))
	return fmt.Sprintf(promptFormat, workflow.Title, arguments, "")
}

const promptFormat = `Work through the Lockstep workflow %q. Call start_session with %s, then do as each reply's "next" says until the session ends. ` +
	"Checkpoints are mine to answer.%s"

func promptText(workflow discovery.Overview, values map[string]string) string {
	var variables engine.Attrs
	var missing string
	for _, input := range workflow.Inputs {
		// A prompt's arguments are all strings, so one for an input of another type is parsed as JSON.
		text := values[input.Name]
		if value, err := feel.FromJSON([]byte(text)); err == nil && input.Type != "string" {
			variables = variables.With(input.Name, value)
			continue
		}
		variables = variables.WithString(input.Name, text)
		if text == "" && input.Required {
			missing += fmt.Sprintf(" First ask me for the input %s, and add it to variables.", input.Name)
		}
	}
	arguments, _ := engine.Attrs{}.WithString("workflow_id", workflow.ID).WithAttrs("variables", variables).
		WithString(goalArgument, values[goalArgument]).Value().MarshalJSON()
	return fmt.Sprintf(promptFormat, workflow.Title, arguments, missing)
}
