package tree

import (
	"os"

	"github.com/lockstep/lockstep/enforcement/workspace/gitrules"
)

// useIndexNames gives each child of a folder the name that the index has for it, if the two differ only
// in case. Under core.ignorecase git keeps that name, whatever the file system reports.
func (w *walk) useIndexNames(at position, children []entry) {
	tracked := map[string]bool{}
	byLowerCase := map[string]string{}
	for _, name := range at.index().Names(at.path) {
		tracked[name] = true
		byLowerCase[gitrules.LowerASCII(name)] = name
	}
	listed := make(map[string]bool, len(children))
	for _, child := range children {
		listed[child.name] = true
	}
	for i, child := range children {
		if tracked[child.name] {
			continue
		}
		inIndex, found := byLowerCase[gitrules.LowerASCII(child.name)]
		if !found {
			continue
		}
		if _, err := os.Lstat(at.top + at.path + inIndex); err == nil && !listed[inIndex] {
			children[i].name = inIndex
			listed[inIndex] = true
		} else {
			// The file system tells the two names apart, although git is told that it does not.
			w.appendPath(&w.caseClashes, at.inWorkspace(at.path+child.name))
		}
	}
}
