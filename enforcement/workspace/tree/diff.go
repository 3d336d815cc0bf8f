package tree

import (
	"strconv"
	"strings"
)

type treeItem struct {
	mode uint64
	id   string
}

// open lists a folder, or a submodule whose content is known.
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

// diff appends the paths at or below path that differ. A zero item is absent.
func (o objects) diff(paths []string, path string, from, to treeItem) []string {
	if from == to {
		return paths
	}
	prefix := path
	if path != "" {
		prefix += "/"
	}
	count := len(paths)
	before := o.open(from)
	after := o.open(to)
	for name, it := range before {
		paths = o.diff(paths, prefix+name, it, after[name])
	}
	for name, it := range after {
		if _, done := before[name]; !done {
			paths = o.diff(paths, prefix+name, treeItem{}, it)
		}
	}
	// A submodule with uncommitted edits stands as a folder. Only the edits count.
	edited := from.mode == modeSubmodule && to.mode == modeFolder || from.mode == modeFolder && to.mode == modeSubmodule
	isLeaf := func(it treeItem) bool { return it.mode != 0 && it.mode != modeFolder }
	if (isLeaf(from) || isLeaf(to)) && !(edited && len(paths) > count) {
		paths = append(paths, path)
	}
	return paths
}
