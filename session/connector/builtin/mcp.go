package builtin

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"go.opentelemetry.io/otel/propagation"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/suggest"
	"github.com/lockstep/lockstep/session/connector"
)

const (
	mcpUnavailable = "MCP_UNAVAILABLE"
	mcpFailed      = "MCP_TOOL_FAILED"
)

type toolsInput struct {
	Server string `json:"server" jsonschema:"The server's name in the workspace's config"`
}

type toolInput struct {
	toolsInput
	Tool      string         `json:"tool" jsonschema:"One of the names that mcp:tools gives"`
	Arguments map[string]any `json:"arguments,omitempty" jsonschema:"The tool's arguments"`
}

type tool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	InputSchema any    `json:"input_schema"`
}

type toolsResult struct {
	Tools []tool `json:"tools"`
}

type toolResult struct {
	Text string          `json:"text"`
	Data json.RawMessage `json:"data,omitempty"`
	// Omitted counts the images, sounds and other parts that are not text.
	Omitted   int  `json:"omitted,omitempty"`
	Truncated bool `json:"truncated,omitempty"`
}

func (s *servers) operations() []*connector.Operation {
	return []*connector.Operation{
		readOnly(connector.New("mcp:tools", "List the tools of an MCP server that the workspace's config names. Returns tools, each with name, description and input_schema.", s.listTools)),
		connector.New("mcp:call", "Call a tool of an MCP server that the workspace's config names. Returns text, and data if the tool gives any.", s.callTool),
	}
}

func (s *servers) listTools(ctx context.Context, call connector.Call, in toolsInput) (toolsResult, error) {
	result := toolsResult{Tools: []tool{}}
	server, err := lookUpConfigured("MCP server", "mcp", in.Server, call.Config.Servers)
	if err != nil {
		return result, err
	}
	err = s.use(ctx, call, in.Server, func(c *mcpClient) error {
		listed, err := c.listTools(ctx)
		if err != nil {
			return err
		}
		for _, t := range listed {
			var declared struct{ InputSchema json.RawMessage }
			if text, err := json.Marshal(t); err == nil && json.Unmarshal(text, &declared) == nil && permits(server, t.Name) {
				result.Tools = append(result.Tools, tool{t.Name, t.Description, declared.InputSchema})
			}
		}
		return nil
	})
	return result, err
}

func permits(server config.Server, tool string) bool {
	return server.Tools == nil || slices.Contains(server.Tools, tool)
}

func (s *servers) callTool(ctx context.Context, call connector.Call, in toolInput) (result toolResult, err error) {
	server, err := lookUpConfigured("MCP server", "mcp", in.Server, call.Config.Servers)
	if err != nil {
		return result, err
	}
	if !permits(server, in.Tool) {
		return result, connector.Errorf(connector.Forbidden, "The config does not list %.80q among the tools of %s.%s", in.Tool, in.Server, suggest.Hint(in.Tool, server.Tools))
	}
	if in.Arguments == nil {
		in.Arguments = map[string]any{}
	}
	meta := map[string]any{"lockstep/idempotency-key": call.IdempotencyKey}
	parent := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, parent)
	for name, value := range parent {
		meta[name] = value
	}
	err = s.use(ctx, call, in.Server, func(c *mcpClient) error {
		reply, err := c.callTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: in.Tool, Arguments: in.Arguments,
			Meta: &mcp.Meta{AdditionalFields: meta}}})
		if err != nil {
			return err
		}
		result = toolResultOf(reply)
		if reply.IsError {
			quoted, _ := truncate(result.Text, maxQuotedBytes)
			return connector.Errorf(mcpFailed, "The tool %s of %s failed: %s", in.Tool, in.Server, quoted)
		}
		return nil
	})
	return result, err
}

func toolResultOf(reply *mcp.CallToolResult) (result toolResult) {
	var texts []string
	for _, part := range reply.Content {
		switch part := part.(type) {
		case mcp.TextContent:
			texts = append(texts, part.Text)
		case mcp.ResourceLink:
			texts = append(texts, part.URI)
		case mcp.EmbeddedResource:
			if resource, isText := part.Resource.(mcp.TextResourceContents); isText {
				texts = append(texts, resource.Text)
			} else {
				result.Omitted++
			}
		default:
			result.Omitted++
		}
	}
	text := strings.Join(texts, "\n")
	result.Text, result.Truncated = truncate(text, maxTextBytes)
	data := reply.RawStructuredContent
	if len(data) == 0 { // older servers send their JSON as text
		data = json.RawMessage(text)
	}
	if len(data) > maxJSONBytes {
		result.Truncated = true
	} else if isJSON("", data) {
		result.Data = data
	}
	return result
}
