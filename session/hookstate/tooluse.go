package hookstate

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/lockstep/lockstep/enforcement/policy"
	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/checkout"
	"github.com/lockstep/lockstep/enforcement/workspace/scope"
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/session/chats"
)

// WhyNotUse returns why a chat may not use a tool, or else "" and the chat's open sessions. Roots are its client's folders.
func (h Hooks) WhyNotUse(ctx context.Context, chat chats.Chat, roots []string, use policy.ToolUse) (own []OpenSession, reason string) {
	for session := range h.Find(ctx, searchPaths(chat, slices.Concat(roots, use.Paths())), false) {
		files := h.filesOf(ctx, session)
		if h.owns(chat, session) {
			own = append(own, session)
			reason = policy.WhyNotUse(use, session.forPolicy(), files)
		} else {
			reason = policy.WhyNotTouchLockstep(use, files)
		}
		if reason != "" {
			return nil, reason
		}
	}
	return own, whyNotEditElsewhere(chat, use, own)
}

// whyNotEditElsewhere keeps a chat from editing a worktree that none of its sessions checks. A sub-agent may have a
// worktree of its own, whose work the chat merges later.
func whyNotEditElsewhere(chat chats.Chat, use policy.ToolUse, own []OpenSession) string {
	if chat.IsSubagent {
		return ""
	}
	for _, path := range use.Paths() {
		reason := ""
		for _, session := range own {
			other, isElsewhere := checkout.CounterpartAt(session.Workspace, path)
			// Removing a whole worktree is no edit to it.
			if !isElsewhere || session.Baseline == "" || fspath.Real(path) == other.To.Top {
				reason = ""
				break
			}
			reason = policy.OtherWorktreeReason(session.Session, session.Workspace, other.Folder)
		}
		if reason != "" {
			return reason
		}
	}
	return ""
}

// BaseFiles returns the blob ids of the files on which a session began, by path. It returns nil if they are not known.
func (h Hooks) BaseFiles(ctx context.Context, session OpenSession) map[string]string {
	if session.Base == "" {
		return nil
	}
	trees, err := h.filesOf(ctx, session).trees()
	if err != nil {
		return nil
	}
	files, err := trees.Files(ctx, session.Base)
	if err != nil {
		return nil
	}
	ids := make(map[string]string, len(files))
	for path, blob := range files {
		ids[path] = blob.ID
	}
	return ids
}

// HomeFolder implements [policy.Home] on this machine's disk.
type HomeFolder string

// IsInHome reports whether a path is the folder or lies in it.
func (h HomeFolder) IsInHome(path string) bool { return fspath.Contains(string(h), path) }

// ContainsHome reports whether the folder lies in a path.
func (h HomeFolder) ContainsHome(path string) bool { return fspath.Contains(path, string(h)) }

// sessionFiles implements [policy.Files] on this machine's disk, for one call of a hook.
type sessionFiles struct {
	HomeFolder
	ctx     context.Context
	hooks   Hooks
	session OpenSession
	hasher  *tree.Hasher // set by the first call of trees
}

func (h Hooks) filesOf(ctx context.Context, session OpenSession) *sessionFiles {
	return &sessionFiles{HomeFolder: HomeFolder(h.Home.Dir), ctx: ctx, hooks: h, session: session}
}

func (f *sessionFiles) Relative(path string) (string, bool) {
	// Another worktree may lie in the workspace's folder.
	if _, isElsewhere := checkout.CounterpartAt(f.session.Workspace, path); isElsewhere {
		return "", false
	}
	return fspath.Relative(f.session.Workspace, path)
}

func (f *sessionFiles) ConfigChanged() bool {
	_, err := workspace.Load(f.hooks.Home.Dir, f.session.Workspace)
	untrusted, isUntrusted := errors.AsType[*workspace.UntrustedError](err)
	return isUntrusted && untrusted.Reason != workspace.ConfigNew
}

func (f *sessionFiles) PathSets() scope.Sets {
	cfg, _ := f.hooks.Machine.Config(f.session.Workspace)
	return cfg.PathSets()
}

func (f *sessionFiles) IsFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (f *sessionFiles) CountsAsEdit(relative string) bool {
	if f.session.Baseline == "" {
		return true
	}
	trees, err := f.trees()
	if err != nil {
		return false
	}
	isWatched, err := trees.Watches(f.ctx, relative)
	return isWatched && err == nil
}

func (f *sessionFiles) MayHaveChanged(relative string) bool {
	if f.session.Baseline == "" {
		return true
	}
	trees, err := f.trees()
	if err != nil {
		return true
	}
	return trees.MayDiffer(f.ctx, f.session.Baseline, relative)
}

// trees returns the hasher of the session's workspace.
func (f *sessionFiles) trees() (*tree.Hasher, error) {
	if f.hasher != nil {
		return f.hasher, nil
	}
	hasher, err := tree.Resume(f.ctx, f.session.Workspace, f.hooks.Machine.TreesFolder(f.session.Session), f.session.Rules)
	if err != nil {
		return nil, err
	}
	f.hasher = hasher
	return hasher, nil
}
