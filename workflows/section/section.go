// Package section finds the sections of a Markdown text by the anchors that links to them use.
// Start with [Find]. It must never do I/O, and returns parts of the text without rewriting them.
//
// This package is not part of the promised API.
package section

import (
	"iter"
	"strconv"
	"strings"
	"unicode"
)

// Section is a heading and everything under it, including deeper headings.
type Section struct {
	Title, Anchor string
	Level         int
	Line          int
	// Text starts with the heading, and Body after it.
	Text, Body string
}

// Lines yields each line, including its line ending, and whether it is prose: outside front matter
// and fenced code.
func Lines(text string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		frontMatter := FrontMatter(text)
		fence := ""
		for line := range strings.Lines(text) {
			body := strings.TrimSpace(line)
			prose := false
			marks := body[:len(body)-len(strings.TrimLeft(body, "`"))]
			if marks == "" {
				marks = body[:len(body)-len(strings.TrimLeft(body, "~"))]
			}
			switch {
			case frontMatter != "":
				frontMatter = frontMatter[len(line):]
			case fence != "":
				if marks == body && strings.HasPrefix(marks, fence) {
					fence = ""
				}
			case len(marks) >= 3 && !strings.Contains(body[len(marks):], "`"):
				fence = marks
			default:
				prose = true
			}
			if !yield(line, prose) {
				return
			}
		}
	}
}

// FrontMatter returns the block between two "---" lines at the start of a text, including those
// lines, or "".
func FrontMatter(text string) string {
	length := 0
	for line := range strings.Lines(text) {
		isFirst := length == 0
		isDashes := strings.TrimRight(line, " \t\n") == "---"
		length += len(line)
		if isFirst && !isDashes {
			break
		}
		if isDashes && !isFirst {
			return text[:length]
		}
	}
	return ""
}

// All lists a text's sections in order. A repeated anchor gets -1, -2 and so on, as on GitHub.
func All(text string) []Section {
	type openSection struct{ index, start, body int }
	var all []Section
	var open []openSection
	offset := 0
	lineNumber := 0
	seen := map[string]int{}
	// closeSections ends the open sections of this level and deeper at the current offset.
	closeSections := func(level int) {
		for ; len(open) > 0 && all[open[len(open)-1].index].Level >= level; open = open[:len(open)-1] {
			last := open[len(open)-1]
			all[last.index].Text = strings.TrimSpace(text[last.start:offset])
			all[last.index].Body = strings.TrimSpace(text[last.body:offset])
		}
	}
	for line, prose := range Lines(text) {
		lineNumber++
		if level, title := parseHeading(line); prose && level > 0 {
			closeSections(level)
			anchor := Anchor(title)
			seen[anchor]++
			if seen[anchor] > 1 {
				anchor += "-" + strconv.Itoa(seen[anchor]-1)
			}
			open = append(open, openSection{index: len(all), start: offset, body: offset + len(line)})
			all = append(all, Section{Title: title, Anchor: anchor, Level: level, Line: lineNumber})
		}
		offset += len(line)
	}
	closeSections(1)
	return all
}

// parseHeading returns the level and the title of a "#" heading, or level 0 for any other line.
func parseHeading(line string) (level int, title string) {
	marked := strings.TrimLeft(line, " ")
	title = strings.TrimLeft(marked, "#")
	level = len(marked) - len(title)
	if len(line)-len(marked) > 3 || level > 6 || !strings.HasPrefix(title, " ") && !strings.HasPrefix(title, "\t") {
		return 0, ""
	}
	if bare := strings.TrimRight(strings.TrimSpace(title), "#"); strings.HasSuffix(bare, " ") {
		title = bare
	}
	return level, strings.TrimSpace(title)
}

// Anchor returns a title in lower case, with dashes for spaces and without punctuation.
func Anchor(title string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r):
			return unicode.ToLower(r)
		}
		return -1
	}, title)
}

// Find returns the section with that anchor or title. Tools differ on how many dashes "A & B" gets,
// so if there is no exact match, a run of dashes counts as one.
func Find(text, name string) (Section, bool) {
	all := All(text)
	anchor := Anchor(name)
	collapseDashes := func(anchor string) string {
		return strings.Join(strings.FieldsFunc(anchor, func(r rune) bool { return r == '-' }), "-")
	}
	for _, normalize := range []func(string) string{strings.Clone, collapseDashes} {
		for _, section := range all {
			if anchor != "" && normalize(section.Anchor) == normalize(anchor) {
				return section, true
			}
		}
	}
	return Section{}, false
}
