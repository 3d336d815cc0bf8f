package worker

import (
	"log/slog"
	"maps"
	"sync"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/refusals"
	"github.com/lockstep/lockstep/workflows/engine"
)

// postponedExpiry is how long a command counts as waiting after its last try. Every host tries again sooner, so a command
// that expires was withdrawn, or has moved to another server.
const postponedExpiry = time.Minute

// mustPostpone reports whether a command could not be prepared only because of this server's state, which the workflow
// has no part in. An incident would outlast such a cause, and need a person to resolve it.
func mustPostpone(cause *enforcement.Refusal) bool {
	return cause.Code == enforcement.Untrusted.Name || refusals.IsTransient(cause)
}

// postponingCause returns why an attempt that failed should not count, or nil if it should.
func postponingCause(failure *connector.Error) *enforcement.Refusal {
	if failure.Code == enforcement.Untrusted.Name {
		return enforcement.Untrusted.Refuse("%s", failure.Message)
	}
	if shortage := failure.Shortage(); shortage != nil {
		return enforcement.Unavailable.Refuse("The server cannot run a connector now: %v.", shortage)
	}
	return nil
}

// Postponed keeps track of the commands that wait for this server's state to change, for its log, its metrics and its
// views. The hosts try those commands again, so nothing here is needed to resume them. It is safe for concurrent use.
type Postponed struct {
	mu sync.Mutex
	// sessions holds the waiting commands by the index of their session.
	sessions map[string]map[engine.Key]postponement
	// logged holds the cause that was last logged for each workspace, so that many commands cause one line.
	logged map[string]string
}

type postponement struct {
	cause          *enforcement.Refusal
	since, lastTry time.Time
	// isRunning is set during an attempt, whose outcome shows whether the cause is gone.
	isRunning bool
}

// add notes that a command waits, and reports whether it has just begun to.
func (p *Postponed) add(c *command, cause *enforcement.Refusal) (isNew bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sessions == nil {
		p.sessions = map[string]map[engine.Key]postponement{}
		p.logged = map[string]string{}
	}
	index := c.start.Session
	if p.sessions[index] == nil {
		p.dropExpired()
		p.sessions[index] = map[engine.Key]postponement{}
	}
	now := time.Now()
	entry, known := p.sessions[index][c.wait.Key]
	if !known {
		entry.since = now
	}
	entry.cause = cause
	entry.lastTry = now
	entry.isRunning = false
	p.sessions[index][c.wait.Key] = entry
	if p.logged[c.start.Workspace] != cause.Message {
		p.logged[c.start.Workspace] = cause.Message
		slog.Warn("commands wait, and will resume by themselves", "workspace", c.start.Workspace, "code", cause.Code, "cause", cause.Message)
	}
	return !known
}

// noteAttempt notes that an attempt at a command begins, so that a long one is not taken for a wait.
func (p *Postponed) noteAttempt(c *command) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if entry, known := p.sessions[c.start.Session][c.wait.Key]; known {
		entry.isRunning = true
		p.sessions[c.start.Session][c.wait.Key] = entry
	}
}

// remove notes that a command does not wait, or no longer does.
func (p *Postponed) remove(c *command) {
	p.mu.Lock()
	defer p.mu.Unlock()
	commands := p.sessions[c.start.Session]
	if _, waited := commands[c.wait.Key]; !waited {
		return
	}
	delete(commands, c.wait.Key)
	if len(commands) == 0 {
		delete(p.sessions, c.start.Session)
	}
	if p.logged[c.start.Workspace] != "" {
		delete(p.logged, c.start.Workspace)
		slog.Info("commands resume", "workspace", c.start.Workspace)
	}
}

// dropExpired must be called with p.mu held.
func (p *Postponed) dropExpired() {
	for index, commands := range p.sessions {
		maps.DeleteFunc(commands, func(_ engine.Key, entry postponement) bool { return time.Since(entry.lastTry) > postponedExpiry })
		if len(commands) == 0 {
			delete(p.sessions, index)
		}
	}
	if len(p.sessions) == 0 {
		clear(p.logged)
	}
}

// Count returns how many commands wait.
func (p *Postponed) Count() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.dropExpired()
	count := 0
	for _, commands := range p.sessions {
		count += len(commands)
	}
	return count
}

// Longest returns how long the command of a session that has waited longest has done so, and why. The cause is nil if none waits.
func (p *Postponed) Longest(c *enforcement.Session) (waited time.Duration, cause *enforcement.Refusal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, entry := range p.sessions[c.Start.Session] {
		isCurrent := c.State.Waits().Get(key) != nil && !entry.isRunning && time.Since(entry.lastTry) <= postponedExpiry
		if isCurrent && time.Since(entry.since) >= waited {
			waited = time.Since(entry.since)
			cause = entry.cause
		}
	}
	return waited, cause
}
