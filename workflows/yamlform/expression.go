package yamlform

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// toFEEL rewrites ==, &&, ||, ! and single quotes as FEEL has them, and leaves all else as it was typed.
func toFEEL(source string) string {
	words := split(source)
	closers := make([]int, len(words)+1) // how many not( end before each word
	ends := operandEnds(words)
	var out strings.Builder
	for i, word := range words {
		out.WriteString(strings.Repeat(")", closers[i]))
		switch {
		case word == "==" || word == "===":
			word = "="
		case word == "!==":
			word = "!="
		case word == "&&" || word == "||":
			word = map[string]string{"&&": "and", "||": "or"}[word]
			if i > 0 && !isBlank(words[i-1]) {
				word = " " + word
			}
			if i+1 < len(words) && !isBlank(words[i+1]) {
				word += " "
			}
		case word == "!" && ends[i] > 0:
			closers[ends[i]]++
			if i > 0 && isWord(words[i-1]) {
				out.WriteByte(' ')
			}
			word = "not("
		case word[0] == '\'' && len(word) > 1:
			word = doubleQuoted(word)
		}
		out.WriteString(word)
	}
	out.WriteString(strings.Repeat(")", closers[len(words)]))
	return out.String()
}

// split cuts an expression into strings, comments, names, runs of space and symbols, which join up to it again.
func split(source string) []string {
	var words []string
	for source != "" {
		length := wordLength(source, len(words) > 0 && isWord(words[len(words)-1]))
		words = append(words, source[:length])
		source = source[length:]
	}
	return words
}

func wordLength(rest string, afterName bool) int {
	first, size := utf8.DecodeRuneInString(rest)
	switch {
	case first == '"', first == '\'' && !afterName: // a FEEL name may hold an apostrophe
		for i := 1; i < len(rest); i++ {
			switch rest[i] {
			case '\\':
				i++
			case rest[0]:
				return i + 1
			}
		}
		return len(rest)
	case strings.HasPrefix(rest, "//"):
		comment, _, _ := strings.Cut(rest, "\n")
		return len(comment)
	case strings.HasPrefix(rest, "/*"):
		comment, _, _ := strings.Cut(rest[2:], "*/")
		return min(len(comment)+4, len(rest))
	case isNamePart(first):
		return len(rest) - len(strings.TrimLeftFunc(rest, isNamePart))
	case unicode.IsSpace(first):
		return len(rest) - len(strings.TrimLeftFunc(rest, unicode.IsSpace))
	}
	for _, symbol := range [...]string{"===", "!==", "==", "!=", "&&", "||", ".."} {
		if strings.HasPrefix(rest, symbol) {
			return len(symbol)
		}
	}
	return size
}

func isWord(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return isNamePart(first)
}

func isBlank(word string) bool { return strings.TrimSpace(word) == "" }

func isKeyword(word string) bool {
	return slices.Contains([]string{"and", "or", "in", "between", "instance", "then", "else", "return", "satisfies"}, word)
}

// operandEnds gives, for each !, the index past what it negates, or 0. As in
// Go or JavaScript, that is one operand with its calls, indexes and members.
func operandEnds(words []string) []int {
	ends := make([]int, len(words))
	closes := brackets(words)
	for i := len(words) - 1; i >= 0; i-- {
		if words[i] != "!" {
			continue
		}
	operand:
		for j := i + 1; j < len(words); j++ {
			switch word := words[j]; {
			case isBlank(word):
			case word == "!" && ends[i] == 0:
				ends[i] = ends[j]
				break operand
			case closes[j] > 0:
				j = closes[j]
				ends[i] = j + 1
			case isWord(word) && (!isKeyword(word) || words[j-1] == "." || words[j-1] == "-"), word[0] == '"', word[0] == '\'', word == "?":
				ends[i] = j + 1
			case word == ".", word == "-" && ends[i] == j: // a member, or a name such as dry-run
			default:
				break operand
			}
		}
	}
	return ends
}

// brackets gives, for each opening bracket, the index of the one that closes it. A range may be (1..2] or ]1..2[.
func brackets(words []string) []int {
	type opened struct {
		index   int
		isRange bool
	}
	closes := make([]int, len(words))
	var open []opened
	previous := ""
	for i, word := range words {
		last := len(open) - 1
		switch {
		case word == ".." && last >= 0:
			open[last].isRange = true
		case word == "return" && last >= 0: // for i in 1..3 return
			open[last].isRange = false
		case word == "(", word == "{", word == "[" && (last < 0 || !open[last].isRange),
			word == "]" && (previous == "in" || previous == "(" || previous == ","):
			open = append(open, opened{index: i})
		case last >= 0 && (word == ")" || word == "}" || word == "]" || word == "["):
			closes[open[last].index] = i
			open = open[:last]
		}
		if !isBlank(word) {
			previous = word
		}
	}
	return closes
}

func doubleQuoted(word string) string {
	out := []byte{'"'}
	for i := 1; i < len(word); i++ {
		switch c := word[i]; {
		case c == '\\' && i+1 < len(word):
			i++
			if word[i] != '\'' {
				out = append(out, c)
			}
			out = append(out, word[i])
		case c == '"':
			out = append(out, '\\', c)
		case c == '\'':
			out = append(out, '"')
		default:
			out = append(out, c)
		}
	}
	return string(out)
}

// cutTemplate splits text around its first {{ expression }}.
func cutTemplate(text string) (before, expression, after string, found bool) {
	before, rest, _ := strings.Cut(text, "{{")
	if !strings.Contains(rest, "}}") {
		return text, "", "", false
	}
	depth := 0
	afterName := false
	for i := 0; i < len(rest) && (i == 0 || !strings.HasPrefix(rest[i:], "{{")); {
		word := rest[i : i+wordLength(rest[i:], afterName)]
		switch {
		case word == "{":
			depth++
		case word == "}" && depth > 0:
			depth--
		case strings.HasPrefix(rest[i:], "}}"):
			return before, rest[:i], rest[i+2:], true
		}
		i += len(word)
		afterName = isWord(word)
	}
	expression, after, _ = strings.Cut(rest, "}}")
	return before, expression, after, true
}
