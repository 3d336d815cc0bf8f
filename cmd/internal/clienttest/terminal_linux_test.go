package clienttest

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/mockmodel"
)

// terminal is a chat that a person has open in a terminal, which is a tmux server of its own.
type terminal struct {
	*chat
	socket string
}

// startTerminal starts the client in dir with a first prompt, and waits for its first request.
func (m *machine) startTerminal(dir string) *terminal {
	m.t.Helper()
	c := m.newChat()
	term := c.openTerminal(dir, m.client.interactive("Fix the discount. "+c.tag))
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
	c.describe = term.screen
	return term
}

func (term *terminal) tmux(arguments ...string) string {
	term.t.Helper()
	return term.run(term.home, append([]string{"tmux", "-S", term.socket}, arguments...)...)
}

func (term *terminal) close() {
	term.t.Helper()
	term.tmux("kill-server")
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

func (term *terminal) waitUntilGone(expression string) {
	term.t.Helper()
	pattern := regexp.MustCompile(expression)
	term.waitUntil("the screen to stop matching "+expression, func() bool { return !pattern.MatchString(term.screen()) })
}

// waitUntil polls for a condition that nothing announces.
func (c *chat) waitUntil(what string, holds func() bool) {
	c.t.Helper()
	deadline := time.Now().Add(*maxWait)
	for !holds() {
		if time.Now().After(deadline) {
			c.t.Fatalf("%s waited %v for %s. The client shows:\n%s", c.tag, *maxWait, what, c.describe())
		}
		time.Sleep(200 * time.Millisecond)
	}
}

// press presses keys, by tmux's names for them.
func (term *terminal) press(keys ...string) {
	term.t.Helper()
	term.tmux(append([]string{"send-keys"}, keys...)...)
}

// moveSelection presses a key, and waits for the cursor to move, so that a slow client cannot make a test overshoot.
func (term *terminal) moveSelection(key string) {
	term.t.Helper()
	before := term.selectedItem()
	term.press(key)
	term.waitUntil("the selection to move", func() bool { return !slices.Contains([]string{before, ""}, term.selectedItem()) })
}

// moveTo moves down a menu to the item with that label.
func (term *terminal) moveTo(label string) {
	term.t.Helper()
	term.waitFor(regexp.QuoteMeta(label))
	selected := regexp.MustCompile(cursorExpression + ".*" + regexp.QuoteMeta(label))
	for !selected.MatchString(term.screen()) {
		term.moveSelection("Down")
	}
}

func (term *terminal) choose(label string) {
	term.t.Helper()
	term.moveTo(label)
	term.press("Enter")
}

const cursorExpression = `(?m)^[ │]*[❯›] `

var selectedItemPattern = regexp.MustCompile(cursorExpression + ".*$")

// selectedItem returns the last line of the screen that starts with a client's cursor.
func (term *terminal) selectedItem() string {
	term.t.Helper()
	items := selectedItemPattern.FindAllString(term.screen(), -1)
	if len(items) == 0 {
		return ""
	}
	return items[len(items)-1]
}

// typeText types a text, and waits until it shows.
func (term *terminal) typeText(text string) {
	term.t.Helper()
	term.tmux("send-keys", "-l", text)
	term.waitFor(regexp.QuoteMeta(text))
}

// endTurn ends the model's turn.
func (term *terminal) endTurn() {
	term.t.Helper()
	const text = "I have finished for now."
	// Gemini compresses a chat only if it is said to be long.
	term.send(mockmodel.Reply{Text: text, InputTokens: 20000})
	term.waitFor(text)
	term.waitUntilGone(`esc (to )?(interrupt|cancel)`)
	// While a hook runs, only Codex's title says that the turn goes on.
	term.waitUntil("the title's spinner to stop", func() bool {
		return !strings.ContainsAny(term.tmux("display-message", "-p", "#{pane_title}"), "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	})
}

// enter types a line at the client's prompt, and submits it.
func (term *terminal) enter(line string) {
	term.t.Helper()
	term.typeText(line)
	// Codex and Gemini take an Enter that closely follows other keys for part of a paste. The client has already shown
	// those keys, so a slow machine only lengthens this gap.
	time.Sleep(300 * time.Millisecond)
	term.press("Enter")
}

// ask submits a prompt, and waits for the client's request.
func (term *terminal) ask(prompt string) {
	term.t.Helper()
	term.enter(prompt)
	term.mustReceive()
}
