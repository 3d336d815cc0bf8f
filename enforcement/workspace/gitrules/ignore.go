// Package gitrules parses git's ignore and attribute files, so that copies taken
// earlier can be applied in place of the files on disk. Start reading at [Ignore]
// and [MergeAttributes]. It must never do I/O.
//
// This package is not part of the promised API.
package gitrules

import "strings"

// MaxFileBytes is the size above which git ignores a file of rules.
const MaxFileBytes = 100 << 20

// Ignore is the ignore rules that apply in one folder. A nil *Ignore ignores nothing.
type Ignore struct {
	outer    *Ignore
	folder   string
	foldCase bool
	patterns []pattern
}

type pattern struct {
	name       string   // matched against the last name, at any depth
	segments   []string // or against the path below the rule's folder
	negated    bool
	folderOnly bool
}

// With returns the rules with those of one more file added, which take precedence. The file's folder
// is empty or ends in a slash.
func (ig *Ignore) With(folder, text string, foldCase bool) *Ignore {
	next := &Ignore{outer: ig, folder: folder, foldCase: foldCase}
	for _, line := range lines(text) {
		line = trimUnescapedSpaces(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if foldCase {
			line = LowerASCII(line)
		}
		var p pattern
		line, p.negated = strings.CutPrefix(line, "!")
		line, p.folderOnly = strings.CutSuffix(line, "/")
		if strings.Contains(line, "/") {
			p.segments = splitSegments(strings.TrimPrefix(line, "/"))
		} else {
			p.name = line
		}
		next.patterns = append(next.patterns, p)
	}
	if len(next.patterns) == 0 {
		return ig
	}
	return next
}

// Ignores reports whether a rule ignores the path, which is relative to the repository's root. The
// caller must check separately whether a folder above it is ignored.
func (ig *Ignore) Ignores(path string, isFolder bool) bool {
	if ig != nil && ig.foldCase {
		path = LowerASCII(path)
	}
	name := path[strings.LastIndexByte(path, '/')+1:]
	for ; ig != nil; ig = ig.outer {
		for i := len(ig.patterns) - 1; i >= 0; i-- {
			p := &ig.patterns[i]
			if p.folderOnly && !isFolder {
				continue
			}
			var matches bool
			if p.segments == nil {
				matches = matchName(p.name, name)
			} else {
				matches = matchPath(p.segments, path[len(ig.folder):])
			}
			if matches {
				return !p.negated
			}
		}
	}
	return false
}

func lines(text string) []string {
	text = strings.TrimPrefix(text, "\ufeff") + "\n"
	return strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
}

func trimUnescapedSpaces(line string) string {
	trimmed := strings.TrimRight(line, " ")
	backslashes := len(trimmed) - len(strings.TrimRight(trimmed, `\`))
	if backslashes%2 == 1 && len(trimmed) < len(line) {
		return trimmed + " "
	}
	return trimmed
}

// LowerASCII folds case as git does under core.ignorecase, which leaves letters outside ASCII alone.
func LowerASCII(s string) string {
	b := []byte(s)
	for i, c := range b {
		if 'A' <= c && c <= 'Z' {
			b[i] = c | 0x20
		}
	}
	return string(b)
}
