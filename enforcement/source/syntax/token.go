package syntax

import (
	"slices"
	"strings"
)

// Kind is the class of a token.
type Kind int

// The kinds of token. None is the kind of the token that stands outside a span.
const (
	None Kind = iota
	Word
	Number
	String
	Punctuation
	Comment
)

// Token is a word, a literal, an operator or a comment.
type Token struct {
	Kind Kind
	Text string
	// Start and End are byte offsets. They are equal for the braces that stand for Python's indentation.
	Start, End    int
	Line, EndLine int
	// Pair is the index of the matching bracket, and Parent that of the bracket around the token. Each is -1 if there is none.
	Pair, Parent int
}

// IsLiteral reports whether the token is a string or a number.
func (t Token) IsLiteral() bool { return t.Kind == String || t.Kind == Number }

// Is reports whether the token is one of the given words or operators.
func (t Token) Is(texts ...string) bool {
	return slices.Contains(texts, t.Text)
}

// Value returns a string's content without its quotes, and the text of any other token.
func (t Token) Value() string {
	if t.Kind != String {
		return t.Text
	}
	text := strings.ReplaceAll(t.Text, "\r", "")
	start := strings.IndexAny(text, "\"'`/")
	text = strings.TrimRight(text[start:], "#")
	width := 1
	if len(text) >= 6 && (strings.HasPrefix(text, `"""`) || strings.HasPrefix(text, "'''")) {
		width = 3
	}
	if text[0] == '/' || len(text) < 2*width {
		return text
	}
	text = text[width : len(text)-width]
	return strings.ReplaceAll(strings.ReplaceAll(text, `\"`, `"`), `\'`, `'`)
}

// Key returns the token's text, with a string's quotes in one style.
func (t Token) Key() string {
	if t.Kind != String {
		return t.Text
	}
	prefix := t.Text[:strings.IndexAny(t.Text, "\"'`/")]
	return strings.Trim(prefix, "uU#") + `"` + t.Value() + `"`
}

// Source is a file that has been split into tokens.
type Source struct {
	Language Language
	Text     string
	// Tokens holds the code. Python's blocks are wrapped in braces, so that all languages nest alike.
	Tokens []Token
	// Comments includes Python's docstrings.
	Comments []Token

	functions []Function
}

// maxDepth limits how deep brackets nest, and so the recursion of whatever walks them.
const maxDepth = 60

// Parse splits text into tokens. Text in an unknown language has none.
func Parse(language Language, text string) *Source {
	s := &Source{Language: language, Text: text}
	if language == Unknown {
		return s
	}
	s.scan()
	if language == Python {
		s.addPythonBlocks()
	}
	s.pairBrackets()
	s.functions = s.findFunctions()
	return s
}

// At returns the token with the given index, or an empty token if there is none.
func (s *Source) At(i int) Token {
	if i < 0 || i >= len(s.Tokens) {
		return Token{Pair: -1, Parent: -1}
	}
	return s.Tokens[i]
}

func (s *Source) scan() {
	for offset := 0; offset < len(s.Text); {
		offset = s.scanFrom(offset)
	}
}

// scanFrom reads tokens until it meets a slash that only looked like the start of a regular expression.
// It returns the offset from which to go on.
func (s *Source) scanFrom(offset int) int {
	grammar := grammars[s.Language]()
	firstLine := max(s.At(len(s.Tokens)-1).EndLine, 1)
	tokens, err := grammar.definition.LexString("", s.Text[offset:])
	if err != nil {
		return len(s.Text)
	}
	for {
		next, err := tokens.Next()
		if err != nil || next.EOF() {
			return len(s.Text)
		}
		token := Token{Kind: grammar.kinds[next.Type], Text: next.Value, Start: offset + next.Pos.Offset, Line: firstLine + next.Pos.Line - 1}
		divides := token.Kind == String && token.Text[0] == '/' && endsOperand(s.At(len(s.Tokens)-1))
		if divides {
			token.Kind = Punctuation
			token.Text = "/"
		}
		token.End = token.Start + len(token.Text)
		token.EndLine = token.Line + strings.Count(token.Text, "\n")
		if token.Kind == Comment {
			s.Comments = append(s.Comments, token)
			continue
		}
		s.Tokens = append(s.Tokens, token)
		if divides {
			return token.End
		}
	}
}

// endsOperand reports whether a slash after the token is a division or part of a JSX tag.
func endsOperand(t Token) bool {
	return t.IsOperand() || t.Is("<", "++", "--")
}

// IsOperand reports whether the token can be the end of a value, so that an operator after it is binary.
func (t Token) IsOperand() bool {
	switch t.Kind {
	case Word:
		return !t.Is("return", "case", "typeof", "in", "of", "else", "yield", "await", "and", "or", "not", "if", "mut")
	case Number, String:
		return true
	}
	return t.Is(")", "]", "}")
}

var openerOf = map[string]string{")": "(", "]": "[", "}": "{"}

// pairBrackets sets each token's Pair and Parent.
func (s *Source) pairBrackets() {
	open := []int{-1}
	for i := range s.Tokens {
		token := &s.Tokens[i]
		top := open[len(open)-1]
		token.Pair = -1
		token.Parent = top
		switch {
		case token.Is("(", "[", "{") && len(open) < maxDepth:
			open = append(open, i)
		case top >= 0 && openerOf[token.Text] == s.Tokens[top].Text:
			token.Pair = top
			token.Parent = s.Tokens[top].Parent
			s.Tokens[top].Pair = i
			open = open[:len(open)-1]
		}
	}
}
