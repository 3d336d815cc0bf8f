// Package filetext has the operations on a file's name and text that the packages under
// source share: telling text from binary, comparing lines, and applying edits. Start
// reading at [ChangedLines]. It must never do I/O, or know about any programming language.
//
// This package is not part of the promised API.
package filetext

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const (
	// maxReadableBytes limits a file that is split into tokens.
	maxReadableBytes = 1 << 20
	// minifiedLineBytes is the average line length from which a file counts as minified.
	minifiedLineBytes = 500
)

// MatchesAny reports whether a path matches one of the globs.
func MatchesAny(name string, globs ...string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) })
}

// IsVendored reports whether a path holds a copy of someone else's code.
func IsVendored(name string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(name), "/"), func(folder string) bool {
		return slices.Contains([]string{"vendor", "_vendor", "node_modules", "third_party"}, folder)
	})
}

// IsSample reports whether a path holds an example or a benchmark, which tests do not run.
func IsSample(name string) bool {
	return MatchesAny(name, "{example,examples,_examples,benchmarks}/**", "**/benches/**")
}

// IsBinary reports whether content is binary by git's rule: a NUL byte near the start.
func IsBinary(content []byte) bool {
	return bytes.IndexByte(content[:min(len(content), 8000)], 0) >= 0
}

// IsReadable reports whether content is worth parsing: it is not binary, huge or minified.
func IsReadable(content []byte) bool {
	if len(content) > maxReadableBytes || IsBinary(content) {
		return false
	}
	lines := bytes.Count(content, []byte("\n")) + 1
	return len(content) < 10*minifiedLineBytes || len(content)/lines < minifiedLineBytes
}

// Normalize returns content without a byte order mark, and with LF line ends.
func Normalize(content []byte) string {
	return strings.ReplaceAll(strings.TrimPrefix(string(content), "\uFEFF"), "\r\n", "\n")
}

// Shorten cuts text to at most 200 bytes of valid UTF-8.
func Shorten(text string) string {
	const limit = 200
	if len(text) > limit {
		text = text[:limit-len("…")] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

// Edit replaces the bytes from the offset Start up to End with Text.
type Edit struct {
	Start, End int
	Text       string
}

// Apply returns text with the edits made. The edits must not overlap.
func Apply(text string, edits ...Edit) []byte {
	slices.SortStableFunc(edits, func(a, b Edit) int { return a.Start - b.Start })
	result := []byte{}
	done := 0
	for _, edit := range edits {
		result = append(result, text[done:max(done, edit.Start)]...)
		result = append(result, edit.Text...)
		done = max(done, edit.End)
	}
	return append(result, text[done:]...)
}
