// Package harness reads the files that decide which tests and lints run: Makefiles, scripts,
// CI jobs, the settings of runners and linters, and those sections of package manifests.
//
// Start reading at [FindEasings], which finds the edits that make a check do less. settings.go
// parses each format into a flat list of settings, easing.go compares settings, and commands.go
// compares shell commands. [Splice] combines two versions of a manifest. This package must
// never do I/O.
//
// This package is not part of the promised API.
package harness

import (
	"maps"
	"slices"

	"github.com/lockstep/lockstep/enforcement/source/filetext"
)

// File is a changed harness file or manifest. Old is nil for a new file, and New is nil for a deleted one.
type File struct {
	Path string
	// IsManifest is true for a file such as package.json, of which only some sections belong to the harness.
	IsManifest bool
	Old, New   []byte
}

// Easing is one way in which a changed file makes a check do less.
type Easing struct {
	Path string
	// Why is a short clause, such as "lowers a threshold".
	Why string
	// Text is a part of the line to point at, and Name is the setting or target that it belongs to.
	Text, Name string
}

// SettingsChanged reports whether the two versions of a file differ in their harness settings.
func SettingsChanged(f File) bool {
	return !slices.Equal(settingLines(harnessSettings(f, f.Old)), settingLines(harnessSettings(f, f.New)))
}

// DependencyLines returns what a manifest says outside its harness sections, one setting per line.
// It returns nil if the manifest's format is unknown or it cannot be parsed.
func DependencyLines(name string, content []byte) []string {
	rest, _ := manifestSettings(name, content)
	return settingLines(rest)
}

// FindEasings returns the edits that make a check do less. It takes all the
// files of a change together, so that a setting which only moved does not count.
func FindEasings(files []File) []Easing {
	var changes []fileChange
	for _, f := range files {
		change := fileChange{File: f, before: harnessSettings(f, f.Old), after: harnessSettings(f, f.New), movedOut: set{}, movedIn: set{}}
		// When a whole package is deleted, its checks rightly go with it.
		isDeletedPackage := f.New == nil && f.IsManifest
		if len(change.before)+len(change.after) > 0 && !isDeletedPackage && !filetext.IsSample(f.Path) {
			changes = append(changes, change)
		}
	}
	var easings []Easing
	for _, change := range changes {
		for _, other := range changes {
			if other.Path != change.Path {
				addValues(change.movedOut, missingFrom(other.before, other.after))
				addValues(change.movedIn, missingFrom(other.after, other.before))
			}
		}
		found := change.easedCommands()
		found = append(found, change.easedSettings()...)
		for _, easing := range found {
			easing.Path = change.Path
			easings = append(easings, easing)
		}
	}
	return easings
}

// fileChange holds the settings in both versions of one file.
type fileChange struct {
	File
	before, after []setting
	// movedOut holds the values and tools that other files gained, and movedIn those that other files lost.
	movedOut, movedIn set
}

// set is a set of names or values.
type set map[string]bool

// minus returns the items of s that other lacks.
func (s set) minus(other set) set {
	rest := maps.Clone(s)
	maps.DeleteFunc(rest, func(item string, _ bool) bool { return other[item] })
	return rest
}
