// Package section finds the sections of a Markdown text by the anchors that links to them use.
// It never changes the text.
//
// This package is not part of the promised API.
package section

import (
	"iter"
	"strconv"
	"strings"
	"unicode"
)

// Section is a heading with all that stands under it, deeper headings included.
type Section struct {
	Title, Anchor string
	Level         int
	Line          int
	// Text starts with the heading, and Body after it.
	Text, Body string
}

// Lines yields each line with its end, and whether it is prose: outside front matter and fenced code.
func Lines(text string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		matter := FrontMatter(text)
		fence := ""
		for line := range strings.Lines(text) {
			body := strings.TrimSpace(line)
			prose := false
			marks := body[:len(body)-len(strings.TrimLeft(body, "`"))]
			if marks == "" {
				marks = body[:len(body)-len(strings.TrimLeft(body, "~"))]
			}
			switch {
			case matter != "":
				matter = matter[len(line):]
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

// FrontMatter returns the block between two lines of dashes that a text starts with, if any.
func FrontMatter(text string) string {
	length := 0
	for line := range strings.Lines(text) {
		isFirst := length == 0
		isDashes := strings.TrimRight(line, " \t\n") == "---"
		length += len(line)
		if isFirst && !isDashes {
			break
		} else if isDashes && !isFirst {
			return text[:length]
		}
	}
	return ""
}

// All lists a text's sections in order. A repeated anchor gets -1, -2 and so on, as on GitHub.
func All(text string) []Section {
	type opened struct{ index, start, body int }
	var all []Section
	var open []opened
	offset := 0
	number := 0
	seen := map[string]int{}
	closeFrom := func(level int) {
		for ; len(open) > 0 && all[open[len(open)-1].index].Level >= level; open = open[:len(open)-1] {
			last := open[len(open)-1]
			all[last.index].Text = strings.TrimSpace(text[last.start:offset])
			all[last.index].Body = strings.TrimSpace(text[last.body:offset])
		}
	}
	for line, prose := range Lines(text) {
		number++
		if level, title := heading(line); prose && level > 0 {
			closeFrom(level)
			anchor := Anchor(title)
			seen[anchor]++
			if seen[anchor] > 1 {
				anchor += "-" + strconv.Itoa(seen[anchor]-1)
			}
			open = append(open, opened{len(all), offset, offset + len(line)})
			all = append(all, Section{Title: title, Anchor: anchor, Level: level, Line: number})
		}
		offset += len(line)
	}
	closeFrom(1)
	return all
}

func heading(line string) (level int, title string) {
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

// Anchor is a title in lower case, with dashes for spaces and no punctuation.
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

// Find returns the section of that anchor or title. Tools differ on the dashes
// that "A & B" leaves, so failing an exact match, a run of them counts as one.
func Find(text, name string) (Section, bool) {
	all := All(text)
	anchor := Anchor(name)
	loose := func(anchor string) string {
		return strings.Join(strings.FieldsFunc(anchor, func(r rune) bool { return r == '-' }), "-")
	}
	for _, form := range []func(string) string{strings.Clone, loose} {
		for _, section := range all {
			if anchor != "" && form(section.Anchor) == form(anchor) {
				return section, true
			}
		}
	}
	return Section{}, false
}
