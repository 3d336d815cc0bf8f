package filetext

import (
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
)

// Hunks returns a unified diff without its header. The algorithm takes O(n log n) time on any input.
func Hunks(before, after []byte) string {
	text := string(diff.Diff("a", before, "b", after))
	start := strings.Index(text, "@@")
	if start < 0 {
		return ""
	}
	return text[start:]
}

// ChangedLines returns the numbers of the added lines in after, and of the removed lines in before.
func ChangedLines(before, after string) (added, removed map[int]bool) {
	added = map[int]bool{}
	removed = map[int]bool{}
	var oldLine, newLine int
	for line := range strings.Lines(Hunks([]byte(before), []byte(after))) {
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

// IsSubset reports whether whole has each item of part, as often as part has it.
func IsSubset(part, whole []string) bool {
	counts := map[string]int{}
	for _, item := range whole {
		counts[item]++
	}
	for _, item := range part {
		counts[item]--
		if counts[item] < 0 {
			return false
		}
	}
	return true
}

// IsSubsequence reports whether whole has all of part, in the same order.
func IsSubsequence(part, whole []string) bool {
	for _, item := range whole {
		if len(part) > 0 && part[0] == item {
			part = part[1:]
		}
	}
	return len(part) == 0
}
