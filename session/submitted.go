package session

import (
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/workflows/engine"
)

// This file is a team's server taking calls from a developer's machine. It keeps nothing between calls:
// one that lacks evidence ends in a request for it, unrecorded, and comes again with a [Submission].

// sessionConfig is the config that a session's scopes and approvers come from: for a remote one, the last that was submitted.
func (t *turn) sessionConfig() (*config.Config, error) {
	switch from := t.req.From; {
	case !t.c.Start.Remote():
		return t.config(t.c.Start.Workspace)
	case from != nil && from.Seen != nil:
		return from.Seen.Config()
	case t.c.Config == "":
		return nil, nil
	}
	return evidence.ParseSubmittedConfig(t.c.Config)
}

// runningElsewhere lists the handles whose checks run on the caller's machine.
func (r Request) runningElsewhere() []string {
	if r.From == nil {
		return nil
	}
	return r.From.Running
}

// unheard is what came of the completions whose checks ran on the caller's machine. It shapes only the reply.
func (r Request) unheard() []Relayed {
	if r.From == nil {
		return nil
	}
	return r.From.Unheard
}

// resendToken gives a call that comes again the trace token that was lost with its reply.
func (t *turn) resendToken() {
	if from := t.req.From; from != nil && from.Again && t.c.Tokens.Issued > 0 {
		t.echo.Token = t.c.Tokens.Token(t.keys)
	}
}

// sentBefore tells whether an event that is sent again went through the first time.
func (t *turn) sentBefore() (bool, error) {
	if from := t.req.From; from == nil || !from.Again || from.Key == "" {
		return false, nil
	}
	for row, err := range t.locked.Rows(1) {
		if err != nil || row.Kind == engine.Input && row.Attrs.String("request") == t.req.From.Key {
			return err == nil, err
		}
	}
	return false, nil
}

func (t *turn) whereabouts() *Whereabouts {
	if t.req.From == nil || !t.c.Start.Remote() {
		return nil
	}
	return &Whereabouts{Session: t.c.Start.Session, Folder: t.c.Start.Folder, Ended: t.c.Ended()}
}
