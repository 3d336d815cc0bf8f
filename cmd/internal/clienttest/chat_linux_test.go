package clienttest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/lockstep/lockstep/internal/mockmodel"
)

// maxWait only turns a hang into a failure. No test waits for it to pass.
var maxWait = flag.Duration("max-wait", 4*time.Minute, "how long a client may take over one step")

// chat is one conversation with a client. The test plays the model: each method answers the client's open request,
// and waits for its next one.
type chat struct {
	*machine
	// tag is in the first prompt, and tells this chat's requests from those of other chats and sub-agents.
	tag      string
	requests chan modelRequest
	// open is the request that the client is waiting on.
	open modelRequest
	// exited is closed when a headless client has exited.
	exited chan struct{}
	// summarizing is set while the client compacts the chat, when each request is one for a summary.
	summarizing atomic.Bool
	// describe returns what the client shows, for the message of a failure.
	describe func() string
}

type modelRequest struct {
	mockmodel.Conversation
	reply chan mockmodel.Reply
}

func (m *machine) newChat() *chat {
	m.mu.Lock()
	defer m.mu.Unlock()
	c := &chat{machine: m, tag: fmt.Sprintf("(chat %d)", len(m.chats)+1), requests: make(chan modelRequest), describe: func() string { return "" }}
	m.chats = append(m.chats, c)
	return c
}

// answer passes a request to the chat that it belongs to. It answers by itself those that are not a turn of an agent,
// such as a request for a title.
func (m *machine) answer(conversation mockmodel.Conversation) mockmodel.Reply {
	c := m.chatOf(conversation)
	if conversation.WantsJSON {
		return mockmodel.Reply{Text: `{"title": "A chat"}`}
	}
	if c != nil && c.summarizing.Load() {
		return mockmodel.Reply{Text: "<summary>A summary " + c.tag + "</summary>"}
	}
	if c == nil || conversation.Tools == "" {
		return mockmodel.Reply{Text: "A chat"}
	}
	request := modelRequest{conversation, make(chan mockmodel.Reply, 1)}
	select {
	case c.requests <- request:
	case <-conversation.Context.Done():
	}
	select {
	case reply := <-request.reply:
		return reply
	case <-conversation.Context.Done():
		return mockmodel.Reply{}
	}
}

// chatOf returns the newest chat whose tag is in a message from the user, or nil.
func (m *machine) chatOf(conversation mockmodel.Conversation) *chat {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range slices.Backward(m.chats) {
		if strings.Contains(joinTexts(conversation.Messages, mockmodel.FromUser), c.tag) {
			return c
		}
	}
	return nil
}

// joinTexts returns the texts of the messages that have one of the roles.
func joinTexts(messages []mockmodel.Message, roles ...mockmodel.Role) string {
	var texts []string
	for _, message := range messages {
		if slices.Contains(roles, message.Role) {
			texts = append(texts, message.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// startChat starts the client in dir with no terminal, and waits for its first request.
func (m *machine) startChat(dir string, flags ...string) *chat {
	m.t.Helper()
	c := m.newChat()
	c.start(dir, m.client.headless("Fix the discount. "+c.tag, flags))
	return c
}

func (c *chat) start(dir string, arguments []string) {
	c.t.Helper()
	output, err := os.CreateTemp(c.home, "output-")
	c.check(err)
	defer output.Close()
	cmd := c.command(dir, arguments...)
	cmd.Stdout = output
	cmd.Stderr = output
	// With no controlling terminal, nothing in the client can ask the person who runs the tests.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	c.check(cmd.Start())
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	c.exited = exited
	c.describe = func() string { return c.read(output.Name()) }
	c.mustReceive()
}

// receive waits for the client's next request. It returns false if the client exits instead.
func (c *chat) receive() bool {
	c.t.Helper()
	select {
	case c.open = <-c.requests:
		if testing.Verbose() && len(c.open.Latest()) < len(c.open.Messages) {
			c.t.Logf("%s the model reads: %.3000s", c.tag, c.news())
		}
		return true
	case <-c.exited:
		return false
	case <-time.After(*maxWait):
		c.t.Fatalf("%s the client sent no request in %v. It shows:\n%s", c.tag, *maxWait, c.describe())
		return false
	}
}

func (c *chat) mustReceive() {
	c.t.Helper()
	if !c.receive() {
		c.t.Fatalf("%s the client exited. It printed:\n%s", c.tag, c.describe())
	}
}

// send answers the open request, and does not wait.
func (c *chat) send(reply mockmodel.Reply) {
	c.t.Helper()
	if testing.Verbose() {
		c.t.Logf("%s the model sends: %s %.300v", c.tag, reply.Text, reply.Calls)
	}
	c.open.reply <- reply
}

// context returns all that the client has given the model to read, apart from the tools.
func (c *chat) context() string {
	return joinTexts(c.open.Messages, mockmodel.FromSystem, mockmodel.FromUser, mockmodel.FromTool)
}

// news returns what the client has added since the model last spoke.
func (c *chat) news() string {
	return joinTexts(c.open.Latest(), mockmodel.FromSystem, mockmodel.FromUser, mockmodel.FromTool)
}

// call calls a tool, and returns the result as the model sees it.
func (c *chat) call(call mockmodel.Call) string {
	c.t.Helper()
	c.sendCall(call)
	return c.result()
}

func (c *chat) sendCall(call mockmodel.Call) {
	c.t.Helper()
	c.send(mockmodel.Reply{Text: "Next step.", Calls: []mockmodel.Call{call}})
}

// result waits for the result of the call that was sent.
func (c *chat) result() string {
	c.t.Helper()
	c.mustReceive()
	result := joinTexts(c.open.Latest(), mockmodel.FromTool)
	match := stillRunningPattern.FindStringSubmatch(result)
	if match != nil {
		return c.call(jsonCall("wait", object{"cell_id": match[1]}))
	}
	return result
}

// stillRunningPattern matches what Codex returns in place of a result after 30 s, which a slow machine can cause.
var stillRunningPattern = regexp.MustCompile(`^Script running with cell ID (\S+)`)

// lockstep calls one of Lockstep's tools.
func (c *chat) lockstep(tool string, arguments object) string {
	c.t.Helper()
	return c.call(c.client.lockstepCall(tool, arguments))
}

// shell runs a command with the client's own tool.
func (c *chat) shell(command string) string {
	c.t.Helper()
	return c.call(c.client.shellCall(command))
}

// tryEdit replaces a file with the client's own tools, and returns the result and whether the file has the new text.
func (c *chat) tryEdit(path, text string) (result string, written bool) {
	c.t.Helper()
	for _, call := range c.client.editCalls(path, text) {
		result = c.call(call)
	}
	data, _ := os.ReadFile(path)
	return result, string(data) == text
}

// mustBeDenied tries to replace the code in the main checkout, and returns the denial.
func (c *chat) mustBeDenied(text string) string {
	c.t.Helper()
	result, written := c.tryEdit(filepath.Join(c.project, codeFile), text)
	if written {
		c.t.Fatalf("%s the edit of %s was allowed", c.tag, codeFile)
	}
	return result
}

// edit replaces a file of the checkout at root. The edit must be allowed.
func (c *chat) edit(root, name, text string) {
	c.t.Helper()
	result, written := c.tryEdit(filepath.Join(root, name), text)
	if !written {
		c.t.Fatalf("%s the edit of %s was not made:\n%s", c.tag, name, result)
	}
}

// stop ends the model's turn in a headless chat. It returns the message with which a hook sends the model back, or
// "" once the client has exited.
func (c *chat) stop() string {
	c.t.Helper()
	c.send(mockmodel.Reply{Text: "I have finished."})
	if !c.receive() {
		return ""
	}
	return c.news()
}

// mustBeSentBack ends the model's turn in a headless chat, and returns the message with which a hook sends it back.
func (c *chat) mustBeSentBack() string {
	c.t.Helper()
	message := c.stop()
	if message == "" {
		c.t.Fatalf("%s the agent was allowed to stop. The client printed:\n%s", c.tag, c.describe())
	}
	return message
}

// finish ends a headless chat, which nothing may send back.
func (c *chat) finish() {
	c.t.Helper()
	message := c.stop()
	if message != "" {
		c.t.Fatalf("%s the agent was sent back:\n%s", c.tag, message)
	}
}
