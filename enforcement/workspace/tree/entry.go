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

// Git's modes. An entry of mode 0 is left out of its tree.
const (
	modeFile       = 0o100644
	modeExecutable = 0o100755
	modeSymlink    = 0o120000
	modeFolder     = 0o040000
	modeSubmodule  = 0o160000
)

// entry is a file or folder of the workspace.
type entry struct {
	name     string
	mode     uint32
	ignored  bool   // matches an ignore rule, and is here only because git tracks it
	stamp    stamp  // zero if the file must be read again next time
	id       string // raw bytes
	children []entry
	checkout *checkout // set on the top folder of a nested repository
}

// stamp is the facts about a file that any edit changes.
type stamp struct{ modified, changed, size, inode int64 }

type checkout struct{ commit, tree string }

func (e *entry) find(name string) (int, bool) {
	return slices.BinarySearchFunc(e.children, name, func(c entry, name string) int { return strings.Compare(c.name, name) })
}

// insert adds a file that is not on disk, unless something is in its place.
func (e *entry) insert(path string, f git.File) {
	name, rest, deeper := strings.Cut(path, "/")
	i, found := e.find(name)
	if !found {
		child := entry{name: name, mode: f.Mode, id: f.ID, ignored: true}
		if deeper {
			child.mode = modeFolder
			child.id = ""
		}
		e.children = slices.Insert(e.children, i, child)
	}
	if deeper && e.children[i].mode == modeFolder {
		e.children[i].insert(rest, f)
	}
}

func newHash(sha256Format bool) hash.Hash {
	if sha256Format {
		return sha256.New()
	}
	return sha1.New()
}

func startObject(h hash.Hash, kind string, size int64) {
	h.Reset()
	h.Write(append(strconv.AppendInt([]byte(kind+" "), size, 10), 0))
}

// objects maps an id to the body of a tree. A submodule's commit maps to the
// body of its tree, so that a comparison can look inside.
type objects map[string]string

// add stores the trees of a folder and all below it, and returns its id.
func (o objects) add(h hash.Hash, folder *entry) string {
	type item struct {
		name, id string
		mode     uint32
	}
	items := make([]item, 0, len(folder.children))
	size := 0
	for i := range folder.children {
		c := &folder.children[i]
		it := item{c.name, c.id, c.mode}
		if c.mode == modeFolder {
			it.id = o.add(h, c)
			if c.checkout != nil && c.checkout.tree == it.id {
				o[c.checkout.commit] = o[it.id]
				it.id = c.checkout.commit
				it.mode = modeSubmodule
			} else if o[it.id] == "" {
				continue
			}
		}
		if it.mode != 0 {
			items = append(items, it)
			size += len(it.name) + len(it.id) + len("100644 \x00")
		}
	}
	// Git sorts a folder as if its name ended in a slash.
	byteAt := func(it item, i int) byte {
		if i < len(it.name) {
			return it.name[i]
		} else if it.mode == modeFolder {
			return '/'
		}
		return 0
	}
	slices.SortFunc(items, func(a, b item) int {
		n := min(len(a.name), len(b.name))
		return cmp.Or(strings.Compare(a.name[:n], b.name[:n]), cmp.Compare(byteAt(a, n), byteAt(b, n)))
	})
	body := make([]byte, 0, size)
	for _, it := range items {
		body = append(strconv.AppendUint(body, uint64(it.mode), 8), ' ')
		body = append(append(append(body, it.name...), 0), it.id...)
	}
	startObject(h, "tree", int64(len(body)))
	h.Write(body)
	id := string(h.Sum(nil))
	o[id] = string(body)
	return id
}

// addFiles stores the trees of a revision's files.
func (o objects) addFiles(h hash.Hash, files []git.File) string {
	root := entry{mode: modeFolder}
	for _, f := range files {
		if !scope.IsNoteOrRecord(f.Path) {
			root.insert(f.Path, f)
		}
	}
	return o.add(h, &root)
}
