package mockmodel

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// Conversation is a request from a coding client, reduced to what the model would read.
type Conversation struct {
	// Context ends when the client disconnects.
	Context  context.Context
	Messages []Message
	// Tools is the JSON that defines the tools, or empty if there are none.
	Tools string
	// WantsJSON says that the answer must follow a schema, as when a client asks for a chat's title.
	WantsJSON bool
}

// Message is one text of a conversation.
type Message struct {
	Role Role
	Text string
}

// Role says where a message came from.
type Role string

// The roles. A tool call counts as a message from the model, whatever its text.
const (
	FromSystem Role = "system"
	FromUser   Role = "user"
	FromModel  Role = "assistant"
	FromTool   Role = "tool"
)

// Latest returns the messages after the model's last one.
func (c Conversation) Latest() []Message {
	start := len(c.Messages)
	for start > 0 && c.Messages[start-1].Role != FromModel {
		start--
	}
	return c.Messages[start:]
}

func (c *Conversation) add(role Role, text string) {
	if role == "developer" {
		role = FromSystem
	}
	if text != "" || role == FromModel || role == FromTool {
		c.Messages = append(c.Messages, Message{role, text})
	}
}

func (c *Conversation) addTools(definitions any) {
	if len(asObjects(definitions)) > 0 {
		c.Tools += encode(definitions)
	}
}

// StartForClients serves all formats until the test ends, and returns the URL. Unlike the servers of [Start], it does
// not validate requests, because real clients use far more of each API than this package knows. The script may block.
func StartForClients(t testing.TB, script func(Conversation) Reply) string {
	var replies atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		data, err := io.ReadAll(r.Body)
		format, read := formatForPath(r.URL.Path)
		if err != nil || format == nil || r.Method != http.MethodPost {
			http.NotFound(w, r)
			return
		}
		body := decodeObject(string(data))
		conversation := Conversation{Context: r.Context()}
		read(&conversation, body)
		request := Request{
			Model:  asString(body["model"]),
			Stream: body["stream"] == true || strings.HasSuffix(r.URL.Path, ":streamGenerateContent"),
			// Ids are made from this number. Clients merge messages that share an id, so it never repeats.
			ModelTurns:         int(replies.Add(1)),
			signatures:         anthropicSignatures{setup: sign(), conversation: sign()},
			encryptedReasoning: true,
		}
		write(w, format, request, script(conversation))
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func formatForPath(path string) (format, func(*Conversation, object)) {
	switch {
	case path == "/v1/messages":
		return anthropic{}, readAnthropicConversation
	case path == "/v1/chat/completions":
		return openAI{}, readOpenAIConversation
	case path == responsesPath:
		return responses{}, readResponsesConversation
	case geminiPath.MatchString(path):
		return gemini{}, readGeminiConversation
	}
	return nil, nil
}

// textOf returns the text of content that is a string, or a list of parts that have a field "text".
func textOf(content any) string {
	var texts []string
	for _, part := range asObjects(content) {
		texts = append(texts, asString(part["text"]))
	}
	return asString(content) + strings.Join(texts, "\n")
}

func readAnthropicConversation(c *Conversation, body object) {
	c.addTools(body["tools"])
	c.WantsJSON = asObject(body["output_config"])["format"] != nil
	c.add(FromSystem, textOf(body["system"]))
	for _, message := range asObjects(body["messages"]) {
		role := Role(asString(message["role"]))
		c.add(role, asString(message["content"]))
		for _, block := range asObjects(message["content"]) {
			if block["type"] == "tool_result" {
				c.add(FromTool, textOf(block["content"]))
			} else {
				c.add(role, asString(block["text"]))
			}
		}
	}
}

func readOpenAIConversation(c *Conversation, body object) {
	c.addTools(body["tools"])
	c.WantsJSON = body["response_format"] != nil
	for _, message := range asObjects(body["messages"]) {
		c.add(Role(asString(message["role"])), textOf(message["content"]))
	}
}

func readResponsesConversation(c *Conversation, body object) {
	c.addTools(body["tools"])
	c.WantsJSON = asObject(body["text"])["format"] != nil
	c.add(FromSystem, asString(body["instructions"]))
	for _, item := range asObjects(body["input"]) {
		kind := asString(item["type"])
		switch {
		case kind == "additional_tools":
			c.addTools(item["tools"])
		case kind == "agent_message": // from another agent of the same chat
			c.add(FromUser, encode(item["content"]))
		case strings.HasSuffix(kind, "_call_output"):
			c.add(FromTool, textOf(item["output"]))
		case strings.HasSuffix(kind, "_call"):
			c.add(FromModel, "")
		default:
			c.add(Role(asString(item["role"])), textOf(item["content"]))
		}
	}
}

func readGeminiConversation(c *Conversation, body object) {
	for _, tool := range asObjects(body["tools"]) {
		c.addTools(tool["functionDeclarations"])
	}
	c.WantsJSON = asObject(body["generationConfig"])["responseMimeType"] == "application/json"
	c.add(FromSystem, textOf(asObject(body["systemInstruction"])["parts"]))
	for _, content := range asObjects(body["contents"]) {
		for _, part := range asObjects(content["parts"]) {
			response := asObject(asObject(part["functionResponse"])["response"])
			switch {
			case response != nil:
				c.add(FromTool, asString(response["output"])+asString(response["error"]))
			case content["role"] == "model":
				c.add(FromModel, asString(part["text"]))
			default:
				c.add(FromUser, asString(part["text"]))
			}
		}
	}
}
