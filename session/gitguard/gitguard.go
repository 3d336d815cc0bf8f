// Package gitguard keeps a chat's git commands from skipping the project's hooks, and from destroying uncommitted work
// that is not the chat's own.
//
// Start at [Guard.BeforeTool]. Work is someone else's if it was uncommitted when the chat first used a tool that could
// write, or was edited by another chat, or while none of the chat's tools could have. The package must never change a repository.
//
// This package is not part of the promised API.
package gitguard

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/enforcement/policy"
	"github.com/lockstep/lockstep/enforcement/workspace/checkout"
	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/session/chats"
)

// Guard guards one repository, with its worktrees and submodules, against one chat.
type Guard struct {
	Chats chats.Store
	Chat  chats.Chat
	// Workspace is the project that the chat works in.
	Workspace string
	// SessionBase returns the blob ids, by path in the workspace, of the files on which the chat's open session began.
	// It returns nil if the chat has none.
	SessionBase func() map[string]string
}

// history is what is stored about the work in a checkout that is not the chat's.
type history struct {
	// Began is when the chat first used a tool that could write.
	Began time.Time `json:"began"`
	// Foreign maps each file with such work to its blob in the commit that was then checked out. Until that
	// blob changes, the work has not been committed.
	Foreign map[string]string `json:"foreign,omitempty"`
}

// BeforeTool notes that the chat is about to use a tool that could write, and returns why it may not, or "".
func (g Guard) BeforeTool(ctx context.Context, use policy.ToolUse) string {
	repository, isInGit := checkout.Find(g.Workspace)
	if !isInGit {
		return ""
	}
	if !g.Chats.IsMarked(g.Chat, chats.Working(repository.Top)) {
		g.beginTurn(ctx, repository.Top)
	}
	for _, call := range use.GitCalls {
		call.Dir = cmp.Or(call.Dir, g.Chat.Dir)
		target, isFound := checkout.Find(call.Dir)
		if !isFound || !fspath.Contains(repository.CommonDir, target.GitDir) {
			continue // It is a repository that the agent made for itself, for all that is known.
		}
		if call.SkipsHooks {
			return policy.SkipsHooksReason
		}
		if paths := g.endangered(ctx, target.Top, call); len(paths) > 0 {
			return policy.DiscardsReason(call.Name, paths)
		}
	}
	g.Chats.NoteTool(g.Chat, use.Paths(), use.MayWriteOthers, time.Now())
	return ""
}

func (g Guard) historyPath(top string) string { return g.Chats.File(g.Chat, "foreign", top) }

// beginTurn adds to the history what has been edited since the chat last stopped, and drops what is no longer uncommitted.
func (g Guard) beginTurn(ctx context.Context, top string) {
	files, err := git.Status(ctx, top, true, nil)
	if err != nil {
		return // With no history, all uncommitted work counts as someone else's.
	}
	known, isKnown := chats.ReadFile[history](g.historyPath(top))
	stopped := g.Chats.LastStop(g.Chat)
	hasForeignWork := known.foreignWorkTest(ctx, top)
	isForeign := func(file git.Uncommitted) bool {
		return hasForeignWork(file) || !modifiedAt(top, file.Path).Before(stopped)
	}
	if !isKnown {
		known.Began = time.Now()
		isForeign = g.predatesSession(top)
	}
	next := history{Began: known.Began, Foreign: map[string]string{}}
	for _, file := range files {
		if isForeign(file) {
			next.Foreign[file.Path] = file.HeadID
		}
	}
	// Work that the chat has stashed stays someone else's when it comes back.
	if git.IsRevision(ctx, top, "refs/stash") {
		for _, path := range stillUncommitted(ctx, top, known) {
			next.Foreign[path] = known.Foreign[path]
		}
	}
	if chats.WriteFile(g.historyPath(top), next) == nil {
		g.Chats.Mark(g.Chat, chats.Working(top))
	}
}

// predatesSession returns a test for whether a file had uncommitted work when the chat's session began. With no session,
// every file did.
func (g Guard) predatesSession(top string) func(git.Uncommitted) bool {
	base := g.SessionBase()
	return func(file git.Uncommitted) bool {
		relative, isInWorkspace := fspath.Relative(g.Workspace, filepath.Join(top, file.Path))
		return base == nil || !isInWorkspace || base[relative] != file.HeadID
	}
}

func (h history) hasForeign(path, headID string) bool {
	recorded, found := h.Foreign[path]
	return found && recorded == headID
}

// foreignWorkTest returns a test for whether a file still has the work that the history lists. A pull changes the
// file's committed blob too, and a commit may take only what was staged. So the work counts as committed only if the file
// has been committed here, and written again since.
func (h history) foreignWorkTest(ctx context.Context, top string) func(git.Uncommitted) bool {
	commitTimes := sync.OnceValue(func() map[string]time.Time { return git.LocalCommitTimes(ctx, top, h.Began) })
	return func(file git.Uncommitted) bool {
		recorded, isListed := h.Foreign[file.Path]
		if !isListed || recorded == file.HeadID {
			return isListed
		}
		committed, wasCommitted := commitTimes()[file.Path]
		return !wasCommitted || modifiedAt(top, file.Path).Before(committed)
	}
}

func modifiedAt(top, path string) time.Time {
	info, err := os.Lstat(filepath.Join(top, path))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// stillUncommitted returns, in order, the files of the history whose work no commit has taken.
func stillUncommitted(ctx context.Context, top string, known history) []string {
	var paths []string
	for path := range known.Foreign {
		paths = append(paths, path)
	}
	slices.Sort(paths)
	committed := git.BlobsAtHead(ctx, top, paths)
	return slices.DeleteFunc(paths, func(path string) bool { return !known.hasForeign(path, committed[path]) })
}
