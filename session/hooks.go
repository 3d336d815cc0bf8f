package session

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/internal/place"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/workflows/engine"
)

// This file is what client hooks ask. Whatever goes wrong here, the answer is silence.

const (
	// mostSendBacks bounds how often an agent is kept from stopping at one place in a workflow.
	mostSendBacks = 3
	mostReminders = 3
)

// AnyOpen tells, without opening the home, whether it may have an open session. A home of "" is the default.
func AnyOpen(home string) bool {
	if home == "" {
		home, _ = DefaultHome()
	}
	folder, err := os.Open(filepath.Join(home, "open"))
	if err != nil {
		return false
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(1)
	return len(names) > 0
}

// Post is all that a hook needs to know of a session.
type Post struct {
	Session string `json:"session"`
	Ended   bool   `json:"ended,omitempty"`
	Status  Status `json:"status"`
	// Progress changes whenever the session moves.
	Progress     int64         `json:"progress"`
	CheckpointID string        `json:"checkpoint_id,omitempty"`
	ActivityID   string        `json:"activity_id,omitempty"`
	ActivityName string        `json:"activity_name,omitempty"`
	Scopes       []scope.Scope `json:"scopes,omitempty"`
	Granted      []string      `json:"granted,omitempty"`
	// Baseline is "" for a workflow that looks at no file.
	Baseline string     `json:"baseline,omitempty"`
	Rules    string     `json:"rules,omitempty"`
	View     *AgentView `json:"view,omitempty"`
}

func (t *turn) post(recall bool) Post {
	post := Post{Session: t.c.Start.Session, Ended: t.c.Ended(), Status: statusOf(t.c), Progress: t.c.Progress,
		Scopes: t.c.Scopes(), Granted: t.c.Granted, Baseline: t.c.Baseline, Rules: t.c.Rules}
	if active := t.c.Active(); active != nil {
		post.CheckpointID = active.ElementID
	}
	if wait := t.state.Waits().First(engine.WaitActivity); wait != nil {
		post.ActivityID = wait.ElementID
		post.ActivityName = wait.Activity.Name
	}
	if recall {
		post.View = t.buildView()
	}
	return post
}

// watch is an open session beside its workspace on this machine.
type watch struct {
	Post
	local                       *Service
	ctx                         context.Context
	dir, treesFolder, stopsFile string
}

// Hooks answer a client's hooks, for the sessions of a [Service] or a [Workbench].
type Hooks struct {
	eachOpen func(ctx context.Context, paths []string, recall bool, look func(watch) string) string
}

// Hooks answer for the home's own sessions.
func (s *Service) Hooks() Hooks { return Hooks{s.eachOpen} }

// nearAny tells whether a workspace holds one of the paths, or lies in one.
func nearAny(dir string, paths []string) bool {
	return dir != "" && slices.ContainsFunc(paths, func(path string) bool {
		return place.Holds(dir, path) || couldBeProject(path) && place.Holds(path, dir)
	})
}

// eachOpen looks at the open sessions near the paths, the latest first, until one gives a reason.
func (s *Service) eachOpen(ctx context.Context, paths []string, recall bool, look func(watch) string) (reason string) {
	open, _ := s.host.List(ctx, host.Query{Open: true, Workspace: func(dir string) bool { return nearAny(dir, paths) }})
	for _, index := range open {
		_ = s.inspect(ctx, index, func(t *turn) error {
			if !t.c.Ended() && !t.c.Start.Remote() {
				reason = look(watch{t.post(recall), s, ctx, t.c.Start.Workspace, s.machine.TreesFolder(index), s.home.Path("hooks", index)})
			}
			return nil
		})
		if reason != "" {
			break
		}
	}
	return reason
}

// WhyNotStop says why an agent that works in those folders should go on, or is "".
// It is "" while a person's answer is awaited, and once the agent has been sent back often enough.
func (h Hooks) WhyNotStop(ctx context.Context, folders []string) string {
	if h.eachOpen(ctx, folders, false, func(w watch) string { return w.CheckpointID }) != "" {
		return ""
	}
	return h.eachOpen(ctx, folders, false, func(w watch) string {
		if w.Status != Active || !w.countSendBack() {
			return ""
		}
		at := "has a choice to make"
		if w.ActivityID != "" {
			at = fmt.Sprintf("has the activity %s (%s) open", w.ActivityID, w.ActivityName)
		}
		return fmt.Sprintf("Lockstep session %s %s. Finish it and call next_activity; get_activity shows it again. "+
			"To ask the person something, call yield_checkpoint. To give up, call end_session.", w.Session, at)
	})
}

// countSendBack reports whether the agent may be sent back once more. One that cannot be counted is not.
func (w watch) countSendBack() bool {
	var progress int64
	var count int
	text, _ := w.local.home.Read(w.stopsFile)
	_, _ = fmt.Sscanf(string(text), "lockstep-stops/1 %d %d", &progress, &count)
	if progress != w.Progress {
		count = 0
	}
	return count < mostSendBacks && w.local.home.Write(w.stopsFile, fmt.Appendf(nil, "lockstep-stops/1 %d %d\n", w.Progress, count+1)) == nil
}

// Reminders are the views of the sessions that are open in those folders, for an agent that has lost its context.
func (h Hooks) Reminders(ctx context.Context, folders []string) (views []*AgentView) {
	h.eachOpen(ctx, folders, true, func(w watch) string {
		if view := w.View; view != nil && len(views) < mostReminders {
			view.Next = fmt.Sprintf("If this is your work, call get_activity with session_index %s for its handles and techniques, and go on.", view.Session)
			views = append(views, view)
		}
		return ""
	})
	return views
}
