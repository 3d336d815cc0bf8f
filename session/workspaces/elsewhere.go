package workspaces

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace/checkout"
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
)

// RequireNoEditsElsewhere is for an agent whose folder no hook reports. It refuses if the activity has made no edit in the
// workspace, and another worktree has been edited since the session began. Those edits may be another person's, so it
// refuses only once for a session.
func (r Resolver) RequireNoEditsElsewhere(ctx context.Context, session trace.Start, hasEdits bool, sessions host.Host) error {
	if r.Client == nil || session.Remote() || hasEdits {
		return nil
	}
	own, isInGit := checkout.Find(session.Workspace)
	if !isInGit {
		return nil
	}
	_, wasWarned := r.Client.warned.Load(session.Session)
	seen := r.Client.lastSeen()
	if wasWarned || seen.BeforeCall && overlaps(session.Workspace, seen.Dir) {
		return nil
	}
	for _, other := range own.Others() {
		folder := own.SameFolderIn(other, session.Workspace)
		if hasOpenSession(ctx, sessions, folder) || !hasEditSince(ctx, folder, session.Time) {
			continue
		}
		r.Client.warned.Store(session.Session, true)
		return enforcement.WrongWorkspace.Refuse("Session %s checks only %s, and another worktree, %s, has been edited since it began. "+
			"If that is your work, call end_session and then start_session with that worktree as workspace. If it is not, call again.",
			session.Session, session.Workspace, folder)
	}
	return nil
}

func hasOpenSession(ctx context.Context, sessions host.Host, folder string) bool {
	open, _ := sessions.List(ctx, host.Query{Open: true, Workspace: func(other string) bool { return other == folder }})
	return len(open) > 0
}

// hasEditSince reports whether a folder has an uncommitted file that was written after a time.
func hasEditSince(ctx context.Context, folder string, since time.Time) bool {
	state, err := os.MkdirTemp("", "lockstep-trees-")
	if err != nil {
		return false
	}
	defer atomicfile.RemoveAll(state)
	trees, err := tree.Begin(ctx, folder, state)
	if err != nil {
		return false
	}
	committed, _ := tree.OfRevision(ctx, folder, "HEAD")
	current, _ := trees.Hash(ctx)
	changed, _ := trees.Changed(ctx, committed, current) // After any error, nothing is known to have changed.
	for _, path := range changed {
		if isModifiedSince(filepath.Join(folder, path), since) {
			return true
		}
	}
	return false
}

// isModifiedSince allows for the clock that file systems use, which lags by a few milliseconds.
func isModifiedSince(path string, since time.Time) bool {
	const clockLag = 10 * time.Millisecond
	info, err := os.Lstat(path)
	return err == nil && info.ModTime().After(since.Add(-clockLag))
}
