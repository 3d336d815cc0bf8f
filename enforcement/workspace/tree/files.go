package tree

import (
	"context"
	"encoding/hex"
	"fmt"
	"hash"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/enforcement/workspace/scope"
)

// Blob is one version of a file. The zero value stands for a file that is absent.
type Blob struct {
	Mode uint32 `json:"mode,omitempty"`
	ID   string `json:"id,omitempty"` // in hex
}

// IsLink reports whether the content is the target of a symbolic link.
func (b Blob) IsLink() bool { return b.Mode == modeSymlink }

// IsExecutable reports whether the file may be run.
func (b Blob) IsExecutable() bool { return b.Mode == modeExecutable }

// IsSubmodule reports whether the ID is a submodule's commit, and so has no content.
func (b Blob) IsSubmodule() bool { return b.Mode == modeSubmodule }

// load adds the objects of a tree that Hash or Patch returned, and returns its root.
func (h *Hasher) load(ctx context.Context, tree string, into objects) (treeItem, error) {
	id, err := hex.DecodeString(tree)
	if err != nil || len(id) != newHash(h.rules.Repo.SHA256).Size() {
		return treeItem{}, fmt.Errorf("%w: %q is not a tree hash of this workspace", ErrUnknown, tree)
	}
	found := h.store.loadTrees(string(id), into)
	if !found {
		found = h.loadCommitted(ctx, string(id), into)
	}
	if found {
		root := treeItem{modeFolder, string(id)}
		h.loadSubmodules(ctx, into, root)
		return root, nil
	}
	if ctx.Err() != nil {
		return treeItem{}, ctx.Err()
	}
	return treeItem{}, fmt.Errorf("%w: %s is neither in the session's state folder nor in the repository", ErrUnknown, tree)
}

// Files lists the files of a result of [Hasher.Hash] or [Hasher.Patch] by path, including those of
// checked-out submodules.
func (h *Hasher) Files(ctx context.Context, tree string) (map[string]Blob, error) {
	all := objects{}
	root, err := h.load(ctx, tree, all)
	if err != nil {
		return nil, err
	}
	files := map[string]Blob{}
	all.list(files, root)
	return files, nil
}

// list adds all the files below a folder to files.
func (o objects) list(files map[string]Blob, folder treeItem) {
	o.walk("", folder, func(path string, item treeItem) bool {
		if item.mode != modeFolder && item.mode != modeSubmodule {
			files[path] = item.blob()
		}
		return true
	})
}

// Patch returns the hash of a tree with some files replaced, added or removed, and keeps its content as Hash does.
func (h *Hasher) Patch(ctx context.Context, tree string, files map[string]Blob) (string, error) {
	if len(files) == 0 {
		return tree, nil
	}
	all := objects{}
	item, err := h.load(ctx, tree, all)
	if err != nil {
		return "", err
	}
	hasher := newHash(h.rules.Repo.SHA256)
	root := all.applyPatch(hasher, item, files)
	id := all.add(hasher, &root)
	if _, err := h.store.saveTrees(id, all, ""); err != nil {
		return "", fmt.Errorf("cannot keep the tree in the session's state: %w", err)
	}
	return hex.EncodeToString([]byte(id)), nil
}

// applyPatch returns a folder's entries with some files replaced, added or removed. The paths in files
// are relative to the folder. A submodule in files keeps its patched content, under the commit that
// files names.
func (o objects) applyPatch(hasher hash.Hash, folder treeItem, files map[string]Blob) entry {
	items := map[string]treeItem{}
	for name, item := range o.open(folder) {
		items[name] = item
	}
	below := map[string]map[string]Blob{}
	for path, blob := range files {
		name, rest, nested := strings.Cut(path, "/")
		if !nested && blob.IsSubmodule() {
			if _, exists := items[name]; !exists {
				items[name] = treeItem{}
			}
			continue
		}
		if !nested {
			id, _ := hex.DecodeString(blob.ID)
			items[name] = treeItem{uint64(blob.Mode), string(id)}
			continue
		}
		if below[name] == nil {
			below[name] = map[string]Blob{}
		}
		below[name][rest] = blob
	}
	for name := range below {
		replacedByFile := files[name].Mode != 0 && !files[name].IsSubmodule()
		if replacedByFile {
			delete(below, name)
		} else if _, exists := items[name]; !exists {
			items[name] = treeItem{}
		}
	}
	result := entry{mode: modeFolder}
	for name, item := range items {
		child := entry{mode: uint32(item.mode), id: item.id}
		if item.mode == modeFolder || below[name] != nil {
			child = o.applyPatch(hasher, item, below[name])
		}
		if moved := files[name]; moved.IsSubmodule() {
			child = o.applyPatch(hasher, item, below[name])
			commit, _ := hex.DecodeString(moved.ID)
			child.checkout = &checkout{commit: string(commit), tree: o.add(hasher, &child)}
		}
		child.name = name
		result.children = append(result.children, child)
	}
	return result
}

// Repository returns the repository that contains the workspace, and the workspace's path in it, which
// is empty or ends in a slash. Use it only if [Hasher.InGit] is true.
func (h *Hasher) Repository() (repo git.Repo, prefix string) { return h.rules.Repo, h.rules.Prefix }

// FilesOfCommit lists the workspace's files in a commit. A submodule is one entry.
func (h *Hasher) FilesOfCommit(ctx context.Context, commit string) (map[string]Blob, error) {
	listed, err := h.rules.Repo.Files(ctx, commit, h.rules.Prefix)
	return byPath("", listed), err
}

// byPath indexes files by their path after prefix, without notes and records.
func byPath(prefix string, listed []git.File) map[string]Blob {
	files := make(map[string]Blob, len(listed))
	for _, f := range listed {
		if !scope.IsNoteOrRecord(prefix + f.Path) {
			files[prefix+f.Path] = Blob{f.Mode, hex.EncodeToString([]byte(f.ID))}
		}
	}
	return files
}

// BlobID returns the hex id of a file with this content, provided that no attribute converts it.
func (h *Hasher) BlobID(content []byte) string {
	hash := newHash(h.rules.Repo.SHA256)
	startObject(hash, "blob", int64(len(content)))
	hash.Write(content)
	return hex.EncodeToString(hash.Sum(nil))
}
