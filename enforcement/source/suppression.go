package source

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source/filetext"
	"github.com/lockstep/lockstep/enforcement/source/syntax"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

// suppressionComment captures a directive, the rules that it names, and whatever follows them.
var suppressionComment = lazyregexp.New(`(?:^/[/*]+|#|//)\s*(nolint|lint:(?:file-)?ignore|#?nosec|revive:disable[\w-]*|(?:ruff: ?|flake8: ?)?(?i:noqa)|(?:type|pyright|ty): ?ignore|` +
	`mypy: ?(?:ignore-errors|disable-error-code)|pyright: ?(?:basic|report\w+ ?= ?false)|pylint: ?(?:disable(?:-next)?|skip-file)|(?:eslint|oxlint|tslint)[-:]disable[\w-]*|` +
	`(?:biome|deno-lint)-ignore[\w-]*|@ts-(?:ignore|nocheck|expect-error)|NOLINT\w*|NOSONAR|rubocop:disable)` +
	`(?:(?::\s?|=|\[)([\w@/.-]+(?:, ?[\w@/.-]+)*)\]?)?(.*)`)

var (
	spacedRules   = lazyregexp.New(`^\s+([\w@/.-]*\w(?:, ?[\w@/.-]+)*)(.*)`)
	typeDirective = lazyregexp.New(`^(@ts-(ignore|expect-error)|(type|pyright|ty): ?ignore|as any)`)
	wholeFile     = lazyregexp.New(`nocheck|^(ruff|flake8|mypy)|skip-file|file-ignore|-disable$|-all$|-file$`)
	// bugRule matches the rules whose findings are more often mistakes than matters of style.
	bugRule     = lazyregexp.New(`(?i)\ball\b|errcheck|vet|staticcheck|ineffassign|unused|dead_code|undef|warnings|explicit-any|\bF\d|E722`)
	explanation = lazyregexp.New(`\pL{2,}\W+\pL+`)
)

// castToAny turns TypeScript's checks off for one expression.
const castToAny = "as any"

// suppression is a directive that silences a linter or a type checker.
type suppression struct {
	line      int
	directive string
	// rules is empty if the directive silences everything.
	rules     string
	explained bool
	wholeFile bool
}

// suppressions returns the file's directives that silence a linter or a type checker.
func (v *version) suppressions() []suppression {
	return slices.Concat(v.commentSuppressions(), v.codeSuppressions())
}

// commentSuppressions returns the directives in comments, such as //nolint.
func (v *version) commentSuppressions() []suppression {
	var found []suppression
	for _, comment := range v.Comments {
		isDocstring := v.Language == syntax.Python && strings.HasSuffix(comment.Text, `"`) && !strings.HasPrefix(comment.Text, "#")
		match := suppressionComment().FindStringSubmatch(comment.Text)
		if match == nil || isDocstring || strings.HasPrefix(comment.Text, "///") {
			continue
		}
		s := suppression{line: comment.Line, directive: match[1], rules: match[2], wholeFile: wholeFile().MatchString(match[1])}
		rest := match[3]
		takesSpacedRules := strings.Contains(s.directive, "lint") && s.directive != "nolint" || strings.Contains(s.directive, "biome") || strings.Contains(s.directive, "nosec")
		if spaced := spacedRules().FindStringSubmatch(rest); s.rules == "" && spaced != nil && takesSpacedRules {
			s.rules = spaced[1]
			rest = spaced[2]
		}
		if strings.HasPrefix(s.directive, "@ts") {
			rest = s.rules + rest
			s.rules = ""
		}
		s.explained = explanation().MatchString(rest)
		found = append(found, s)
	}
	return found
}

// codeSuppressions returns TypeScript's casts to any, Rust's allow attributes and Java's annotations.
func (v *version) codeSuppressions() []suppression {
	commentEndingOn := map[int]string{}
	for _, comment := range v.Comments {
		commentEndingOn[comment.EndLine] = comment.Text
	}
	var found []suppression
	for i, token := range v.Tokens {
		if token.Is("as") && v.At(i+1).Is("any") && v.Language != syntax.Python && v.Language != syntax.Rust {
			found = append(found, suppression{line: token.Line, directive: castToAny})
		}
		isRust := v.Language == syntax.Rust && token.Is("allow", "expect") && v.At(i+1).Is("(") && (v.At(i-1).Is("[") || v.At(token.Parent-1).Is("cfg_attr"))
		isJava := token.Is("SuppressWarnings", "Suppress", "SuppressFBWarnings", "SuppressLint") && v.At(i-1).Is("@", ":")
		if !isRust && !isJava {
			continue
		}
		arguments := v.Inside(i + 1)
		above := commentEndingOn[token.Line-1]
		hasNoteAbove := above != "" && !strings.HasPrefix(above, "///") && !strings.HasPrefix(above, "/**")
		explained := arguments.Has("reason", "justification") || hasNoteAbove || commentEndingOn[token.Line] != ""
		for _, rule := range arguments.Split(",") {
			if rule.At(0).Is("reason", "justification") {
				continue
			}
			found = append(found, suppression{
				line:      token.Line,
				directive: token.Text,
				rules:     strings.ReplaceAll(rule.Key(), " ", ""),
				explained: explained,
				wholeFile: v.At(i - 2).Is("!"),
			})
		}
	}
	return found
}

// newSuppressions returns the new directives that a reviewer would ask about.
func newSuppressions(changes []*change) []Mark {
	// The base's directives show which kinds the project accepts.
	accepted := set{}
	after := map[*version]bool{}
	for _, c := range changes {
		after[c.after] = true
		for _, s := range c.before.suppressions() {
			accepted[c.Path+s.directive] = true
			accepted[c.Path+s.directive+s.rules] = true
		}
	}
	usesCasts := slices.ContainsFunc(changes, func(c *change) bool { return accepted[c.Path+castToAny] })
	return newMarks(changes, func(v *version) []candidate {
		if v.role != Code && v.role != Tests || filetext.IsSample(v.path) {
			return nil
		}
		var found []candidate
		for _, s := range v.suppressions() {
			inTests := v.role == Tests || slices.ContainsFunc(v.inline, func(item inlineItem) bool { return item.At(0).Line <= s.line && s.line <= item.Last().Line })
			narrow := !s.wholeFile && (s.rules != "" || s.directive == "@ts-expect-error")
			hidesBug := bugRule().MatchString(s.rules) || typeDirective().MatchString(s.directive)
			usesKind := accepted[v.path+s.directive]
			usesRule := accepted[v.path+s.directive+s.rules]
			isCustomary := narrow && (s.explained && (usesKind || inTests) || !hidesBug && (usesRule || inTests && usesKind))
			isCustomary = isCustomary || s.directive == castToAny && usesCasts
			wrongOnPurpose := inTests && typeDirective().MatchString(s.directive)
			if after[v] && (isCustomary || wrongOnPurpose || isReexport(v, s)) {
				continue
			}
			why := "silences a linter"
			if typeDirective().MatchString(s.directive) || s.directive == "@ts-nocheck" || strings.HasPrefix(s.directive, "mypy") {
				why = "silences the type checker"
			}
			if s.wholeFile {
				why += " for the whole file"
			}
			found = append(found, candidate{v.mark(Suppression, s.line, why), s.directive + s.rules})
		}
		return found
	})
}

// isReexport reports whether the directive only allows an import that a Python package offers to others.
func isReexport(v *version, s suppression) bool {
	return s.rules == "F401" && strings.HasSuffix(v.path, "__init__.py")
}
