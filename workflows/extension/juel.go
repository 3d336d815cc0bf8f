package extension

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// maxJUELWords bounds the translator's recursion.
const maxJUELWords = 1000

var juelWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|\d+(?:\.\d+)?|[\pL_][\pL\d_]*(?:\.[\pL_][\pL\d_]*)*|[=!<>]=|&&|\|\||\S`)
})

// fromJUEL translates ${…} or #{…} to FEEL, as long as it holds only variables,
// properties, literals and operators. A call of a method cannot be translated.
func fromJUEL(text string) (string, bool) {
	if !strings.HasPrefix(text, "${") && !strings.HasPrefix(text, "#{") || !strings.HasSuffix(text, "}") {
		return "", false
	}
	j := &juel{words: juelWord().FindAllString(text[2:len(text)-1], maxJUELWords+1)}
	if len(j.words) > maxJUELWords {
		return "", false
	}
	translated := j.expression()
	return translated, !j.failed && len(j.words) == 0
}

type juel struct {
	words  []string
	failed bool
}

func (j *juel) accept(words ...string) bool {
	if len(j.words) == 0 || !slices.Contains(words, j.words[0]) {
		return false
	}
	j.words = j.words[1:]
	return true
}

// expression needs no precedence: FEEL ranks the binary operators as JUEL does.
func (j *juel) expression() string {
	text := j.operand()
	for operator := j.operator(); operator != ""; operator = j.operator() {
		text += " " + operator + " " + j.operand()
	}
	if j.accept("?") {
		then := j.expression()
		j.failed = !j.accept(":") || j.failed
		return "if " + text + " then " + then + " else " + j.expression()
	}
	return text
}

func (j *juel) operator() string {
	// Each starts with FEEL's spelling.
	for _, spellings := range []string{"or ||", "and &&", "= == eq", "!= ne", "< lt", "> gt", "<= le", ">= ge", "+", "-", "*", "/ div"} {
		if words := strings.Fields(spellings); j.accept(words...) {
			return words[0]
		}
	}
	return ""
}

func (j *juel) operand() string {
	switch {
	case j.accept("!", "not"):
		return "not(" + j.operand() + ")"
	case j.accept("-"):
		return "-" + j.operand()
	case j.accept("empty"):
		return `list contains([null, "", []], ` + j.operand() + ")"
	case j.accept("("):
		inner := j.expression()
		j.failed = !j.accept(")") || j.failed
		return "(" + inner + ")"
	case len(j.words) == 0:
		j.failed = true
		return ""
	}
	word := j.words[0]
	j.words = j.words[1:]
	if len(word) > 1 && word[0] == '\'' {
		return `"` + strings.NewReplacer(`\\`, `\\`, `\'`, `'`, `\"`, `\"`, `"`, `\"`).Replace(word[1:len(word)-1]) + `"`
	}
	j.failed = j.failed || len(word) == 1 && strings.ContainsAny(word, `'"()[]{}<>=!&|+*/%?:;,.$#\`)
	return word
}
