// Package wire is a minimal MCP client that talks to a server over a pair of streams. The demo and the doctor use
// it, and so do the tests and benchmarks that need to see the exact bytes. Start at Client. It is not safe for
// concurrent use, and never starts a server itself.
package wire

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
)

// Args are a call's arguments.
type Args = map[string]any

// Client makes one request at a time.
type Client struct {
	// OnRequest answers a request from the server. An error is sent back as a JSON-RPC error.
	OnRequest func(method string, params json.RawMessage) (any, error)
	// OnNotification is called for each notification.
	OnNotification func(method string, params json.RawMessage)

	out    io.Writer
	in     *bufio.Reader
	lastID int
}

// New returns a client. Call Initialize before any other request.
func New(toServer io.Writer, fromServer io.Reader) *Client {
	return &Client{out: toServer, in: bufio.NewReaderSize(fromServer, 64<<10)}
}

// Initialize performs the MCP handshake, and returns the server's initialize result.
func (c *Client) Initialize(capabilities Args) (json.RawMessage, error) {
	if capabilities == nil {
		capabilities = Args{}
	}
	result, err := c.Request("initialize", Args{"protocolVersion": "2025-06-18", "capabilities": capabilities,
		"clientInfo": Args{"name": "lockstep-script", "version": "1"}})
	if err != nil {
		return nil, err
	}
	return result, c.send(Args{"method": "notifications/initialized"})
}

func (c *Client) send(message Args) error {
	message["jsonrpc"] = "2.0"
	return json.NewEncoder(c.out).Encode(message)
}

// Encode returns the next request as a line of JSON, without sending it.
func (c *Client) Encode(method string, params any) ([]byte, error) {
	c.lastID++
	line, err := json.Marshal(Args{"jsonrpc": "2.0", "id": c.lastID, "method": method, "params": params})
	return append(line, '\n'), err
}

// Exchange writes a line, and reads one.
func (c *Client) Exchange(line []byte) ([]byte, error) {
	if _, err := c.out.Write(line); err != nil {
		return nil, err
	}
	return c.in.ReadBytes('\n')
}

// Request sends a request and returns its result. While it waits, it handles the server's requests and notifications.
func (c *Client) Request(method string, params any) (json.RawMessage, error) {
	request, err := c.Encode(method, params)
	if err != nil {
		return nil, err
	}
	if _, err := c.out.Write(request); err != nil {
		return nil, err
	}
	for {
		line, err := c.in.ReadBytes('\n')
		if err != nil {
			return nil, err
		}
		var message struct {
			ID, Params, Result, Error json.RawMessage
			Method                    string
		}
		if err := json.Unmarshal(line, &message); err != nil {
			return nil, fmt.Errorf("the server wrote a line that is not JSON-RPC: %.200q", line)
		}
		switch {
		case message.Method == "" && message.Error != nil:
			return nil, fmt.Errorf("%s: %s", method, message.Error)
		case message.Method == "":
			return message.Result, nil
		case message.ID != nil:
			if err := c.answer(message.ID, message.Method, message.Params); err != nil {
				return nil, err
			}
		case c.OnNotification != nil:
			c.OnNotification(message.Method, message.Params)
		}
	}
}

func (c *Client) answer(id json.RawMessage, method string, params json.RawMessage) error {
	var result any
	err := fmt.Errorf("%s is not supported", method)
	if c.OnRequest != nil {
		result, err = c.OnRequest(method, params)
	}
	if err != nil {
		return c.send(Args{"id": id, "error": Args{"code": -32603, "message": err.Error()}})
	}
	return c.send(Args{"id": id, "result": result})
}

// Result is a tool's result.
type Result struct {
	Structured json.RawMessage `json:"structuredContent"`
	Content    []struct {
		Text string `json:"text"`
	} `json:"content"`
	IsError bool `json:"isError"`
	Meta    struct {
		Validation struct {
			Status   string          `json:"status"`
			Warnings []trace.Warning `json:"warnings"`
		} `json:"validation"`
		Token string              `json:"trace_token"`
		Error enforcement.Refusal `json:"error"`
	} `json:"_meta"`
	// View is the structured content decoded as a view. It is mostly empty if the tool returns something else.
	View view.View `json:"-"`
}

// ParseResult reads the result of a tools/call.
func ParseResult(raw []byte) (*Result, error) {
	result := new(Result)
	if err := json.Unmarshal(raw, result); err != nil || result.Structured == nil {
		return result, err
	}
	return result, json.Unmarshal(result.Structured, &result.View)
}

// Call calls a tool. A refusal is a result, not an error.
func (c *Client) Call(tool string, args any) (*Result, error) {
	raw, err := c.Request("tools/call", Args{"name": tool, "arguments": args})
	if err != nil {
		return nil, err
	}
	return ParseResult(raw)
}
