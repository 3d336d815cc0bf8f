package source

import (
	"cmp"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source/filetext"
	"github.com/lockstep/lockstep/enforcement/source/harness"
	"github.com/lockstep/lockstep/enforcement/source/syntax"
)

// Analyze reads a change. The result does not depend on the order of the files.
func Analyze(files []File) Analysis {
	changes := readChanges(files)
	var analysis Analysis
	var code []string
	oldWords := set{}
	for _, c := range changes {
		for word := range c.before.testWords() {
			oldWords[word] = true
		}
	}
	for _, c := range changes {
		code = append(code, c.changedCode()...)
		if c.changesSetup(oldWords) {
			analysis.Setup = append(analysis.Setup, c.Path)
		}
		if c.changesHarness() {
			analysis.Harness = append(analysis.Harness, c.Path)
		}
	}
	analysis.CodeChanged = len(code) > 0
	if analysis.CodeChanged {
		slices.Sort(code)
		analysis.CodeDigest = digest(code...)
	}
	analysis.Tests = compareTests(changes)
	analysis.Marks = slices.Concat(
		newMarks(changes, stubs),
		newMarks(changes, testDetection),
		newSuppressions(changes),
		specialCases(changes),
		easedHarness(changes),
		newMarks(changes, outcomeHooks),
	)
	slices.SortStableFunc(analysis.Marks, func(a, b Mark) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), a.Line-b.Line, cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Why, b.Why))
	})
	analysis.Marks = slices.CompactFunc(analysis.Marks, func(a, b Mark) bool { return a.Path == b.Path && a.Line == b.Line && a.Kind == b.Kind })
	return analysis
}

// changedCode returns the lines of code that the file gained and lost, without their layout or positions.
func (c *change) changedCode() []string {
	if c.Role != Code && c.Role != Dependencies {
		return nil
	}
	if filetext.IsBinary(c.Old) || filetext.IsBinary(c.New) {
		return []string{c.Path + digest(string(c.Old), string(c.New))}
	}
	var before, after []string
	switch {
	case c.Role == Dependencies:
		before = manifestLines(c.Path, c.Old)
		after = manifestLines(c.Path, c.New)
	case c.unparsed:
		before = textLines(c.Path, c.Old)
		after = textLines(c.Path, c.New)
	default:
		before = c.before.codeLines()
		after = c.after.codeLines()
		if strings.Join(before, "") == strings.Join(after, "") {
			return nil
		}
	}
	added, removed := filetext.ChangedLines(joinLines(before), joinLines(after))
	var lines []string
	for line := range added {
		lines = append(lines, c.Path+"+"+after[line-1])
	}
	for line := range removed {
		lines = append(lines, c.Path+"-"+before[line-1])
	}
	return lines
}

func joinLines(lines []string) string {
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(strings.ReplaceAll(line, "\n", `\n`) + "\n")
	}
	return text.String()
}

// codeLines returns the tokens of each line that holds code.
func (v *version) codeLines() []string {
	var lines []string
	for _, directive := range directives(v) {
		lines = append(lines, directive+" ")
	}
	var line strings.Builder
	for i, token := range v.Tokens {
		// A Rust semicolon decides whether a block has a value.
		isLayout := token.Is(";") && v.Language != syntax.Rust || token.Is(",") && v.At(i+1).Is(")", "]", "}") && !v.isSingleTuple(i)
		if v.isCode(i) && !isLayout {
			line.WriteString(token.Key() + " ")
		}
		if line.Len() > 0 && v.At(i+1).Line != token.Line {
			lines = append(lines, line.String())
			line.Reset()
		}
	}
	if v.Language == syntax.Go && strings.Contains(v.Text, `import "C"`) {
		// The comments of such a file hold C code.
		for _, comment := range v.Comments {
			lines = append(lines, filetext.Normalize([]byte(comment.Text)))
		}
	}
	return lines
}

// isSingleTuple reports whether the comma at the index makes a tuple of one value, as in `(a,)`.
func (v *version) isSingleTuple(comma int) bool {
	open := v.At(comma).Parent
	return v.Language == syntax.Python && v.At(open).Is("(") && !v.At(open-1).IsOperand() && !v.At(open-1).Is("import") && v.Inside(open).Find(",") == comma
}

// textLines returns the lines of a file that is not read as code, without blank lines and known comments.
func textLines(name string, content []byte) []string {
	comment := ""
	if filetext.MatchesAny(name, "**/*.{sh,bash,yml,yaml,ini,cfg,properties,in}", "**/{Dockerfile,Gemfile,.gitignore,*requirements*.txt}") {
		comment = "#"
	} else if filetext.MatchesAny(name, "**/go.{mod,work}") {
		comment = "//"
	}
	var lines []string
	for line := range strings.Lines(filetext.Normalize(content)) {
		trimmed := strings.TrimSpace(line)
		isComment := comment != "" && strings.HasPrefix(trimmed, comment) && !strings.HasPrefix(trimmed, "#!")
		if trimmed != "" && !isComment {
			lines = append(lines, strings.TrimRight(line, " \t\n"))
		}
	}
	return lines
}

// manifestLines returns what a manifest says outside its harness section.
func manifestLines(name string, content []byte) []string {
	if lines := harness.DependencyLines(name, content); lines != nil {
		return lines
	}
	return textLines(name, content)
}

// candidate is a mark that counts only if the base has no mark with the same key.
type candidate struct {
	Mark
	// key is the same for a mark that was only moved or reformatted.
	key string
}

// newMarks returns the marks in added lines that no removed line, in any file, accounts for.
func newMarks(changes []*change, find func(*version) []candidate) []Mark {
	removed := map[string]int{}
	var added []candidate
	for _, c := range changes {
		for _, old := range find(c.before) {
			removed[old.key]++
		}
		for _, found := range find(c.after) {
			if c.after.changed[found.Line] || removed[found.key] == 0 {
				added = append(added, found)
			} else {
				removed[found.key]--
			}
		}
	}
	var marks []Mark
	for _, found := range added {
		removed[found.key]--
		if removed[found.key] < 0 {
			marks = append(marks, found.Mark)
		}
	}
	return marks
}
