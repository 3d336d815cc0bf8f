package tree

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"hash"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/git"
	"github.com/lockstep/lockstep/enforcement/workspace/scope"
)

// objects maps an id to the body of a tree. A submodule's commit maps to the
// body of its tree, so that a comparison can look inside.
type objects map[string]string

// add stores the tree of a folder and those of all folders below it, and returns the folder's id.
func (o objects) add(h hash.Hash, folder *entry) string {
	items := make([]namedItem, 0, len(folder.children))
	for i := range folder.children {
		child := &folder.children[i]
		item := namedItem{name: child.name, id: child.id, mode: child.mode}
		if child.mode == modeFolder {
			item.id = o.add(h, child)
			if child.checkout != nil && child.checkout.tree == item.id {
				// A nested repository without uncommitted edits is a submodule.
				if o[item.id] != "" { // The same commit may be checked out at another path.
					o[child.checkout.commit] = o[item.id]
				}
				item.id = child.checkout.commit
				item.mode = modeSubmodule
			} else if o[item.id] == "" {
				continue // Git stores no empty folder.
			}
		}
		if item.mode != 0 {
			items = append(items, item)
		}
	}
	body := encodeTree(items)
	startObject(h, "tree", int64(len(body)))
	h.Write(body)
	id := string(h.Sum(nil))
	o[id] = string(body)
	return id
}

// namedItem is one entry of a git tree object.
type namedItem struct {
	name string
	id   string // raw bytes
	mode uint32
}

// sortByte returns byte i of the name by which git sorts an item. A folder's name ends in a slash there.
func (item namedItem) sortByte(i int) byte {
	switch {
	case i < len(item.name):
		return item.name[i]
	case item.mode == modeFolder:
		return '/'
	}
	return 0
}

// encodeTree sorts the items as git does, and returns the body of their tree object.
func encodeTree(items []namedItem) []byte {
	slices.SortFunc(items, func(a, b namedItem) int {
		n := min(len(a.name), len(b.name))
		return cmp.Or(strings.Compare(a.name[:n], b.name[:n]), cmp.Compare(a.sortByte(n), b.sortByte(n)))
	})
	size := 0
	for _, item := range items {
		size += len(item.name) + len(item.id) + len("100644 \x00")
	}
	body := make([]byte, 0, size)
	for _, item := range items {
		body = strconv.AppendUint(body, uint64(item.mode), 8)
		body = append(body, ' ')
		body = append(body, item.name...)
		body = append(body, 0)
		body = append(body, item.id...)
	}
	return body
}

// addFiles stores the trees of the workspace's files in a revision, without notes and records.
func (o objects) addFiles(h hash.Hash, files []git.File) string {
	return o.addAllFiles(h, slices.DeleteFunc(slices.Clone(files), func(f git.File) bool { return scope.IsNoteOrRecord(f.Path) }))
}

// addAllFiles stores the trees that hold these files, and returns the id of their root.
func (o objects) addAllFiles(h hash.Hash, files []git.File) string {
	root := entry{mode: modeFolder}
	for _, f := range files {
		root.insert(f.Path, f)
	}
	return o.add(h, &root)
}

func newHash(sha256Format bool) hash.Hash {
	if sha256Format {
		return sha256.New()
	}
	return sha1.New()
}

// startObject resets h and writes the header of a git object to it.
func startObject(h hash.Hash, kind string, size int64) {
	h.Reset()
	header := strconv.AppendInt([]byte(kind+" "), size, 10)
	h.Write(append(header, 0))
}
