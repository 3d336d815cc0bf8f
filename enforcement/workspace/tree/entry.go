package tree

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/git"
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
	ignored  bool     // matches an ignore rule, and is here only because git tracks it
	stat     fileStat // zero if the file must be read again next time
	id       string   // raw bytes
	children []entry
	checkout *checkout // set on the top folder of a nested repository
}

// fileStat is the part of a file's stat data that any edit changes.
type fileStat struct{ modified, changed, size, inode int64 }

// checkout is the commit that a nested repository has checked out, and that commit's tree, as raw
// bytes.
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
