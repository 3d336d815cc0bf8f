package source

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source/filetext"
	"github.com/lockstep/lockstep/enforcement/source/harness"
)

func (c *change) harnessFile() harness.File {
	return harness.File{Path: c.Path, IsManifest: c.Role == Dependencies, Old: c.Old, New: c.New}
}

// changesHarness reports whether the file is a harness file, or a manifest whose harness sections changed.
func (c *change) changesHarness() bool {
	return c.Role == Harness || c.Role == Dependencies && harness.SettingsChanged(c.harnessFile())
}

// easedHarness marks the edits to harness files and manifests that make a check do less.
func easedHarness(changes []*change) []Mark {
	var files []harness.File
	byPath := map[string]*change{}
	for _, c := range changes {
		if c.Role == Harness || c.Role == Dependencies {
			files = append(files, c.harnessFile())
			byPath[c.Path] = c
		}
	}
	var marks []Mark
	for _, easing := range harness.FindEasings(files) {
		marks = append(marks, byPath[easing.Path].markEasing(easing))
	}
	return marks
}

// markEasing points at the changed line that best matches an easing. A line that was removed has no number.
func (c *change) markEasing(easing harness.Easing) Mark {
	for _, parts := range [][]string{{easing.Text, easing.Name}, {easing.Text}, {easing.Name}} {
		if line := c.after.changedLineWith(parts); line > 0 {
			return c.after.mark(EasedHarness, line, easing.Why)
		}
		if line := c.before.changedLineWith(parts); line > 0 {
			mark := c.before.mark(EasedHarness, line, easing.Why)
			mark.Line = 0
			return mark
		}
	}
	text := filetext.Shorten(strings.TrimSpace(easing.Name + " " + easing.Text))
	return Mark{Kind: EasedHarness, Path: c.Path, Text: text, Why: easing.Why}
}

// changedLineWith returns the number of the first changed line that contains all the parts and is not a comment, or 0.
func (v *version) changedLineWith(parts []string) int {
	for i, line := range v.lines {
		isComment := strings.HasPrefix(strings.TrimSpace(line), "#")
		lacks := func(part string) bool { return part == "" || !strings.Contains(line, part) }
		if v.changed[i+1] && !isComment && !slices.ContainsFunc(parts, lacks) {
			return i + 1
		}
	}
	return 0
}
