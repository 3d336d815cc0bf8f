package gitguard

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/lockstep/lockstep/enforcement/policy/shell"
	"github.com/lockstep/lockstep/enforcement/workspace/checkout"
	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/session/chats"
)

// endangered returns the files whose uncommitted work a git command would destroy, and is not the chat's.
// If git cannot answer, the command itself would fail too, so there are none.
func (g Guard) endangered(ctx context.Context, top string, call shell.GitCall) []string {
	if startsWithRevision(ctx, call) {
		call = call.WithRevision()
	}
	known, isKnown := chats.ReadFile[history](g.historyPath(top))
	actions := g.Chats.ActionsOf(g.Chat)
	if call.Discards&shell.Stashes != 0 {
		return append(foreignStashes(ctx, top, call, actions), stashed(ctx, top, known)...)
	}
	workspace := g.Workspace
	if other, isElsewhere := checkout.CounterpartAt(workspace, top); isElsewhere {
		workspace = other.Folder
	}
	authorship := g.Chats.AuthorshipSince(g.Chat, workspace, known.Began)
	hasForeignWork := known.foreignWorkTest(ctx, top)
	var paths []string
	for _, file := range discardedFiles(ctx, call) {
		path := filepath.Join(top, file.Path)
		modified := modifiedAt(top, file.Path)
		relative, isInWorkspace := fspath.Relative(workspace, path)
		isByOtherChat := isInWorkspace && authorship.IsByOtherChat(relative, modified)
		// The history has settled whose work an older file has.
		isSettled := isKnown && modified.Before(known.Began)
		if hasForeignWork(file) || isByOtherChat || !isSettled && !actions.MayHaveWritten(path, modified) {
			paths = append(paths, file.Path)
		}
	}
	// The history does not list ignored files, such as .env, since there can be very many.
	for _, path := range cleaned(ctx, call, shell.IgnoredFiles) {
		if hasForeignFile(filepath.Join(top, path), actions) {
			paths = append(paths, path)
		}
	}
	return paths
}

// startsWithRevision reports whether a checkout's first operand is a revision. One that git does not know yet may be
// a remote's branch, or be made by the same line.
func startsWithRevision(ctx context.Context, call shell.GitCall) bool {
	if !call.MayBeRevision {
		return false
	}
	first := call.Pathspecs[0]
	return git.IsRevision(ctx, call.Dir, first) || call.IsForced && !git.IsTracked(ctx, call.Dir, first)
}

// hasForeignFile reports whether a path is, or holds, a file that the chat cannot have written.
func hasForeignFile(root string, actions chats.Actions) (found bool) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil //nolint:nilerr // git cannot remove what cannot be read
		}
		found = !actions.MayHaveWritten(path, modifiedAt("", path))
		if found {
			return filepath.SkipAll
		}
		return nil
	})
	return found
}

// foreignStashes returns the names of the stashes that a command would drop, and that none of the chat's commands made.
func foreignStashes(ctx context.Context, top string, call shell.GitCall, actions chats.Actions) []string {
	var names []string
	for i, made := range git.StashTimes(ctx, top) {
		name := fmt.Sprintf("stash@{%d}", i)
		isDropped := call.Stash == "" || call.Stash == name
		if isDropped && !actions.RanCommand(made, made.Add(time.Second)) {
			names = append(names, name)
		}
	}
	return names
}

// discardedFiles returns the edited and the untracked files that a command would discard.
func discardedFiles(ctx context.Context, call shell.GitCall) []git.Uncommitted {
	removed := cleaned(ctx, call, shell.UntrackedFiles)
	if len(removed) == 0 && call.Discards&(shell.UnstagedEdits|shell.StagedEdits) == 0 {
		return nil
	}
	files, _ := git.Status(ctx, call.Dir, len(removed) > 0, pathspecsOf(call))
	return slices.DeleteFunc(files, func(file git.Uncommitted) bool {
		if !file.IsTracked {
			return !isAtOrBelow(file.Path, removed)
		}
		isDiscarded := file.IsUnstaged && call.Discards&shell.UnstagedEdits != 0 || file.IsStaged && call.Discards&shell.StagedEdits != 0
		return !isDiscarded
	})
}

// isAtOrBelow reports whether a path is one of the sorted entries, or lies in one that is a folder.
func isAtOrBelow(path string, entries []string) bool {
	at, found := slices.BinarySearch(entries, path)
	return found || at > 0 && strings.HasSuffix(entries[at-1], "/") && strings.HasPrefix(path, entries[at-1])
}

// cleaned returns, in order, the untracked or the ignored files and folders that a "git clean" would remove.
func cleaned(ctx context.Context, call shell.GitCall, kind shell.Discards) []string {
	if call.Discards&kind == 0 {
		return nil
	}
	paths, _ := git.Others(ctx, call.Dir, kind == shell.IgnoredFiles, pathspecsOf(call))
	slices.Sort(paths)
	return slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "/") && call.Discards&shell.WholeFolders == 0 })
}

// pathspecsOf returns a command's pathspecs, with one more for each pattern that it spares.
func pathspecsOf(call shell.GitCall) []string {
	pathspecs := slices.Clone(call.Pathspecs)
	for _, pattern := range call.Excludes {
		pattern = strings.TrimSuffix(pattern, "/")
		if !strings.Contains(pattern, "/") {
			pattern = "**/" + pattern
		}
		pattern = ":(exclude,glob,top)" + strings.TrimPrefix(pattern, "/")
		pathspecs = append(pathspecs, pattern, pattern+"/**")
	}
	return pathspecs
}

// stashed returns the files of the history whose work is neither on the disk nor committed, and so is only in a stash.
func stashed(ctx context.Context, top string, known history) []string {
	files, _ := git.Status(ctx, top, true, nil)
	onDisk := map[string]bool{}
	for _, file := range files {
		onDisk[file.Path] = true
	}
	return slices.DeleteFunc(stillUncommitted(ctx, top, known), func(path string) bool { return onDisk[path] })
}
