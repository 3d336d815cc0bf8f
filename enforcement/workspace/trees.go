package workspace

import (
	"context"
	"errors"

	"github.com/lockstep/lockstep/enforcement/workspace/tree"
)

// MaxFilesOutsideGit (20,000) is the most files that are hashed in a workspace
// that is in no repository. Those that its .gitignore files name do not count.
const MaxFilesOutsideGit = tree.MaxFilesOutsideGit

var (
	// ErrTooManyFiles is wrapped by the error for a workspace past MaxFilesOutsideGit.
	ErrTooManyFiles = tree.ErrTooManyFiles
	// ErrUnknownTree is wrapped by the error of Changed for a hash whose content
	// was lost with the state folder and is not in the repository either.
	ErrUnknownTree = tree.ErrUnknown

	errNoStateFolder = errors.New("a session's trees need a state folder")
)

// Trees hashes one session's workspace. Any number of goroutines and processes
// may use the same state folder at once.
type Trees struct{ hasher *tree.Hasher }

// Begin freezes git's filters, attributes, ignore rules and sparse checkout, as
// they are now, into stateDir: a folder outside the workspace that belongs to
// one session. Later changes to them hide no edit and run no program.
//
// Calling it again on the same folder adopts the rules of that moment, and
// keeps earlier hashes good for Changed.
func Begin(ctx context.Context, dir, stateDir string) (*Trees, error) {
	if stateDir == "" {
		return nil, errNoStateFolder
	}
	return wrap(tree.Begin(ctx, dir, stateDir))
}

// Resume opens what Begin left, given the RulesDigest that it had. If stateDir
// was lost, the rules are frozen anew; see RulesLost.
func Resume(ctx context.Context, dir, stateDir, rulesDigest string) (*Trees, error) {
	if stateDir == "" {
		return nil, errNoStateFolder
	}
	return wrap(tree.Resume(ctx, dir, stateDir, rulesDigest))
}

func wrap(h *tree.Hasher, err error) (*Trees, error) {
	if err != nil {
		return nil, err
	}
	return &Trees{h}, nil
}

// RulesDigest identifies the frozen rules. Keep it in the record, for Resume.
func (t *Trees) RulesDigest() string { return t.hasher.RulesDigest() }

// RulesLost reports that the state folder was lost and the rules had changed by
// then. The newer ignore rules apply, and no filter is run.
func (t *Trees) RulesLost() bool { return t.hasher.RulesLost() }

// InGit reports whether the workspace is in a repository that does not ignore
// all of it. If not, hashes are those of a SHA-1 repository of the same files.
func (t *Trees) InGit() bool { return t.hasher.InGit() }

// Hash gives the id, in hex, of the tree that "git add -A" and a commit would
// give the workspace's folder, less .lockstep/notes and .lockstep/records.
//
// A submodule or nested repository with uncommitted work stands as a plain
// folder, so that edits in it count; no commit has that hash.
func (t *Trees) Hash(ctx context.Context) (string, error) { return t.hasher.Hash(ctx) }

// Changed lists, sorted, the paths whose content or mode differs between two
// results of Hash. A rename is both of its paths.
func (t *Trees) Changed(ctx context.Context, from, to string) ([]string, error) {
	return t.hasher.Changed(ctx, from, to)
}

// Watches reports whether an edit at a path, which need not exist, could show in
// Changed. It is false for ignored files, .git, notes and records, which a hook
// should therefore not hold to a scope.
func (t *Trees) Watches(ctx context.Context, path string) (bool, error) {
	return t.hasher.Watches(ctx, path)
}

// HashNow is Hash with no session: it applies the rules, and runs the filters,
// that the repository has now.
func HashNow(ctx context.Context, dir string) (string, error) { return tree.HashNow(ctx, dir) }

// TreeOf gives what Hash would for a clean checkout of a revision.
func TreeOf(ctx context.Context, dir, rev string) (string, error) {
	return tree.OfRevision(ctx, dir, rev)
}

// Blob is one version of a file. The zero value stands for a file that is absent.
type Blob = tree.Blob

// Files lists by path the files of a result of Hash or Patch.
func (t *Trees) Files(ctx context.Context, hash string) (map[string]Blob, error) {
	return t.hasher.Files(ctx, hash)
}

// FilesOfCommit lists by path the workspace's files in a commit. A submodule is one entry.
func (t *Trees) FilesOfCommit(ctx context.Context, commit string) (map[string]Blob, error) {
	return t.hasher.FilesOfCommit(ctx, commit)
}

// FilesOfSubmodule lists, by path in the workspace, a submodule's files in one of its commits, and tells whether that is checked out.
func (t *Trees) FilesOfSubmodule(ctx context.Context, path, commit string) (files map[string]Blob, checkedOut bool) {
	return t.hasher.FilesOfSubmodule(ctx, path, commit)
}

// Patch returns the hash of a tree with some files replaced, added or removed.
func (t *Trees) Patch(ctx context.Context, hash string, files map[string]Blob) (string, error) {
	return t.hasher.Patch(ctx, hash, files)
}

// BlobID gives the id of a file with that content, as long as no attribute converts it.
func (t *Trees) BlobID(content []byte) string { return t.hasher.BlobID(content) }

// Repository gives the repository that holds the workspace, and the workspace's path in it: empty,
// or ending in a slash. Use it only if InGit is true.
func (t *Trees) Repository() (repo Repository, prefix string) { return t.hasher.Repository() }
