// Package manifest describes a tree in a few kilobytes, so that a record can name the paths in which
// another tree differs from it, even in a clone that has never had the first. Start reading at [New] and
// [Manifest.Diff].
//
// A manifest only explains a difference. It must never decide that two trees are equal, which is the
// job of their hashes, and this package must never do I/O.
//
// This package is not part of the promised API.
package manifest

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
)

const version = 1

// Manifest describes a tree. The zero value stands for a tree of which only the hash is known.
type Manifest struct {
	Version int64 `json:"version"`
	// Submodules are those that had uncommitted edits, and so were hashed as plain folders.
	Submodules []string `json:"submodules,omitempty"`
	// Worktrees are the linked worktrees that lay in the workspace, and were left out.
	Worktrees []string `json:"worktrees,omitempty"`
	// Unreachable are the nested repositories that the tree has as a link, although they are no declared submodules.
	Unreachable []string `json:"unreachable,omitempty"`
	// Sketch is the encoded sketch of the tree's files, in base64.
	Sketch string `json:"sketch"`
}

// File is a file of a tree, or a submodule.
type File struct {
	Path string
	Mode uint32
	ID   string // raw bytes
}

// New returns the manifest of a tree's files.
func New(files []File) Manifest {
	s := newSketch()
	for _, file := range files {
		s.toggle(itemOf(file))
	}
	return Manifest{Version: version, Sketch: base64.StdEncoding.EncodeToString(s.encode())}
}

// Size returns the number of bytes of text in the manifest.
func (m Manifest) Size() int {
	return len(m.Sketch) + len(strings.Join(slices.Concat(m.Submodules, m.Worktrees, m.Unreachable), " "))
}

// Attrs returns the manifest as the attributes of a row, or nil for the zero value.
func (m Manifest) Attrs() engine.Attrs {
	if m.Version == 0 {
		return nil
	}
	fields := engine.Attrs{}.WithInt("version", m.Version).WithStrings("submodules", m.Submodules).
		WithStrings("worktrees", m.Worktrees).WithStrings("unreachable", m.Unreachable).WithString("sketch", m.Sketch)
	return engine.Attrs{}.WithAttrs("manifest", fields)
}

// Of decodes the manifest in a row's attributes. It returns the zero value if there is none that this release can read.
func Of(row engine.Attrs) Manifest {
	fields := row.Attrs("manifest")
	if fields.Int("version") != version {
		return Manifest{}
	}
	return Manifest{Version: version, Submodules: fields.Strings("submodules"), Worktrees: fields.Strings("worktrees"),
		Unreachable: fields.Strings("unreachable"), Sketch: fields.String("sketch")}
}

// Difference lists, in order, the paths in which a tree differs from a recorded one.
type Difference struct {
	// Missing are the paths that only the recorded tree has.
	Missing []string
	// Edited are the paths that the recorded tree lacks, or has in another version.
	Edited []string
	// Partial reports that more paths differ than the manifest can name.
	Partial bool
}

// Diff compares the manifest's tree with the files of another. It reports false if the manifest is absent or damaged.
func (m Manifest) Diff(files []File) (Difference, bool) {
	encoded, err := base64.StdEncoding.DecodeString(m.Sketch)
	if err != nil {
		return Difference{}, false
	}
	s, ok := decodeSketch(encoded)
	if !ok {
		return Difference{}, false
	}
	present := make(map[string]bool, len(files))
	for _, file := range files {
		it := itemOf(file)
		s.toggle(it)
		present[it.path()] = true
	}
	items, isComplete := s.list()
	difference := Difference{Partial: !isComplete}
	for _, it := range items {
		if present[it.path()] {
			difference.Edited = append(difference.Edited, it.path())
		} else {
			difference.Missing = append(difference.Missing, it.path())
		}
	}
	slices.Sort(difference.Missing)
	slices.Sort(difference.Edited)
	difference.Missing = slices.Compact(difference.Missing)
	difference.Edited = slices.Compact(difference.Edited)
	return difference, true
}

// Collapse drops the paths that lie below a path which differs itself. They are the files of a
// submodule that one tree has as a commit, and the other as a folder.
func (d Difference) Collapse() Difference {
	all := slices.Concat(d.Missing, d.Edited)
	isBelowAnother := func(path string) bool {
		return slices.ContainsFunc(all, func(other string) bool { return strings.HasPrefix(path, other+"/") })
	}
	d.Missing = slices.DeleteFunc(slices.Clone(d.Missing), isBelowAnother)
	d.Edited = slices.DeleteFunc(slices.Clone(d.Edited), isBelowAnother)
	return d
}
