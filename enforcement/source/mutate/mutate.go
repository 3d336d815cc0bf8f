package source

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source/syntax"
	"github.com/lockstep/lockstep/internal/lazy"
)

// The ranks of faults. An honest test is most likely to notice the first.
const (
	rankLogic = iota
	rankResult
	rankLiteral
	rankEffect
	rankBoundary
)

// plan is a fault that has not been applied yet.
type plan struct {
	edit
	file        *version
	line        int
	description string
	rank        int
	// function is the offset of the function in its file, or -1 outside any function.
	function int
}

// Faults returns up to limit versions of the changed code, each with one small mistake in a changed line.
// The best come first, and they are spread over functions and files.
//
// They are chosen to change a result silently, so that a test which asserts nothing does not notice them.
func Faults(files []File, limit int) []Fault {
	code := slices.DeleteFunc(slices.Clone(files), func(f File) bool {
		return f.Role != Code || f.New == nil || isSample(f.Path) || matchesAny(f.Path, "**/*.{d.ts,pyi}", "scripts/**")
	})
	var plans []plan
	for _, c := range readChanges(code) {
		plans = append(plans, c.plans()...)
	}
	var faults []Fault
	for _, p := range spread(plans) {
		if len(faults) >= limit {
			break
		}
		faults = append(faults, Fault{Path: p.file.path, Line: p.line, Description: p.description, Content: applyEdits(p.file.Text, p.edit)})
	}
	return faults
}

// spread orders plans so that functions, files and lines take turns, each with its best.
func spread(plans []plan) []plan {
	type place struct {
		file     *version
		function int
	}
	reorder := func(placeOf func(plan) place, weight int) {
		turns := map[place]int{}
		for i, p := range plans {
			plans[i].rank += weight * turns[placeOf(p)]
			turns[placeOf(p)]++
		}
		slices.SortStableFunc(plans, func(a, b plan) int { return cmp.Compare(a.rank, b.rank) })
	}
	for i := range plans {
		plans[i].rank *= 2
	}
	reorder(func(p plan) place { return place{} }, 0)
	reorder(func(p plan) place { return place{p.file, p.line} }, 2)
	reorder(func(p plan) place { return place{p.file, p.function} }, 3)
	reorder(func(p plan) place { return place{file: p.file} }, 1)
	return plans
}

var (
	// silentStatement matches statements whose faults no test should notice, or that are not run at all.
	silentStatement = lazy.Regexp(`^(import|from|use|package|type|interface|declare|extern|assert|debug_assert\w*|raise|throw|panic|unreachable|defer|__all__|__version__|__slots__)\b|^(export|pub) (type|interface|use|\{|\*)|` +
		`^if (\w+ \. )?(TYPE_CHECKING|__name__)|^((self|this|\w) \. )?_?(?i:log|logger|logging|slog|console|warnings|tracing|trace|debug|info|warn|eprintln) (\.|!|::)|\brequire \( "`)
	// guardWord matches conditions that keep the code after them from crashing.
	guardWord = lazy.Regexp(`\b(nil|None|null|undefined|err|ok|len|length|size|is_empty|isEmpty|is_some|is_none|is_ok|is_err|isinstance|instanceof|typeof|hasattr|callable|isArray|let|has|in|contains_key)\b`)
	// suppliesDefault matches conditions under which a missing value is filled in.
	suppliesDefault = lazy.Regexp(`(===?|is) (nil|None|null|undefined|0)\b|(^|\( |\|\| |&& )(!|not) [\w. ]+($|[|&)])|\bnot (in|isinstance|hasattr)\b|\b(len|length|typeof|has)\b`)
	// delicateCall matches calls whose arguments are sizes, patterns, names or messages.
	delicateCall = lazy.Regexp(`(?i)^(make|range|with_capacity|repeat|sleep|.*timeout|.*compile|regexp?|new|errorf|.*error|.*exception|err|expect|panic|.*attr|getenv|import|open|parse\w*|format(int|uint|float)|int|encode|decode|tostring|cfg|derive|typevar|get|pop|group|split_at)$`)
)

// planner collects the faults of one file.
type planner struct {
	*version
	// fresh holds the lines whose code is new.
	fresh map[int]bool
	// silent marks the tokens that must be left alone.
	silent []bool
	found  []plan
}

// maxPlans bounds the work on one file.
const maxPlans = 2000

func (c *change) plans() []plan {
	v := c.after
	if v.Language == syntax.Unknown || v.Language == syntax.HashComments {
		return nil
	}
	p := &planner{version: v, fresh: c.freshLines(), silent: make([]bool, len(v.Tokens))}
	v.All().Walk(func(statement syntax.Span) bool {
		quiet := statement.Attributes()
		if silentStatement().MatchString(v.Span(quiet.To, min(statement.To, quiet.To+8)).Key()) && !statement.At(1).Is("=", ":", ":=") || statement.At(0).Is("__all__", "__version__", "__slots__") {
			quiet = statement
		}
		for i := quiet.From; i < quiet.To; i++ {
			p.silent[i] = true
		}
		return quiet != statement
	})
	for _, function := range v.Functions() {
		for i := function.Result.From; i < function.Result.To; i++ {
			p.silent[i] = true
		}
	}
	for i, token := range v.Tokens {
		if p.fresh[token.Line] && !p.silent[i] && v.isCode(i) && len(p.found) < maxPlans {
			p.planToken(i)
		}
	}
	for _, function := range v.Functions() {
		if v.isCode(function.Start) && !p.silent[function.Start] && len(p.found) < maxPlans {
			p.planStatements(function)
		}
	}
	return p.found
}

// freshLines returns the added lines, apart from those that differ from a removed one only in layout or comments.
func (c *change) freshLines() map[int]bool {
	keys := func(v *version) map[int]string {
		lines := map[int]string{}
		for _, token := range v.Tokens {
			if v.changed[token.Line] && token.Start < token.End {
				lines[token.Line] += token.Key() + " "
			}
		}
		return lines
	}
	removed := set{}
	for _, key := range keys(c.before) {
		removed[key] = true
	}
	fresh := map[int]bool{}
	all := map[int]bool{}
	for line, key := range keys(c.after) {
		all[line] = true
		if !removed[key] {
			fresh[line] = true
		}
	}
	if len(fresh) == 0 && len(c.changedCode()) > 0 {
		// The change is in the order or the nesting of the lines.
		return all
	}
	return fresh
}

// add plans to replace the tokens of a span.
func (p *planner) add(rank int, span syntax.Span, text, description string) {
	function, inFunction := p.Enclosing(span.From)
	if !inFunction {
		function.Start = -1
		rank++
	}
	line := span.At(0).Line
	for _, token := range span.Tokens() {
		if p.fresh[token.Line] {
			line = token.Line
			break
		}
	}
	p.found = append(p.found, plan{edit{span.At(0).Start, span.Last().End, text}, p.version, line, description, rank, function.Start})
}

func (p *planner) swap(rank, i int, text string) {
	p.add(rank, p.Span(i, i+1), text, fmt.Sprintf("`%s` to `%s`", brief(p.At(i).Text), brief(text)))
}

// brief shortens code for a description.
func brief(text string) string {
	letters := []rune(strings.Join(strings.Fields(text), " "))
	if len(letters) > 40 {
		return string(letters[:30]) + "…" + string(letters[len(letters)-8:])
	}
	return string(letters)
}
