package source

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// Count returns the number of lines that a change adds and removes. Line endings and a byte order mark do not count.
func Count(f File) (added, removed int, binary bool) {
	if isBinary(f.Old) || isBinary(f.New) {
		return 0, 0, true
	}
	addedLines, removedLines := changedLines(plainText(f.Old), plainText(f.New))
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
	if isBinary(f.Old) || isBinary(f.New) {
		return header + fmt.Sprintf("Binary files %s and %s differ\n", oldName, newName)
	}
	body := hunks(f.Old, f.New)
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

// hunks returns a unified diff without its header. The algorithm takes O(n log n) time on any input.
func hunks(before, after []byte) string {
	text := string(diff.Diff("a", before, "b", after))
	start := strings.Index(text, "@@")
	if start < 0 {
		return ""
	}
	return text[start:]
}

// changedLines returns the numbers of the added lines in after, and of the removed lines in before.
func changedLines(before, after string) (added, removed map[int]bool) {
	added = map[int]bool{}
	removed = map[int]bool{}
	var oldLine, newLine int
	for line := range strings.Lines(hunks([]byte(before), []byte(after))) {
		switch line[0] {
		case '@':
			ranges := strings.Fields(line)
			oldLine = rangeStart(ranges[1])
			newLine = rangeStart(ranges[2])
		case '-':
			removed[oldLine] = true
			oldLine++
		case '+':
			added[newLine] = true
			newLine++
		case ' ':
			oldLine++
			newLine++
		}
	}
	return added, removed
}

// rangeStart reads the first line of a range such as "-12,3".
func rangeStart(text string) int {
	first, _, _ := strings.Cut(text[1:], ",")
	line, _ := strconv.Atoi(first)
	return line
}

// isBinary applies git's rule: a NUL byte near the start.
func isBinary(content []byte) bool {
	return bytes.IndexByte(content[:min(len(content), 8000)], 0) >= 0
}

// plainText drops a byte order mark and the carriage returns of line endings.
func plainText(content []byte) string {
	return strings.ReplaceAll(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n", "\n")
}
