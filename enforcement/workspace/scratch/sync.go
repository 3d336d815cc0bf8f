package scratch

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/internal/atomicfile"
	"github.com/lockstep/lockstep/internal/filestamp"
	"github.com/lockstep/lockstep/internal/junction"
)

const (
	// maxSyncAttempts limits how often a tree is written again because the agent edited a file while it was copied.
	maxSyncAttempts = 5
	// maxRelocatedBytes keeps programs out of the files whose text is rewritten.
	maxRelocatedBytes = 1 << 20
)

// Tree is what the workspace's folder in the copy is to hold.
type Tree struct {
	Files map[string]tree.Blob
	// Overrides are contents that stand in place of Files. A nil one removes its file.
	Overrides map[string][]byte
	// WithoutSecrets leaves out ignored files that usually hold credentials.
	WithoutSecrets bool
}

// fileSpec is one file that the copy is to hold.
type fileSpec struct {
	// version changes whenever the content does.
	version string
	mode    fs.FileMode
	// source is the file to copy. Without one, content is written.
	source  string
	content []byte
	// relocate means that the checkout's path in the text is replaced by the copy's.
	relocate bool
	// differs means that the checkout has another version, from which its ignored build output was made.
	differs bool
}

// Sync updates the copy so that it holds a tree, and the checkout's untracked files.
func (c *Copy) Sync(ctx context.Context, treeHash Tree) error {
	for range maxSyncAttempts {
		wanted, err := c.wantedFiles(ctx, treeHash)
		if err != nil {
			return err
		}
		copied, err := c.apply(ctx, wanted)
		if err != nil {
			return err
		}
		c.synced = true
		if len(copied) == 0 {
			return nil
		}
		if stable, err := c.confirmCopied(ctx, copied); err != nil || stable {
			return err
		}
	}
	return errors.New("the project's files kept changing while they were copied")
}

// confirmCopied hashes the checkout again, and forgets the files that were edited while they were copied from it.
func (c *Copy) confirmCopied(ctx context.Context, copied []string) (stable bool, err error) {
	now, err := c.store.CurrentFiles(ctx)
	if err != nil {
		return false, err
	}
	stable = true
	for _, name := range copied {
		inWorkspace := strings.TrimPrefix(name, c.prefix)
		if now[inWorkspace] != c.checkoutFiles[inWorkspace] {
			delete(c.written, name)
			stable = false
		}
	}
	c.checkoutFiles = now
	return stable, nil
}

// wantedFiles returns the files that the copy must hold for a tree, and fetches the contents that the
// checkout lacks.
func (c *Copy) wantedFiles(ctx context.Context, treeHash Tree) (map[string]fileSpec, error) {
	wanted := maps.Clone(c.untracked)
	if treeHash.WithoutSecrets {
		maps.DeleteFunc(wanted, func(name string, _ fileSpec) bool { return holdsSecrets(name) })
	}
	var stored []tree.Blob
	for name, blob := range treeHash.Files {
		isRemoved := c.store.Layout.Removed[name]
		if !isRemoved && c.store.Layout.Covers(name) {
			continue
		}
		file := fileSpec{version: fmt.Sprint(blob), mode: modeOf(blob), source: filepath.Join(c.store.Workspace, name)}
		if c.checkoutFiles[name] != blob || isRemoved {
			file.source = c.store.Path(blob)
			file.differs = true
			stored = append(stored, blob)
		}
		wanted[c.prefix+name] = file
	}
	for name, content := range treeHash.Overrides {
		if content == nil {
			delete(wanted, c.prefix+name)
			continue
		}
		version := fmt.Sprintf("%x", sha256.Sum256(content))
		wanted[c.prefix+name] = fileSpec{version: version, mode: modeOf(treeHash.Files[name]).Perm(), content: content, differs: true}
	}
	return wanted, c.store.Fetch(ctx, stored)
}

func modeOf(blob tree.Blob) fs.FileMode {
	switch {
	case blob.IsLink():
		return fs.ModeSymlink | 0o644
	case blob.IsExecutable():
		return 0o755
	}
	return 0o644
}

func holdsSecrets(name string) bool {
	base := path.Base(name)
	return base == ".env" || base == ".envrc" || base == ".npmrc" || base == ".netrc" || strings.HasPrefix(base, ".env.")
}

// apply removes what is not wanted and writes what is missing. It returns the tracked files that it copied from the checkout.
func (c *Copy) apply(ctx context.Context, wanted map[string]fileSpec) (copied []string, err error) {
	folders := map[string]bool{}
	for name, file := range wanted {
		addFolders(folders, name)
		if file.mode.IsDir() {
			folders[name] = true
		}
	}
	// A mixed tree can have a link or a file where its other half has a folder. The folder wins.
	maps.DeleteFunc(wanted, func(name string, file fileSpec) bool { return folders[name] && !file.mode.IsDir() })
	pending := maps.Clone(wanted)
	if err := c.removeStale("", pending, folders); err != nil {
		return nil, err
	}
	maps.DeleteFunc(c.written, func(name string, _ writtenFile) bool { return wanted[name].version == "" })
	for name, file := range pending {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		_, isUntracked := c.untracked[name]
		fromCheckout := !file.differs && !isUntracked
		if fromCheckout {
			copied = append(copied, name)
		}
		err := c.write(name, file)
		switch {
		case errors.Is(err, fs.ErrNotExist) && !file.differs:
			// The agent may delete a file at any time. If it was tracked, the next hash shows that.
		case errors.Is(err, fs.ErrPermission) && isUntracked:
			// An ignored file that cannot be read is left out.
		case errors.Is(err, fs.ErrNotExist):
			return nil, fmt.Errorf("the earlier content of %s is neither in git nor in Lockstep's home", name)
		case err != nil:
			return nil, err
		}
	}
	return copied, nil
}

// removeStale removes from a folder of the copy what is not wanted, and from pending what is there already.
func (c *Copy) removeStale(folder string, pending map[string]fileSpec, folders map[string]bool) error {
	entries, err := os.ReadDir(filepath.Join(c.root, folder))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		target := filepath.Join(c.root, name)
		switch {
		case name == ".git":
			// writeRepository manages it.
		case entry.IsDir() && folders[name] && c.synced && holdsDependencies(target):
			maps.DeleteFunc(pending, func(below string, file fileSpec) bool {
				return strings.HasPrefix(below, name+"/") && c.written[below].Version == file.version
			})
		case entry.IsDir() && folders[name]:
			err = c.removeStale(name, pending, folders)
		case entry.IsDir() && pending[name].version == "" && (isBuildCache(target) || isCacheOfDependencies(name)):
			// The copy keeps its own caches.
		case !entry.IsDir() && c.isCurrent(name, entry, pending[name]):
			delete(pending, name)
		default:
			err = removeAll(target)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// isCurrent reports whether a file in the copy is already the wanted version.
func (c *Copy) isCurrent(name string, entry fs.DirEntry, file fileSpec) bool {
	// Build output that was just copied from the checkout must be older than the sources that it was not made from.
	if file.version == "" || file.differs && !c.synced {
		return false
	}
	return c.written[name] == writtenFile{file.version, fmt.Sprint(filestamp.Of(entry.Info()))}
}

func (c *Copy) write(name string, file fileSpec) error {
	if file.mode.IsDir() {
		return c.files.MkdirAll(name, 0o755)
	}
	if err := c.files.MkdirAll(path.Dir(name), 0o755); err != nil {
		return err
	}
	_ = atomicfile.Retry(func() error { return c.files.Remove(name) }) // so that nothing is written through a link
	var err error
	if file.mode&fs.ModeSymlink != 0 {
		err = c.writeLink(name, file)
	} else {
		err = c.writeFile(name, file)
	}
	if err != nil {
		return err
	}
	c.written[name] = writtenFile{file.version, fmt.Sprint(filestamp.Of(c.files.Lstat(name)))}
	return nil
}

func (c *Copy) writeFile(name string, file fileSpec) error {
	if file.source == "" {
		return c.files.WriteFile(name, file.content, file.mode.Perm())
	}
	source, err := os.Open(file.source)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	var content io.Reader = source
	if file.relocate && info.Size() <= maxRelocatedBytes {
		text, err := io.ReadAll(source)
		if err != nil {
			return err
		}
		if bytes.IndexByte(text, 0) < 0 {
			text = []byte(c.Relocate(string(text)))
		}
		content = bytes.NewReader(text)
	}
	destination, err := c.files.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, file.mode.Perm()|0o600)
	if err != nil {
		return err
	}
	_, copyErr := io.Copy(destination, content)
	closeErr := destination.Close()
	if err := errors.Join(copyErr, closeErr); err != nil {
		return err
	}
	// Make and Cargo compare file times. A source that replaces another must look new, and all else as old as it is.
	_, isUntracked := c.untracked[name]
	_, replaces := c.written[name]
	if isUntracked || !replaces && !file.differs {
		return c.files.Chtimes(name, time.Time{}, info.ModTime())
	}
	return nil
}

// writeLink points a link that leads into the checkout at the same place in the copy.
func (c *Copy) writeLink(name string, file fileSpec) error {
	destination, err := os.Readlink(file.source)
	if err != nil {
		// The store keeps a link as a file that holds its target, and so does git where links are not supported.
		text, err := os.ReadFile(file.source)
		if err != nil {
			return err
		}
		destination = filepath.FromSlash(string(text))
	}
	leavesTheCopy := !filepath.IsLocal(filepath.Join(filepath.Dir(name), destination))
	if !filepath.IsAbs(destination) && leavesTheCopy {
		destination = filepath.Join(c.checkout, filepath.Dir(name), destination)
	}
	if isJunction(file.source) {
		return junction.Create(c.Relocate(destination), filepath.Join(c.root, name))
	}
	return c.files.Symlink(c.Relocate(destination), name)
}

// removeAll also removes folders that a tool has made read-only, as Go does with its modules.
func removeAll(target string) error {
	if err := atomicfile.RemoveAll(target); err == nil {
		return nil
	}
	_ = filepath.WalkDir(target, func(name string, entry fs.DirEntry, _ error) error {
		if entry != nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return atomicfile.RemoveAll(target)
}
