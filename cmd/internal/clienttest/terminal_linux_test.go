package clienttest

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// terminal is a chat that a person has open in a terminal, which is a tmux server of its own.
type terminal struct {
	*chat
	socket string
}

// startTerminal starts the client in dir with a first prompt, and waits for its first request.
func (m *machine) startTerminal(dir string, flags ...string) *terminal {
	m.t.Helper()
	c := m.newChat()
	term := c.openTerminal(dir, m.client.interactive("Fix the discount. "+c.tag, flags))
	c.mustReceive()
	return term
}

func (c *chat) openTerminal(dir string, arguments []string) *terminal {
	c.t.Helper()
	term := &terminal{chat: c, socket: filepath.Join(c.home, fmt.Sprintf("tmux-%x", c.tag))}
	// The pane outlives its program, so that a failure can show what the program said last.
	c.run(dir, slices.Concat([]string{"tmux", "-S", term.socket, "-f", "/dev/null", "-u",
		"start-server", ";", "set", "-g", "remain-on-exit", "on", ";",
		"new-session", "-d", "-x", "120", "-y", "50", "-c", dir}, arguments)...)
	c.t.Cleanup(func() { _, _ = c.try(c.home, "tmux", "-S", term.socket, "kill-server") })
	c.describe = term.screen
	return term
}

func (term *terminal) tmux(arguments ...string) string {
	term.t.Helper()
	return term.run(term.home, append([]string{"tmux", "-S", term.socket}, arguments...)...)
}

// screen returns what the person sees, without scrolling.
func (term *terminal) screen() string {
	term.t.Helper()
	return strings.TrimSpace(term.tmux("capture-pane", "-p"))
}

// waitFor waits until the screen matches a regular expression, and returns the screen.
func (term *terminal) waitFor(expression string) string {
	term.t.Helper()
	pattern := regexp.MustCompile(expression)
	var screen string
	term.waitUntil("the screen to match "+expression, func() bool {
		screen = term.screen()
		return pattern.MatchString(screen)
	})
	return screen
}

// waitUntil polls for a condition that nothing announces.
func (c *chat) waitUntil(what string, holds func() bool) {
	c.t.Helper()
	deadline := time.Now().Add(*maxWait)
	for !holds() {
		if time.Now().After(deadline) {
			c.t.Fatalf("%s waited %v for %s. The client shows:\n%s", c.tag, *maxWait, what, c.describe())
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// press presses keys, by tmux's names for them.
func (term *terminal) press(keys ...string) {
	term.t.Helper()
	term.tmux(append([]string{"send-keys"}, keys...)...)
}

// typeText types a text, and waits until it shows.
func (term *terminal) typeText(text string) {
	term.t.Helper()
	term.tmux("send-keys", "-l", text)
	term.waitFor(regexp.QuoteMeta(text))
}
