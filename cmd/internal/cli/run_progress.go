package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/narrative"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	redrawEvery = 120 * time.Millisecond
	detailSize  = 200
	clearLine   = "\r\x1b[K"
)

// progress shows a run on standard error: a line for each thing that has happened and,
// at a terminal, a last line that shows what is under way. A nil progress shows nothing.
type progress struct {
	*app
	// live reports whether the last line is shown.
	live bool
	done chan struct{}

	mu      sync.Mutex
	pending map[engine.Key]narrative.Wait // the connectors' calls and the timers that have not ended
	frame   int                           // of the spinner
}

// newProgress returns nil unless standard error is a terminal or always is set.
func (a *app) newProgress(always bool) *progress {
	_, isTerminal := terminal.Descriptor(a.term.Stderr)
	if !isTerminal && !always {
		return nil
	}
	p := &progress{app: a, live: isTerminal && os.Getenv("TERM") != "dumb", done: make(chan struct{}), pending: map[engine.Key]narrative.Wait{}}
	go p.redrawUntilClosed()
	return p
}

func (p *progress) redrawUntilClosed() {
	tick := time.Tick(redrawEvery)
	for {
		select {
		case <-p.done:
			return
		case <-tick:
			p.redraw()
		}
	}
}

// close stops the redrawing, and replaces the last line with an empty one.
func (p *progress) close() {
	if p == nil {
		return
	}
	close(p.done)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	p.live = false
	p.term.Notef("")
}

func (p *progress) erase() {
	if p.live {
		_, _ = fmt.Fprint(p.term.Stderr, clearLine)
	}
}

func (p *progress) redraw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	if !p.live || len(p.pending) == 0 {
		return
	}
	var running []string
	for _, key := range slices.Sorted(maps.Keys(p.pending)) {
		if wait := p.pending[key]; wait.Kind == engine.WaitConnector {
			running = append(running, fmt.Sprintf("%s (%s) %s", cmp.Or(wait.Name, wait.ElementID), wait.Operation, time.Since(wait.Began).Truncate(time.Second)))
		}
	}
	if len(running) == 0 {
		running = []string{"waiting for a timer"}
	}
	descriptor, _ := terminal.Descriptor(p.term.Stderr)
	width, _, _ := term.GetSize(descriptor)
	p.frame++
	line := terminal.OneLine(fmt.Sprintf("%c %s", `|/-\`[p.frame%4], strings.Join(running, ", ")), 2*detailSize)
	// A line that wraps cannot be erased. It is cut by bytes, since no character takes more columns than bytes.
	maxBytes := max(cmp.Or(width, 80)-1, 1)
	line = strings.ToValidUTF8(line[:min(len(line), maxBytes)], "")
	_, _ = fmt.Fprint(p.term.Stderr, terminal.Sanitize(line))
}

// add prints a line for the record's next row, unless the row is minor.
func (p *progress) add(row trace.StoredRow) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	description := narrative.Describer{Waits: p.pending}.Describe(row)
	p.updatePending(row)
	if description.Minor || row.Type == engine.CommandDispatched { // The last line shows what has begun.
		return
	}
	line := description.Sentence()
	if description.Text != "" {
		line += ": " + clip.Text(description.Text, detailSize)
	}
	p.erase()
	p.term.Notef("%s  %s", row.Time.Local().Format(time.TimeOnly), terminal.OneLine(line, 2*detailSize))
}

func (p *progress) updatePending(row trace.StoredRow) {
	switch row.Type {
	case engine.CommandDispatched:
		key, wait := narrative.WaitOf(row)
		if wait.Kind == engine.WaitConnector || wait.Kind == engine.WaitTimer {
			p.pending[key] = wait
		}
	case engine.CommandResult, engine.TimerFired, agent.TurnTaken:
		delete(p.pending, row.Key())
	case engine.StateTransition:
		if engine.TransitionOf(row.Attrs).State == engine.StateInterrupted {
			maps.DeleteFunc(p.pending, func(_ engine.Key, wait narrative.Wait) bool { return wait.ElementID == row.ElementID })
		}
	}
}
