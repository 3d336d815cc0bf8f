package builtins

import (
	"strings"

	"github.com/lockstep/lockstep/workflows/feel/pattern"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

func definePatterns(l library) {
	l.define("matches(input: string, pattern: string, flags?: string|null)", func(run *values.Run, a []value) value {
		p, failure := compilePattern(run, a[1], a[2], true)
		if p == nil {
			return failure
		}
		return values.Bool(p.Matches(text(a[0]), run.Spend))
	})
	l.define("replace(input: string, pattern: string, replacement: string, flags?: string|null)", replace)
	l.define("split(string: string, delimiter: string)", split)
}

// compilePattern compiles a regular expression, or returns nil and a null with the reason. Unless
// mayBeEmpty is set, it refuses one that matches the empty string.
func compilePattern(run *values.Run, source, flags value, mayBeEmpty bool) (*pattern.Pattern, value) {
	p, err := pattern.Compile(text(source), text(flags), run.Spend)
	switch {
	case err != nil:
		return nil, values.Nullf("the pattern %s is not valid: %v", values.Brief(source), err)
	case !mayBeEmpty && p.Matches("", run.Spend):
		return nil, values.Nullf("the pattern %s matches the empty string, so it cannot replace or split", values.Brief(source))
	}
	return p, value{}
}

// split implements split(string, delimiter), where the delimiter is a regular expression.
func split(run *values.Run, a []value) value {
	p, failure := compilePattern(run, a[1], value{}, false)
	if p == nil {
		return failure
	}
	input := text(a[0])
	done := 0
	var parts []value
	for match := range p.All(input, run.Spend) {
		run.Spend(2)
		parts = append(parts, values.String(input[done:match[0]]))
		done = match[1]
	}
	return values.List(append(parts, values.String(input[done:])))
}

// replace implements replace(input, pattern, replacement, flags). With the flag q, the replacement
// is literal text.
func replace(run *values.Run, a []value) value {
	p, failure := compilePattern(run, a[1], a[3], false)
	if p == nil {
		return failure
	}
	run.Spend(len(text(a[2])))
	pieces := []replacementPart{{text: text(a[2]), group: -1}}
	ok := true
	if !strings.Contains(text(a[3]), "q") {
		pieces, ok = parseReplacement(text(a[2]), p.Groups())
	}
	if !ok {
		return values.Nullf(`in the replacement %s, write $ as \$ and \ as \\, or follow $ with a group's number`, values.Brief(a[2]))
	}
	var result strings.Builder
	write := func(s string) {
		run.Spend(1 + values.Cost(values.String(s)))
		run.CheckTextLength(result.Len() + len(s))
		result.WriteString(s)
	}
	input := text(a[0])
	done := 0
	for match := range p.All(input, run.Spend) {
		write(input[done:match[0]])
		for _, piece := range pieces {
			write(piece.text)
			if piece.group >= 0 {
				write(pattern.Group(input, match, piece.group))
			}
		}
		done = match[1]
	}
	write(input[done:])
	return values.String(result.String())
}

// replacementPart is literal text of a replacement, followed by a captured group unless group is
// -1.
type replacementPart struct {
	text  string
	group int
}

// parseReplacement splits a replacement at its references to groups, such as $1. It reports false
// for a $ or a backslash that is not escaped.
func parseReplacement(s string, groups int) ([]replacementPart, bool) {
	digitAt := func(i int) bool { return i < len(s) && s[i] >= '0' && s[i] <= '9' }
	var pieces []replacementPart
	var literal []byte
	for i := 0; i < len(s); i++ {
		switch {
		case s[i] == '\\' && i+1 < len(s) && (s[i+1] == '\\' || s[i+1] == '$'):
			i++
			literal = append(literal, s[i])
		case s[i] == '$' && digitAt(i+1):
			i++
			group := int(s[i] - '0')
			// Further digits count only while they name a group that exists.
			for digitAt(i+1) && group*10+int(s[i+1]-'0') <= groups {
				i++
				group = group*10 + int(s[i]-'0')
			}
			pieces = append(pieces, replacementPart{string(literal), group})
			literal = nil
		case s[i] == '\\' || s[i] == '$':
			return nil, false
		default:
			literal = append(literal, s[i])
		}
	}
	return append(pieces, replacementPart{string(literal), -1}), true
}
