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

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/report"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	redrawEvery = 120 * time.Millisecond
	detailSize  = 200
	clearLine   = "\r\x1b[K"
)

// progress tells a run on standard error: a line for each thing that has happened and,
// at a terminal, a last line that shows what is under way. A nil one tells nothing.
type progress struct {
	*app
	live bool
	done chan struct{}

	mu      sync.Mutex
	pending map[engine.Key]trace.StoredRow // the dispatches of connectors and timers that have not ended
	frame   int
}

func (a *app) newProgress(always bool) *progress {
	_, live := terminalOf(a.stderr)
	if !live && !always {
		return nil
	}
	p := &progress{app: a, live: live && os.Getenv("TERM") != "dumb", done: make(chan struct{}), pending: map[engine.Key]trace.StoredRow{}}
	go func() {
		for tick := time.Tick(redrawEvery); ; {
			select {
			case <-p.done:
				return
			case <-tick:
				p.redraw()
			}
		}
	}()
	return p
}

func (p *progress) close() {
	if p != nil {
		close(p.done)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.erase()
		p.live = false
		p.notef("")
	}
}

func (p *progress) erase() {
	if p.live {
		_, _ = fmt.Fprint(p.stderr, clearLine)
	}
}

func (p *progress) redraw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
	if !p.live || len(p.pending) == 0 {
		return
	}
	var doing []string
	for _, key := range slices.Sorted(maps.Keys(p.pending)) {
		row := p.pending[key]
		if row.Attrs.String("command") == string(engine.WaitConnector) {
			doing = append(doing, fmt.Sprintf("%s %s", taskOf(row), time.Since(row.Time).Truncate(time.Second)))
		}
	}
	if len(doing) == 0 {
		doing = []string{"waiting for a timer"}
	}
	descriptor, _ := terminalOf(p.stderr)
	width, _, _ := term.GetSize(descriptor)
	p.frame++
	line := oneLine(fmt.Sprintf("%c %s", `|/-\`[p.frame%4], strings.Join(doing, ", ")), 2*detailSize)
	// By bytes, which no character is wider than: a line that wraps could not be erased.
	_, _ = fmt.Fprint(p.stderr, harmless(strings.ToValidUTF8(line[:min(len(line), max(cmp.Or(width, 80)-1, 1))], "")))
}

func (p *progress) add(row trace.StoredRow) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if sentence, detail := p.tell(row); sentence != "" {
		p.erase()
		if detail != "" {
			sentence += ": " + enforcement.Clip(detail, detailSize)
		}
		p.notef("%s  %s", row.Time.Local().Format(time.TimeOnly), oneLine(sentence, 2*detailSize))
	}
}

func (p *progress) tell(row trace.StoredRow) (sentence, detail string) {
	a := row.Attrs
	key := row.Event().Key()
	began, known := p.pending[key]
	label := row.ElementID
	if known {
		label = taskOf(began)
	}
	switch row.Type {
	case engine.CaseStarted:
		return fmt.Sprintf("Session %s of %s started", trace.StartOf(row).Session, row.ElementID), ""
	case engine.CommandDispatched:
		if kind := engine.WaitKind(a.String("command")); kind == engine.WaitConnector || kind == engine.WaitTimer {
			p.pending[key] = row
		}
	case engine.CommandResult:
		delete(p.pending, key)
		if failure, failed := row.Event().Failure(); failed {
			return fmt.Sprintf("%s failed with %s", label, failure.Code), failure.Message
		} else if known {
			return fmt.Sprintf("%s took %s", label, row.Time.Sub(began.Time)), ""
		}
		return label + " is done", ""
	case trace.CommandRetried:
		return fmt.Sprintf("%s failed with %s, and is tried again in %s", label, a.String("code"), time.Duration(a.Int("pause_ms"))*time.Millisecond), ""
	case trace.ChangeJudged:
		return "The change was examined", report.Describe(row)
	case engine.TimerFired:
		delete(p.pending, key)
		return "The timer " + row.ElementID + " fired", ""
	case engine.DecisionEvaluated:
		return "The decision " + a.String("decision") + " gave", a.Get("result").Literal()
	case engine.StateTransition:
		if a.String("state") == engine.StateInterrupted {
			maps.DeleteFunc(p.pending, func(_ engine.Key, other trace.StoredRow) bool { return other.ElementID == row.ElementID })
		}
	case agent.TurnTaken:
		delete(p.pending, key)
	}
	return trace.TellAgent(row)
}

func taskOf(dispatched trace.StoredRow) string {
	return fmt.Sprintf("%s (%s)", cmp.Or(dispatched.Attrs.String("name"), dispatched.ElementID), dispatched.Attrs.String("operation"))
}
