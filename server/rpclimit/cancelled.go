package rpclimit

import (
	"bytes"
	"encoding/json"
	"io"
	"sync"
)

const (
	cancelMethod = "notifications/cancelled"
	// maxCancelled limits the stored ids, since that of a cancellation which came after its reply is never removed.
	maxCancelled = 1000
)

// Stdio wraps a server's input and output. It limits each line of the input, and drops the reply to a request that the
// client has cancelled: MCP forbids that reply, but mcp-go sends it. Each write must be one message.
func Stdio(in io.Reader, out io.Writer) (io.Reader, io.Writer) {
	c := &cancellations{out: out, ids: map[string]bool{}}
	return newLineReader(in, c.observeRequest), c
}

// cancellations tracks the ids of cancelled requests, and is the writer that drops their replies. While there are no such
// ids, it parses no message.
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

// observeRequest updates the cancelled ids from a line that the client sent.
func (c *cancellations) observeRequest(line []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.ids) == 0 && !bytes.Contains(line, []byte("cancelled")) {
		return
	}
	var message envelope
	_ = json.Unmarshal(line, &message) // mcp-go replies to a line that does not parse.
	if message.ID != nil && message.Method != "" {
		delete(c.ids, string(message.ID)) // The client may reuse an id.
	} else if message.Method == cancelMethod && message.Params.RequestID != nil {
		if len(c.ids) == maxCancelled {
			clear(c.ids)
		}
		c.ids[string(message.Params.RequestID)] = true
	}
}

func (c *cancellations) Write(line []byte) (int, error) {
	isCancelled := c.takeCancelled(line)
	if isCancelled {
		return len(line), nil
	}
	return c.out.Write(line)
}

// takeCancelled reports whether a line is the reply to a cancelled request, and if so forgets that request.
func (c *cancellations) takeCancelled(line []byte) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	var message envelope
	if len(c.ids) == 0 || json.Unmarshal(line, &message) != nil || message.Method != "" || !c.ids[string(message.ID)] {
		return false
	}
	delete(c.ids, string(message.ID))
	return true
}
