package source

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source/filetext"
)

// Count returns the number of lines that a change adds and removes. Line endings and a byte order mark do not count.
func Count(f File) (added, removed int, binary bool) {
	if filetext.IsBinary(f.Old) || filetext.IsBinary(f.New) {
		return 0, 0, true
	}
	addedLines, removedLines := filetext.ChangedLines(filetext.Normalize(f.Old), filetext.Normalize(f.New))
	return len(addedLines), len(removedLines), false
}

// Unified returns the change as a diff that `git apply` accepts, or "" if there is no change.
// For a binary file it says only that the file differs.
func Unified(f File) string {
	if bytes.Equal(f.Old, f.New) && (f.Old == nil) == (f.New == nil) {
		return ""
	}
	oldName := quotePath("a/" + f.Path)
	newName := quotePath("b/" + f.Path)
	header := fmt.Sprintf("diff --git %s %s\n", oldName, newName)
	if f.Old == nil {
		header += "new file mode 100644\n"
		oldName = "/dev/null"
	}
	if f.New == nil {
		header += "deleted file mode 100644\n"
		newName = "/dev/null"
	}
	if filetext.IsBinary(f.Old) || filetext.IsBinary(f.New) {
		return header + fmt.Sprintf("Binary files %s and %s differ\n", oldName, newName)
	}
	body := filetext.Hunks(f.Old, f.New)
	if body == "" {
		return header
	}
	return header + fmt.Sprintf("--- %s\n+++ %s\n", oldName, newName) + body
}

// quotePath writes a name as git does where it holds a quote, a backslash or a control character.
func quotePath(name string) string {
	var quoted strings.Builder
	for _, b := range []byte(name) {
		if b < ' ' || b == '"' || b == '\\' {
			fmt.Fprintf(&quoted, `\%03o`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	if quoted.Len() == len(name) {
		return name
	}
	return `"` + quoted.String() + `"`
}
