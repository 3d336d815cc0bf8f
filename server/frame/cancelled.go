package frame

import (
	"bytes"
	"encoding/json"
	"io"
	"sync"
)

const (
	cancelMethod = "notifications/cancelled"
	// mostCancelled bounds the ids kept of cancellations that came after their replies.
	mostCancelled = 1000
)

// Stdio bounds each line of the input, and holds back the reply to a request which the client has
// cancelled: MCP forbids that reply, and mcp-go sends it. Each write must be one message.
func Stdio(in io.Reader, out io.Writer) (io.Reader, io.Writer) {
	c := &cancellations{out: out, ids: map[string]bool{}}
	return newLines(in, c.note), c
}

// cancellations parses no message while there are none.
type cancellations struct {
	out io.Writer
	mu  sync.Mutex
	ids map[string]bool
}

type envelope struct {
	ID     json.RawMessage
	Method string
	Params struct{ RequestID json.RawMessage }
}

func (c *cancellations) note(line []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.ids) == 0 && !bytes.Contains(line, []byte("cancelled")) {
		return
	}
	var message envelope
	_ = json.Unmarshal(line, &message) // mcp-go answers what does not parse
	if message.ID != nil && message.Method != "" {
		delete(c.ids, string(message.ID)) // an id may be used again
	} else if message.Method == cancelMethod && message.Params.RequestID != nil {
		if len(c.ids) == mostCancelled {
			clear(c.ids)
		}
		c.ids[string(message.Params.RequestID)] = true
	}
}

func (c *cancellations) Write(line []byte) (int, error) {
	if c.withholds(line) {
		return len(line), nil
	}
	return c.out.Write(line)
}

func (c *cancellations) withholds(line []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	var message envelope
	if len(c.ids) == 0 || json.Unmarshal(line, &message) != nil || message.Method != "" || !c.ids[string(message.ID)] {
		return false
	}
	delete(c.ids, string(message.ID))
	return true
}
