package tree

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace/manifest"
)

// treeItem is an entry of a tree object, without its name. The zero value stands for an absent entry.
type treeItem struct {
	mode uint64
	id   string
}

func (it treeItem) blob() Blob { return Blob{uint32(it.mode), hex.EncodeToString([]byte(it.id))} }

// open returns the entries of a folder, or of a submodule whose content is known.
func (o objects) open(it treeItem) map[string]treeItem {
	if it.mode != modeFolder && it.mode != modeSubmodule {
		return nil
	}
	items := map[string]treeItem{}
	for body := o[it.id]; body != ""; {
		head, rest, _ := strings.Cut(body, "\x00")
		if len(rest) < len(it.id) {
			break
		}
		octal, name, _ := strings.Cut(head, " ")
		mode, _ := strconv.ParseUint(octal, 8, 32)
		items[name] = treeItem{mode, rest[:len(it.id)]}
		body = rest[len(it.id):]
	}
	return items
}

// walk calls visit for each entry below a folder, in no order. It enters a folder or a submodule if visit returns true.
func (o objects) walk(prefix string, folder treeItem, visit func(path string, item treeItem) bool) {
	for name, item := range o.open(folder) {
		enter := visit(prefix+name, item)
		if enter && (item.mode == modeFolder || item.mode == modeSubmodule) {
			o.walk(prefix+name+"/", item, visit)
		}
	}
}

// leaves lists the files and submodules below a folder. It lists a submodule's files in its place if
// expand, which may be nil, returns true.
func (o objects) leaves(folder treeItem, expand func(path string, submodule treeItem) bool) []manifest.File {
	var files []manifest.File
	o.walk("", folder, func(path string, item treeItem) bool {
		enter := item.mode == modeFolder || item.mode == modeSubmodule && expand != nil && expand(path, item)
		if !enter {
			files = append(files, manifest.File{Path: path, Mode: uint32(item.mode), ID: item.id})
		}
		return enter
	})
	return files
}

// find returns the entry at a path below a folder, or the zero value.
func (o objects) find(folder treeItem, path string) treeItem {
	item := folder
	for name := range strings.SplitSeq(path, "/") {
		item = o.open(item)[name]
	}
	return item
}

// diff appends the paths at or below path that differ. A zero item is absent.
func (o objects) diff(paths []string, path string, from, to treeItem) []string {
	if from == to {
		return paths
	}
	prefix := path
	if path != "" {
		prefix += "/"
	}
	countBefore := len(paths)
	before := o.open(from)
	after := o.open(to)
	for name, item := range before {
		paths = o.diff(paths, prefix+name, item, after[name])
	}
	for name, item := range after {
		if _, done := before[name]; !done {
			paths = o.diff(paths, prefix+name, treeItem{}, item)
		}
	}
	// A submodule with uncommitted edits is hashed as a folder. Report the edits then, but not the submodule itself.
	submoduleEdited := from.mode == modeSubmodule && to.mode == modeFolder || from.mode == modeFolder && to.mode == modeSubmodule
	isLeaf := func(item treeItem) bool { return item.mode != 0 && item.mode != modeFolder }
	if (isLeaf(from) || isLeaf(to)) && !(submoduleEdited && len(paths) > countBefore) {
		paths = append(paths, path)
	}
	return paths
}
