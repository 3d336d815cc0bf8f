// Package scratch keeps a copy of a project in Lockstep's home. Commands run there on trees that the
// user's checkout does not have: the base, a mix of base and change, or a change with a planted fault.
// Start reading at [Open] and [Copy.Sync].
//
// All of the project is copied and nothing of it is linked, so that a run cannot write to its files through
// the copy. The copy is kept between sessions, and only what differs is written again. This package
// must never write outside its own folder.
//
// This package is not part of the promised API.
package scratch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/lockstep/lockstep/enforcement/workspace/changes"
	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/internal/atomicfile"
)

const (
	lockRetry = 50 * time.Millisecond
	// maxIdle is how long the copy of a project is kept after its last use.
	maxIdle = 14 * 24 * time.Hour
)

// Copy is a project's scratch copy. One process at a time has it open.
type Copy struct {
	store  changes.Store
	folder string
	lock   *flock.Flock
	// original is the top of the user's repository, and root its counterpart here.
	checkout, root string
	// files is root, opened so that no write can follow a link out of it.
	files *os.Root
	// prefix is the workspace's path below both: empty, or ending in a slash.
	prefix string

	// present is the workspace's tree as it was when the untracked files were listed.
	checkoutFiles map[string]tree.Blob
	// untracked holds, by path from the root, what no tree has: ignored files, and those outside the workspace.
	untracked map[string]fileSpec
	written   map[string]writtenFile
	// laid is false until the first Lay, which alone looks inside folders of installed dependencies.
	synced bool
}

// writtenFile records a file as it was written to the copy, so that a later change to it is noticed.
type writtenFile struct {
	Version, Stamp string
}

// Folder returns the folder for a workspace's copy and everything else that is cached for it. The
// argument copies is the folder of all copies.
func Folder(copies, workspaceDir string) string {
	sum := sha256.Sum256([]byte(workspaceDir))
	return filepath.Join(copies, fmt.Sprintf("%x", sum[:8]))
}

// Open waits until no other process uses the workspace's copy. The caller must close it.
func Open(ctx context.Context, copies string, store changes.Store) (*Copy, error) {
	c := &Copy{store: store, folder: Folder(copies, store.Workspace), checkout: store.Workspace, written: map[string]writtenFile{}}
	if store.Trees.InGit() {
		repo, prefix := store.Trees.Repository()
		c.checkout = repo.WorkTree
		c.prefix = prefix
	}
	if err := os.MkdirAll(copies, 0o700); err != nil {
		return nil, err
	}
	c.lock = flock.New(c.folder + ".lock")
	if _, err := c.lock.TryLockContext(ctx, lockRetry); err != nil {
		return nil, err
	}
	if err := c.prepare(ctx); err != nil {
		c.release()
		return nil, err
	}
	removeIdle(copies, c.folder)
	return c, nil
}

// prepare opens the copy's folder, and brings its repository and its list of untracked files up to
// date.
func (c *Copy) prepare(ctx context.Context) (err error) {
	if err := c.listUntracked(ctx); err != nil {
		return err
	}
	if err := c.createRoot(); err != nil {
		return err
	}
	c.files, err = os.OpenRoot(c.root)
	if err != nil {
		return err
	}
	if encoded, err := os.ReadFile(c.listPath()); err == nil {
		_ = gob.NewDecoder(bytes.NewReader(encoded)).Decode(&c.written) // what is not listed is written again
	}
	if err := c.writeRepository(ctx); err != nil {
		return err
	}
	return c.writeSiteCustomize()
}

func (c *Copy) listPath() string { return filepath.Join(c.folder, "written") }

// Dir is the workspace's folder in the copy.
func (c *Copy) Dir() string { return filepath.Join(c.root, c.prefix) }

// Close lets other processes use the copy.
func (c *Copy) Close() {
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(c.written); err == nil {
		_ = atomicfile.WriteCache(c.listPath(), encoded.Bytes()) // Without it, the next use is only slower.
	}
	c.release()
}

func (c *Copy) release() {
	if c.files != nil {
		_ = c.files.Close()
	}
	_ = c.lock.Unlock()
}

// removeIdle deletes the other projects' copies that have not been used for a long time.
func removeIdle(copies, own string) {
	entries, _ := os.ReadDir(copies)
	for _, entry := range entries {
		folder := filepath.Join(copies, entry.Name())
		info, err := entry.Info()
		if err != nil || !entry.IsDir() || folder == own || time.Since(info.ModTime()) < maxIdle {
			continue
		}
		lock := flock.New(folder + ".lock")
		if locked, _ := lock.TryLock(); locked {
			_ = removeAll(folder)
			_ = lock.Unlock()
		}
	}
}
