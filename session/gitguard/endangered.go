package gitguard

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/policy/shell"
	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/internal/fspath"
	"github.com/lockstep/lockstep/session/chats"
)

// endangered returns the files whose uncommitted work a git command would destroy, and is not the chat's.
// If git cannot answer, the command itself would fail too, so there are none.
func (g Guard) endangered(ctx context.Context, top string, call shell.GitCall) []string {
	if call.MayBeRevision && git.IsRevision(ctx, call.Dir, call.Pathspecs[0]) {
		call = call.WithRevision()
	}
	known, isKnown := chats.ReadFile[history](g.historyPath(top))
	if call.Discards&shell.Stashes != 0 {
		return stashed(ctx, top, known)
	}
	authorship := g.Chats.AuthorshipSince(g.Chat, g.Workspace, known.Began)
	var paths []string
	for _, file := range discardedFiles(ctx, call) {
		relative, isInWorkspace := fspath.Relative(g.Workspace, filepath.Join(top, file.Path))
		isByOtherChat := isInWorkspace && authorship.IsByOtherChat(relative, modifiedAt(top, file.Path))
		if !isKnown || known.hasForeign(file.Path, file.HeadID) || isByOtherChat {
			paths = append(paths, file.Path)
		}
	}
	// Git cannot say who wrote an ignored file, such as .env. One that is older than the chat is not the chat's.
	for _, path := range cleaned(ctx, call, shell.IgnoredFiles) {
		if !isKnown || modifiedAt(top, path).Before(known.Began) {
			paths = append(paths, path)
		}
	}
	return paths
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
