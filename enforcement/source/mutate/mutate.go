// Package mutate plants small faults in changed code, to show whether the new tests notice
// them. This is mutation testing, limited to the changed lines. Start reading at [Faults].
// It must never do I/O.
//
// This package is not part of the promised API.
package mutate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source"
	"github.com/lockstep/lockstep/enforcement/source/filetext"
	"github.com/lockstep/lockstep/enforcement/source/syntax"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// Fault is a small deliberate mistake in a changed line of code.
type Fault struct {
	Path string
	Line int
	// Description says what was changed, such as "`<` to `>=`".
	Description string
	// Content is the whole file with the fault in it.
	Content []byte
}

// The ranks of faults, in the order in which they are tried. A good test is most likely to notice the first.
const (
	rankLogic = iota
	rankResult
	rankLiteral
	rankEffect
	rankBoundary
)

// plan is a fault that has not been applied yet.
type plan struct {
	edit        filetext.Edit
	file        *source.NewCode
	line        int
	description string
	rank        int
	// function is the index of the enclosing function's first token, or -1 outside any function.
	function int
}

// Faults returns at most limit versions of the changed code, each with one small mistake in a changed line.
// The best come first, and they are spread over functions and files.
//
// They are chosen to change a result without a crash, so that a test which asserts nothing does not notice them.
func Faults(files []source.File, limit int) []Fault {
	code := slices.DeleteFunc(slices.Clone(files), func(f source.File) bool {
		return f.Role != source.Code || f.New == nil || filetext.IsSample(f.Path) || filetext.MatchesAny(f.Path, "**/*.{d.ts,pyi}", "scripts/**")
	})
	var plans []plan
	for _, file := range source.ReadNewCode(code) {
		plans = append(plans, planFile(&file)...)
	}
	var faults []Fault
	for _, p := range spread(plans) {
		if len(faults) >= limit {
			break
		}
		faults = append(faults, Fault{Path: p.file.Path, Line: p.line, Description: p.description, Content: filetext.Apply(p.file.Text, p.edit)})
	}
	return faults
}

// spread sorts plans by rank, with a penalty for each better plan on the same line,
// in the same function or in the same file, so that those take turns.
func spread(plans []plan) []plan {
	type place struct {
		file     *source.NewCode
		position int
	}
	sortByRank := func() { slices.SortStableFunc(plans, func(a, b plan) int { return cmp.Compare(a.rank, b.rank) }) }
	penalizeRepeats := func(penalty int, placeOf func(plan) place) {
		earlier := map[place]int{}
		for i, p := range plans {
			plans[i].rank += penalty * earlier[placeOf(p)]
			earlier[placeOf(p)]++
		}
		sortByRank()
	}
	for i := range plans {
		plans[i].rank *= 2
	}
	sortByRank()
	penalizeRepeats(2, func(p plan) place { return place{p.file, p.line} })
	penalizeRepeats(3, func(p plan) place { return place{p.file, p.function} })
	penalizeRepeats(1, func(p plan) place { return place{file: p.file} })
	return plans
}

var (
	// skippedStatement matches statements whose faults no test should notice, or that are not run at all.
	skippedStatement = lazyregexp.New(`^(import|from|use|package|type|interface|declare|extern|assert|debug_assert\w*|raise|throw|panic|unreachable|defer|__all__|__version__|__slots__)\b|^(export|pub) (type|interface|use|\{|\*)|` +
		`^if (\w+ \. )?(TYPE_CHECKING|__name__)|^((self|this|\w) \. )?_?(?i:log|logger|logging|slog|console|warnings|tracing|trace|debug|info|warn|eprintln) (\.|!|::)|\brequire \( "`)
	// guardWord matches conditions that keep the code after them from crashing.
	guardWord = lazyregexp.New(`\b(nil|None|null|undefined|err|ok|len|length|size|is_empty|isEmpty|is_some|is_none|is_ok|is_err|isinstance|instanceof|typeof|hasattr|callable|isArray|let|has|in|contains_key)\b`)
	// suppliesDefault matches conditions under which a missing value is filled in.
	suppliesDefault = lazyregexp.New(`(===?|is) (nil|None|null|undefined|0)\b|(^|\( |\|\| |&& )(!|not) [\w. ]+($|[|&)])|\bnot (in|isinstance|hasattr)\b|\b(len|length|typeof|has)\b`)
	// fragileCall matches calls whose arguments are sizes, patterns, names or messages.
	fragileCall = lazyregexp.New(`(?i)^(make|range|with_capacity|repeat|sleep|.*timeout|.*compile|regexp?|new|errorf|.*error|.*exception|err|expect|panic|.*attr|getenv|import|open|parse\w*|format(int|uint|float)|int|encode|decode|tostring|cfg|derive|typevar|get|pop|group|split_at)$`)
)

// planner collects the faults of one file.
type planner struct {
	*source.NewCode
	// skipped marks, by index, the tokens in which no fault is planted.
	skipped []bool
	found   []plan
}

// planFile returns the faults that could be planted in the new lines of one file.
func planFile(file *source.NewCode) []plan {
	if file.Language == syntax.Unknown || file.Language == syntax.HashComments {
		return nil
	}
	p := &planner{NewCode: file, skipped: make([]bool, len(file.Tokens))}
	p.markSkippedTokens()
	for i, token := range p.Tokens {
		if p.NewLines[token.Line] && !p.skipped[i] && p.IsCode(i) && len(p.found) < maxPlans {
			p.planToken(i)
		}
	}
	for _, function := range p.Functions() {
		if p.IsCode(function.Start) && !p.skipped[function.Start] && len(p.found) < maxPlans {
			p.planStatements(function)
		}
	}
	return p.found
}

// markSkippedTokens marks attributes, result types, and the statements whose faults no test should notice.
func (p *planner) markSkippedTokens() {
	p.All().Walk(func(statement syntax.Span) bool {
		skipped := statement.Attributes()
		start := p.Span(skipped.To, min(statement.To, skipped.To+8))
		isAssignment := statement.At(1).Is("=", ":", ":=")
		if skippedStatement().MatchString(start.Key()) && !isAssignment || statement.At(0).Is("__all__", "__version__", "__slots__") {
			skipped = statement
		}
		p.skip(skipped)
		return skipped != statement
	})
	for _, function := range p.Functions() {
		p.skip(function.Result)
	}
}

func (p *planner) skip(span syntax.Span) {
	for i := span.From; i < span.To; i++ {
		p.skipped[i] = true
	}
}

// maxPlans limits the work on one file.
const maxPlans = 2000

// add plans to replace the tokens of a span.
func (p *planner) add(rank int, span syntax.Span, text, description string) {
	function, inFunction := p.Enclosing(span.From)
	if !inFunction {
		function.Start = -1
		rank++
	}
	line := span.At(0).Line
	for _, token := range span.Tokens() {
		if p.NewLines[token.Line] {
			line = token.Line
			break
		}
	}
	p.found = append(p.found, plan{
		edit:        filetext.Edit{Start: span.At(0).Start, End: span.Last().End, Text: text},
		file:        p.NewCode,
		line:        line,
		description: description,
		rank:        rank,
		function:    function.Start,
	})
}

// swap plans to replace one token.
func (p *planner) swap(rank, i int, text string) {
	p.add(rank, p.Span(i, i+1), text, fmt.Sprintf("`%s` to `%s`", abbreviate(p.At(i).Text), abbreviate(text)))
}

// abbreviate shortens code for a description.
func abbreviate(text string) string {
	letters := []rune(strings.Join(strings.Fields(text), " "))
	if len(letters) > 40 {
		return string(letters[:30]) + "…" + string(letters[len(letters)-8:])
	}
	return string(letters)
}
