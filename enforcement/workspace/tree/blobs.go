package tree

import (
	"bytes"
	"context"
	"errors"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/lockstep/lockstep/internal/filekind"
)

// finish sets the id of every file that the walk found.
func (w *walk) finish() error {
	for _, r := range w.repos {
		if err := w.hashFiles(r); err != nil {
			return err
		}
	}
	if err := w.dropNewlyIgnored(); err != nil {
		return err
	}
	// Add the sparse checkout's absent files last, since inserting moves the entries that toHash points to.
	for _, r := range slices.Backward(w.repos) {
		w.addSparseFiles(r)
	}
	return context.Cause(w.ctx)
}

// blobReader hashes files as git blobs, and reuses its buffer from file to file.
type blobReader struct {
	hash   hash.Hash
	buffer []byte
	hasCR  bool
}

// read leaves the file's id in b.hash. It returns fs.ErrNotExist if the path is no longer a regular
// file.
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
	}
	if !filekind.IsFile(info) {
		return fs.ErrNotExist
	}
	// A file that is being written gets an id that no finished version has, and
	// its stat data makes the next hash read it again.
	startObject(b.hash, "blob", info.Size())
	for left := info.Size(); left > 0 && ctx.Err() == nil; {
		n, err := f.Read(b.buffer[:min(left, int64(len(b.buffer)))])
		b.hash.Write(b.buffer[:n])
		b.hasCR = b.hasCR || bytes.IndexByte(b.buffer[:n], '\r') >= 0
		left -= int64(n)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
	}
	return nil
}
