package hooks

import (
	"context"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/enforcement/policy"
	"github.com/lockstep/lockstep/internal/parentprocess"
	"github.com/lockstep/lockstep/server/markdown"
	"github.com/lockstep/lockstep/session/autocheck"
	"github.com/lockstep/lockstep/session/chats"
	"github.com/lockstep/lockstep/session/gitguard"
	"github.com/lockstep/lockstep/session/hookstate"
)

// Decider passes requests on to the sessions that are open on this machine, and to the policy for a chat that has none.
type Decider struct {
	// Local has the home's own sessions, and Remote those of each team's server.
	Local  hookstate.Hooks
	Remote []hookstate.Hooks
	Policy autocheck.Checker
	// MaxCheck is how long the client lets the checks of a chat that stops take.
	MaxCheck time.Duration
	// HasPromptHook says that the client's settings, if they are Gemini's, register the hook for Prompt.
	HasPromptHook bool
	// BeforeSlowWork, if set, is called once the sessions have answered, before the workspace is hashed or checked.
	BeforeSlowWork func()
}

// DecideAlone returns the decision that applies even where there is no home.
func DecideAlone(request Request) Decision {
	if reason := whyNotRun(request, ""); reason != "" {
		return Deny(reason)
	}
	return Decision{}
}

// Decide answers a request, and records a denial.
func (d Decider) Decide(ctx context.Context, request Request) Decision {
	chat := chats.Chat{ID: request.Conversation, Client: parentprocess.ID(), Dir: request.Dir, StaysInDir: request.Client == Codex, IsSubagent: request.Subagent != ""}
	store := d.Local.Chats()
	store.Locate(chat, request.Event == PreTool && request.Call.Tool != "")
	switch request.Event {
	case PreTool:
		use := request.toolUse()
		if reason := d.whyNotUse(ctx, chat, request, use); reason != "" {
			d.Local.RecordDenial(ctx, chat, slices.Concat(request.Roots, use.Paths()), request.Tool, reason)
			return Deny(reason)
		}
		if request.startsSessionInPlanMode() {
			return advise(policy.PlanModeAdvice)
		}
	case PostTool:
		if request.Call.Started != "" {
			store.Take(chat, request.Call.Started)
			d.Local.SessionsOf(ctx, chat, nil, false) // This caches the session's state while its record is short.
		}
	case Stop:
		// The chat's work is not over while a sub-agent runs.
		if chat.IsSubagent || request.SubagentRuns || store.HasSubagents(chat, time.Now()) {
			break
		}
		decision := d.atStop(ctx, chat, request)
		store.EndTurn(chat)
		if decision.event == Stop && !decision.isForPerson {
			// Gemini treats the reason as a prompt, and the reason already says where to find the activity.
			store.Unmark(chat, chats.Compacted)
		}
		return decision
	case SessionStart:
		if request.Source == "resume" { // The client may have exited in the middle of a turn.
			store.EndTurn(chat)
		}
		return d.atStart(ctx, chat, request)
	case SubagentStart:
		store.Mark(chat, chats.Subagent(request.Subagent))
	case SubagentStop:
		store.Unmark(chat, chats.Subagent(request.Subagent))
	case Compact:
		store.Mark(chat, chats.Compacted)
	case Prompt:
		wasCompacted := store.Unmark(chat, chats.Compacted)
		isFirst := store.Unmark(chat, chats.Unintroduced)
		if wasCompacted || isFirst {
			return d.orientation(ctx, chat, request, isFirst)
		}
	}
	return Decision{}
}

func (d Decider) sources() []hookstate.Hooks { return append([]hookstate.Hooks{d.Local}, d.Remote...) }

func (d Decider) beforeSlowWork() {
	if d.BeforeSlowWork != nil {
		d.BeforeSlowWork()
	}
}

// toolUse returns what the tool of a PreTool request would do.
func (r Request) toolUse() policy.ToolUse {
	if r.Command != "" {
		return policy.ShellUse(r.Command, r.CommandDir, localSystem{})
	}
	return policy.ToolUse{Edits: r.Writes, MayWriteOthers: r.Call.Tool == "" && isMCPTool(r.Tool)}
}

func (d Decider) whyNotUse(ctx context.Context, chat chats.Chat, request Request, use policy.ToolUse) string {
	if reason := whyNotRun(request, d.Local.Home.Dir); reason != "" {
		return reason
	}
	mayWrite := !use.IsAlwaysAllowed() || use.MayWriteOthers
	var sessions []hookstate.OpenSession
	for _, source := range d.sources() {
		if reason := source.BeforeCall(ctx, chat, request.Call.Tool, request.Call.Session); reason != "" {
			return reason
		}
		if use.IsAlwaysAllowed() {
			continue
		}
		own, reason := source.WhyNotUse(ctx, chat, request.Roots, use)
		if reason != "" {
			return reason
		}
		sessions = append(sessions, own...)
	}
	if !mayWrite {
		return ""
	}
	d.beforeSlowWork()
	if reason := d.whyNotRunGit(ctx, chat, use, sessions); reason != "" {
		return reason
	}
	return d.Policy.BeforeTool(ctx, chat, use, sessions)
}

// whyNotRunGit guards the workspace of the chat's session or, with none, a project whose policy is on.
func (d Decider) whyNotRunGit(ctx context.Context, chat chats.Chat, use policy.ToolUse, sessions []hookstate.OpenSession) string {
	root, isOn := d.Policy.ProjectWithPolicy(chat.Dir)
	if len(sessions) > 0 {
		root = sessions[0].Workspace
	} else if !isOn {
		return ""
	}
	sessionBase := func() map[string]string {
		for _, source := range d.sources() {
			for _, session := range source.SessionsOf(ctx, chat, []string{root}, false) {
				if session.Workspace == root {
					return source.BaseFiles(ctx, session)
				}
			}
		}
		return nil
	}
	return gitguard.Guard{Chats: d.Local.Chats(), Chat: chat, Workspace: root, SessionBase: sessionBase}.BeforeTool(ctx, use)
}

func (d Decider) atStop(ctx context.Context, chat chats.Chat, request Request) Decision {
	if request.Interrupted { // It was not the agent that ended its turn.
		return Decision{}
	}
	stop := autocheck.Stop{Chat: chat, IsPlanning: request.IsPlanning, MaxWait: d.MaxCheck}
	for _, source := range d.sources() {
		own := source.SessionsOf(ctx, chat, request.Roots, false)
		stop.Sessions = append(stop.Sessions, own...)
		if request.IsPlanning {
			continue
		}
		if reason := source.WhyNotStop(own); reason != "" {
			return KeepGoing(reason)
		}
	}
	d.beforeSlowWork()
	answer := d.Policy.AtStop(ctx, stop)
	switch {
	case answer.GoBack != "":
		return KeepGoing(answer.GoBack)
	case answer.Line != "":
		return TellPerson(answer.Line)
	}
	return Decision{}
}

func (d Decider) atStart(ctx context.Context, chat chats.Chat, request Request) Decision {
	isNew := request.Source != "resume" && request.Source != "compact"
	if isNew {
		d.Local.Chats().Prune(time.Now())
		d.Local.Chats().Mark(chat, chats.Started)
	}
	// Headless Gemini puts this hook's text in front of the person's prompt, and then leaves that whole message out when
	// the chat is resumed. It puts the prompt hook's text behind the prompt.
	if request.Client == Gemini && d.HasPromptHook {
		marker := chats.Compacted
		if isNew {
			marker = chats.Unintroduced
		}
		d.Local.Chats().Mark(chat, marker)
		return Decision{}
	}
	return d.orientation(ctx, chat, request, isNew)
}

// orientation tells a chat of its open activities or, if it is new and has none, of the workflows.
func (d Decider) orientation(ctx context.Context, chat chats.Chat, request Request, isNew bool) Decision {
	text := d.reminders(ctx, chat, request)
	if text == "" && isNew {
		text = d.Policy.Introduction(ctx, chat.Dir)
	}
	return contextOf(text)
}

// reminders returns the open activities of a chat's sessions.
func (d Decider) reminders(ctx context.Context, chat chats.Chat, request Request) string {
	var texts []string
	for _, source := range d.sources() {
		for _, view := range source.Reminders(ctx, chat, request.Roots) {
			texts = append(texts, "A Lockstep session is open in this workspace.\n"+markdown.Of(view))
		}
	}
	return strings.Join(texts, "\n\n")
}

func contextOf(text string) Decision {
	if text == "" {
		return Decision{}
	}
	return AddContext(text)
}

// localSystem is the machine that the hook runs on, which is also the one that the agent's shell runs on.
type localSystem struct{}

func (localSystem) Getenv(name string) string { return os.Getenv(name) }

func (localSystem) DirFS(dir string) fs.FS { return os.DirFS(dir) }

func (localSystem) HomeDir() string {
	dir, _ := os.UserHomeDir()
	return dir
}
