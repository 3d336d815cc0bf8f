package autocheck

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/enforcement/policy"
	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/changes"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/chats"
	"github.com/lockstep/lockstep/session/checksession"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/hookstate"
	"github.com/lockstep/lockstep/trace/verdict"
)

// maxLineBytes limits the line that a person gets.
const maxLineBytes = 300

// Stop is a chat that is about to stop.
type Stop struct {
	Chat chats.Chat
	// Sessions are the chat's open ones. Their edits are judged when they end.
	Sessions []hookstate.OpenSession
	// IsPlanning is true in a client's plan mode, where the agent could fix nothing.
	IsPlanning bool
	// MaxWait is how long the client lets the checks take.
	MaxWait time.Duration
}

// Answer is what to do about a chat that stops. At most one of its fields is set.
type Answer struct {
	// GoBack tells the agent why it may not stop yet.
	GoBack string
	// Line tells the person the verdict.
	Line string
}

// outcome is what came of a check.
type outcome struct {
	Line string            `json:"line"`
	Open []verdict.Finding `json:"open,omitempty"`
	// LacksWorkflow is true if the policy asks for a workflow, and none covers the edits.
	LacksWorkflow bool `json:"lacks_workflow,omitempty"`
}

// AtStop judges the code that a chat has edited since its last verdict.
func (c Checker) AtStop(ctx context.Context, stop Stop) Answer {
	if len(c.trackers(stop.Chat)) == 0 {
		return Answer{}
	}
	unlock, err := c.Home.Lock(ctx, chats.LockName(stop.Chat))
	if err != nil {
		return Answer{} // Another registration of the hook is judging the chat.
	}
	defer unlock()
	deadline := time.Now().Add(stop.MaxWait)
	var lines []string
	var ended []*tracker
	for _, t := range c.trackers(stop.Chat) {
		stop.MaxWait = time.Until(deadline)
		answer := t.atStop(ctx, stop)
		if answer.GoBack != "" {
			return answer
		}
		lines = append(lines, answer.Line)
		ended = append(ended, t)
	}
	for _, t := range ended {
		t.state.Outcome = nil
		t.endTurn()
	}
	return Answer{Line: hookstate.OneLine(strings.Join(lines, " "))}
}

func (t *tracker) atStop(ctx context.Context, stop Stop) Answer {
	// The project is not looked for again, since the chat may have removed its config.
	agreed := workspace.AgreedPolicy(t.Home.Dir, t.workspace)
	hasWaitingEdits := t.state.Judged != t.state.Seen
	if !asksAnything(agreed) || !t.isInTurn() && !hasWaitingEdits {
		return Answer{}
	}
	if err := t.beginTurnLocked(ctx); err != nil {
		return Answer{Line: notJudged(err.Error())}
	}
	if t.state.Problem != "" {
		return Answer{Line: notJudged(t.state.Problem)}
	}
	store, err := t.openStore(ctx)
	if err == nil {
		err = t.catchUp(ctx, store)
	}
	var paths []string
	var inWorkflow bool
	if err == nil {
		paths, inWorkflow, err = t.unjudged(ctx, store)
	}
	switch {
	case err != nil:
		t.state = editState{} // The next turn starts with no history.
		return Answer{Line: notJudged(err.Error())}
	case stop.IsPlanning:
		return Answer{}
	case hasSessionFor(t.workspace, stop.Sessions):
		return unfinished(stop.Sessions, paths)
	case len(paths) > 0:
		t.state.Outcome = t.judge(ctx, store, stop.MaxWait)
		if ctx.Err() != nil {
			return Answer{Line: notJudged("the check was interrupted")} // The edits still wait for a verdict.
		}
		t.state.Outcome.LacksWorkflow = agreed == config.PolicyWorkflow && !inWorkflow && !t.isSameCode(ctx, store, t.state.Base, t.state.Seen)
		// A workflow that the agent completed may have asked for a failing test, so only the person is told.
		if inWorkflow {
			t.state.Outcome.Open = slices.DeleteFunc(t.state.Outcome.Open, func(finding verdict.Finding) bool { return finding.Level == verdict.Block })
		}
	}
	t.state.Judged = t.state.Seen
	t.state.JudgedAt = time.Now()
	return t.answer()
}

// unfinished tells the person about edits that an agent leaves in a session which it should have gone on with.
func unfinished(sessions []hookstate.OpenSession, paths []string) Answer {
	if len(paths) == 0 || slices.ContainsFunc(sessions, func(open hookstate.OpenSession) bool { return !open.WaitsForAgent() }) {
		return Answer{}
	}
	return Answer{Line: notJudged("the agent has left session " + sessions[0].Session + " unfinished")}
}

// answer sends the agent back for the last verdict, or else gives that to the person.
func (t *tracker) answer() Answer {
	last := t.state.Outcome
	if last == nil {
		return Answer{}
	}
	reason, returns := policy.WhyGoBack(last.Open, last.LacksWorkflow, t.state.Returns)
	t.state.Returns = returns
	if reason != "" {
		// If the return cannot be counted, the agent may stop, so that it is never blocked without end.
		if err := t.save(); err == nil {
			return Answer{GoBack: reason}
		}
	}
	if last.LacksWorkflow {
		return Answer{Line: last.Line + " The code was changed outside a workflow."}
	}
	return Answer{Line: last.Line}
}

// judge runs a session of the bundled workflow on all that the chat has changed.
func (t *tracker) judge(ctx context.Context, store changes.Store, maxWait time.Duration) *outcome {
	if t.isSameCode(ctx, store, t.state.Base, t.state.Seen) {
		return &outcome{Line: "Lockstep: the chat has undone its edits to code."}
	}
	cfg, err := workspace.Load(t.Home.Dir, t.workspace)
	if err != nil {
		return &outcome{Line: notJudged(err.Error())}
	}
	if !cfg.HasTests() {
		return &outcome{}
	}
	budget := min(cfg.StopBudget(), maxWait)
	var result checksession.Result
	err = t.Open(ctx, checksession.Options(session.Options{NoPlantedFaults: true}), func(service *session.Service) (err error) {
		if t.state.Running != "" {
			_, _ = service.AsOwner().Cancel(ctx, t.state.Running, "Not judged: the hook was stopped.") // It may have ended already.
		}
		limited, cancel := context.WithTimeout(ctx, budget)
		defer cancel()
		result, err = checksession.Run(limited, service, checksession.Change{
			Workspace: t.workspace,
			Base:      evidence.Origin{Tree: t.state.Base, Store: store},
			Goal:      "Judge the edits of a chat that had no session.",
			Started:   t.noteRunning,
		})
		return err
	})
	t.state.Running = ""
	// A check such as a formatter may have written files.
	if current, hashErr := store.Trees.Hash(ctx); hashErr == nil && store.KeepUncommitted(ctx, current) == nil {
		t.state.Seen = current
	}
	if errors.Is(err, checksession.ErrOutOfTime) {
		return &outcome{Line: notJudged(fmt.Sprintf("the tests took more than %s; stop_budget in %s sets that", budget.Round(time.Second), config.Path))}
	}
	if err != nil {
		return &outcome{Line: notJudged(err.Error())}
	}
	judged := &outcome{Line: verdictLine(result)}
	for _, open := range result.Open() {
		judged.Open = append(judged.Open, open.Finding)
	}
	return judged
}

// noteRunning keeps the check's session from holding any chat, and lets the next check end it if this hook is killed.
func (t *tracker) noteRunning(index string) {
	t.chats().Take(chats.Chat{ID: "hook " + index}, index)
	t.state.Running = index
	_ = t.save() // Otherwise a session that is left open has to be cancelled by hand.
}

func notJudged(why string) string {
	why, _, _ = strings.Cut(why, "\n")
	return "Lockstep: not judged: " + strings.TrimSuffix(clip.Text(why, maxLineBytes), ".") + "."
}

// verdictLine states a verdict, with its first finding and where to read the rest.
func verdictLine(result checksession.Result) string {
	detail := "The checks found nothing wrong"
	if open := result.Open(); len(open) > 0 {
		first := open[max(0, slices.IndexFunc(open, func(status verdict.Status) bool { return status.Level == verdict.Block }))]
		message, _, _ := strings.Cut(first.Message, "\n")
		detail = first.Code + ": " + strings.TrimRight(clip.Text(message, maxLineBytes/2), ".:")
		if len(open) > 1 {
			detail += fmt.Sprintf(", and %d more", len(open)-1)
		}
	} else if result.Tests != nil && result.Tests.Passed+result.Tests.Failed > 0 {
		detail = fmt.Sprintf("Tests: %d passed", result.Tests.Passed)
		if result.Tests.Failed > 0 {
			detail += fmt.Sprintf(", %d failed as before", result.Tests.Failed)
		}
	}
	return fmt.Sprintf("Lockstep: %s. %s (lockstep status %s).", result.Verdict, detail, result.Session)
}
