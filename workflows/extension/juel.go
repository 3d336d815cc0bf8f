package extension

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// maxJUELTokens bounds the translator's recursion.
const maxJUELTokens = 1000

// juelToken matches one token of JUEL, the expression language of Java workflow engines.
var juelToken = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d+(?:\.\d+)?|[\pL_][\pL\d_]*(?:\.[\pL_][\pL\d_]*)*|[=!<>]=|&&|\|\||\S`)
})

// fromJUEL translates ${…} or #{…} to FEEL, as long as it holds only variables,
// properties, literals and operators. A call of a method cannot be translated.
func fromJUEL(text string) (string, bool) {
	if !strings.HasPrefix(text, "${") && !strings.HasPrefix(text, "#{") || !strings.HasSuffix(text, "}") {
		return "", false
	}
	j := &juelTranslator{tokens: juelToken().FindAllString(text[2:len(text)-1], maxJUELTokens+1)}
	if len(j.tokens) > maxJUELTokens {
		return "", false
	}
	translated := j.expression()
	return translated, !j.failed && len(j.tokens) == 0
}

// juelTranslator is a recursive descent translator from JUEL to FEEL.
type juelTranslator struct {
	tokens []string
	failed bool
}

// accept consumes the next token if it is one of the given ones, and reports whether it did.
func (j *juelTranslator) accept(words ...string) bool {
	if len(j.tokens) == 0 || !slices.Contains(words, j.tokens[0]) {
		return false
	}
	j.tokens = j.tokens[1:]
	return true
}

// expect consumes the given token, or marks the translation as failed.
func (j *juelTranslator) expect(token string) {
	if !j.accept(token) {
		j.failed = true
	}
}

// expression translates an expression. It ignores precedence, because FEEL and JUEL rank their
// binary operators the same way.
func (j *juelTranslator) expression() string {
	text := j.operand()
	for operator := j.operator(); operator != ""; operator = j.operator() {
		text += " " + operator + " " + j.operand()
	}
	if j.accept("?") {
		then := j.expression()
		j.expect(":")
		return "if " + text + " then " + then + " else " + j.expression()
	}
	return text
}

// operator consumes a binary operator and returns its FEEL spelling, or "" if none is next.
func (j *juelTranslator) operator() string {
	// Each entry lists the spellings of one operator, FEEL's first.
	for _, spellings := range []string{"or ||", "and &&", "= == eq", "!= ne", "< lt", "> gt", "<= le", ">= ge", "+", "-", "*", "/ div"} {
		if words := strings.Fields(spellings); j.accept(words...) {
			return words[0]
		}
	}
	return ""
}

// operand translates a literal, a variable, a unary operation or an expression in parentheses.
func (j *juelTranslator) operand() string {
	switch {
	case j.accept("!", "not"):
		return "not(" + j.operand() + ")"
	case j.accept("-"):
		return "-" + j.operand()
	case j.accept("empty"):
		return `list contains([null, "", []], ` + j.operand() + ")"
	case j.accept("("):
		inner := j.expression()
		j.expect(")")
		return "(" + inner + ")"
	case len(j.tokens) == 0:
		j.failed = true
		return ""
	}
	word := j.tokens[0]
	j.tokens = j.tokens[1:]
	if len(word) > 1 && word[0] == '\'' {
		return `"` + strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`).Replace(word[1:len(word)-1]) + `"`
	}
	j.failed = j.failed || len(word) == 1 && strings.ContainsAny(word, `'"()[]{}<>=!&|+*/%?:;,.$#\`)
	return word
}
