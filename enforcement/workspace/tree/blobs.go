package tree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
)

// finish returns every file that the walk found its id.
func (w *walk) finish() error {
	for _, r := range w.repos {
		if err := w.read(r); err != nil {
			return err
		}
	}
	// Last, since it moves the entries that unread points to.
	for i := len(w.repos) - 1; i >= 0; i-- {
		r := w.repos[i]
		for _, path := range r.rules.Sparse {
			if f, ok := r.index().Lookup(path); ok {
				r.root.insert(path[len(r.prefix):], f)
			}
		}
	}
	return nil
}

// read hashes files as they are, and then has git hash those that its
// attributes may convert.
func (w *walk) read(r *repoWalk) error {
	if len(r.unread) == 0 {
		return nil
	}
	hasCR := make([]bool, len(r.unread))
	var next atomic.Int64
	var readers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), len(r.unread)) {
		readers.Go(func() {
			b := blobReader{hash: newHash(w.rules.Repo.SHA256), buffer: make([]byte, 64<<10)}
			for i := int(next.Add(1)) - 1; i < len(r.unread) && w.ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				u := r.unread[i]
				err := b.read(w.ctx, r.top+u.path, u.entry.mode)
				if errors.Is(err, fs.ErrNotExist) {
					u.entry.mode = 0
				} else if err != nil {
					w.fail(fmt.Errorf("cannot hash the workspace: %w", err))
				}
				u.entry.id = string(b.hash.Sum(nil))
				hasCR[i] = b.hasCR
			}
		})
	}
	readers.Wait()
	if err := context.Cause(w.ctx); err != nil || !w.rules.inGit() {
		return err
	}

	attributes := r.rules.foldAttributes()
	var paths []string
	for i, u := range r.unread {
		regular := u.entry.mode == modeFile || u.entry.mode == modeExecutable
		if regular && (attributes.Rewrites || hasCR[i] && (attributes.LineEnds || r.rules.AutoCRLF)) {
			paths = append(paths, u.path)
		}
	}
	if len(paths) == 0 {
		return nil
	}
	converted, err := r.repo.HashConverted(w.ctx, r.rules.Settings, attributes.Text, r.index(), paths)
	for _, u := range r.unread {
		if f, ok := converted.Lookup(u.path); ok {
			u.entry.id = f.ID
		}
	}
	return err
}

type blobReader struct {
	hash   hash.Hash
	buffer []byte
	hasCR  bool
}

func (b *blobReader) read(ctx context.Context, path string, mode uint32) error {
	b.hasCR = false
	if mode == modeSymlink {
		// Where links are not supported, a plain file holds the target.
		if target, err := os.Readlink(path); err == nil {
			startObject(b.hash, "blob", int64(len(target)))
			b.hash.Write([]byte(filepath.ToSlash(target)))
			return nil
		}
	}
	f, err := os.OpenFile(path, openFlags, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	} else if !info.Mode().IsRegular() {
		return fs.ErrNotExist
	}
	// A file that is being written gets an id that no finished version has, and
	// its stamp makes the next hash read it again.
	startObject(b.hash, "blob", info.Size())
	for left := info.Size(); left > 0 && ctx.Err() == nil; {
		n, err := f.Read(b.buffer[:min(left, int64(len(b.buffer)))])
		b.hash.Write(b.buffer[:n])
		b.hasCR = b.hasCR || bytes.IndexByte(b.buffer[:n], '\r') >= 0
		left -= int64(n)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}
