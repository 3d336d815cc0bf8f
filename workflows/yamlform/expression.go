package yamlform

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// toFEEL rewrites ==, &&, ||, ! and single quotes in FEEL's spelling, and leaves everything else as
// it was typed.
func toFEEL(source string) string {
	tokens := tokenize(source)
	closers := make([]int, len(tokens)+1) // how many not( to close before each token
	ends := operandEnds(tokens)
	var out strings.Builder
	for i, token := range tokens {
		out.WriteString(strings.Repeat(")", closers[i]))
		switch {
		case token == "==" || token == "===":
			token = "="
		case token == "!==":
			token = "!="
		case token == "&&" || token == "||":
			token = map[string]string{"&&": "and", "||": "or"}[token]
			if i > 0 && !isBlank(tokens[i-1]) {
				token = " " + token
			}
			if i+1 < len(tokens) && !isBlank(tokens[i+1]) {
				token += " "
			}
		case token == "!" && ends[i] > 0:
			closers[ends[i]]++
			if i > 0 && isWordToken(tokens[i-1]) {
				out.WriteByte(' ')
			}
			token = "not("
		case token[0] == '\'' && len(token) > 1:
			token = doubleQuoted(token)
		}
		out.WriteString(token)
	}
	out.WriteString(strings.Repeat(")", closers[len(tokens)]))
	return out.String()
}

// tokenize splits an expression into strings, comments, names, runs of space and symbols. Joining
// them restores the source.
func tokenize(source string) []string {
	var tokens []string
	for source != "" {
		length := tokenLength(source, len(tokens) > 0 && isWordToken(tokens[len(tokens)-1]))
		tokens = append(tokens, source[:length])
		source = source[length:]
	}
	return tokens
}

// tokenLength returns the length in bytes of the token that rest starts with. If afterName is set,
// an apostrophe does not start a string.
func tokenLength(rest string, afterName bool) int {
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

// isWordToken reports whether a token is a name, a keyword or a number.
func isWordToken(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return isNamePart(first)
}

func isBlank(word string) bool { return strings.TrimSpace(word) == "" }

func isKeyword(word string) bool {
	return slices.Contains([]string{"and", "or", "in", "between", "instance", "then", "else", "return", "satisfies"}, word)
}

// operandEnds returns, for each "!" token, the index after the operand that it negates, and 0 for
// other tokens. As in Go or JavaScript, the operand includes its calls, indexes and members.
func operandEnds(tokens []string) []int {
	ends := make([]int, len(tokens))
	closes := matchBrackets(tokens)
	for i := len(tokens) - 1; i >= 0; i-- {
		if tokens[i] != "!" {
			continue
		}
	operand:
		for j := i + 1; j < len(tokens); j++ {
			switch token := tokens[j]; {
			case isBlank(token):
			case token == "!" && ends[i] == 0:
				ends[i] = ends[j]
				break operand
			case closes[j] > 0:
				j = closes[j]
				ends[i] = j + 1
			case isWordToken(token) && (!isKeyword(token) || tokens[j-1] == "." || tokens[j-1] == "-"), token[0] == '"', token[0] == '\'', token == "?":
				ends[i] = j + 1
			case token == ".", token == "-" && ends[i] == j: // a member, or a name such as dry-run
			default:
				break operand
			}
		}
	}
	return ends
}

// matchBrackets returns, for each opening bracket, the index of the token that closes it, and 0 for
// other tokens. It allows for ranges such as (1..2] and ]1..2[.
func matchBrackets(tokens []string) []int {
	type bracket struct {
		index   int
		isRange bool
	}
	closes := make([]int, len(tokens))
	var open []bracket
	previous := ""
	for i, token := range tokens {
		last := len(open) - 1
		switch {
		case token == ".." && last >= 0:
			open[last].isRange = true
		case token == "return" && last >= 0: // for i in 1..3 return
			open[last].isRange = false
		case token == "(", token == "{", token == "[" && (last < 0 || !open[last].isRange),
			token == "]" && (previous == "in" || previous == "(" || previous == ","):
			open = append(open, bracket{index: i})
		case last >= 0 && (token == ")" || token == "}" || token == "]" || token == "["):
			closes[open[last].index] = i
			open = open[:last]
		}
		if !isBlank(token) {
			previous = token
		}
	}
	return closes
}

// doubleQuoted converts a string literal in single quotes to one in double quotes.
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

// cutTemplate splits text around its first {{ expression }}. Braces and strings inside the
// expression do not end it.
func cutTemplate(text string) (before, expression, after string, found bool) {
	before, rest, _ := strings.Cut(text, "{{")
	if !strings.Contains(rest, "}}") {
		return text, "", "", false
	}
	depth := 0
	afterName := false
	for i := 0; i < len(rest) && (i == 0 || !strings.HasPrefix(rest[i:], "{{")); {
		token := rest[i : i+tokenLength(rest[i:], afterName)]
		switch {
		case token == "{":
			depth++
		case token == "}" && depth > 0:
			depth--
		case strings.HasPrefix(rest[i:], "}}"):
			return before, rest[:i], rest[i+2:], true
		}
		i += len(token)
		afterName = isWordToken(token)
	}
	expression, after, _ = strings.Cut(rest, "}}")
	return before, expression, after, true
}
