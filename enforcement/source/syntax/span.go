package syntax

import (
	"slices"
	"sort"
	"strings"
)

// Span is a run of tokens, from the index From up to but not including To.
type Span struct {
	Source   *Source
	From, To int
}

// All is the span of the whole file.
func (s *Source) All() Span { return Span{s, 0, len(s.Tokens)} }

// Span returns the tokens between two indexes, limited to those that exist.
func (s *Source) Span(from, to int) Span {
	from = min(max(from, 0), len(s.Tokens))
	return Span{s, from, min(max(to, from), len(s.Tokens))}
}

// Inside returns what is between the bracket at the index and its partner.
func (s *Source) Inside(open int) Span { return s.Span(open+1, s.At(open).Pair) }

// Next returns the index after a token, or after the whole group if the token opens one.
func (s *Source) Next(i int) int { return max(i, s.At(i).Pair) + 1 }

// Len is the number of tokens.
func (p Span) Len() int { return p.To - p.From }

// Tokens returns the tokens, which the caller must not change.
func (p Span) Tokens() []Token {
	if p.Len() <= 0 {
		return nil
	}
	return p.Source.Tokens[p.From:p.To]
}

// At returns the nth token of the span, or an empty token if there is none.
func (p Span) At(n int) Token {
	if n < 0 || n >= p.Len() {
		return Token{Pair: -1, Parent: -1}
	}
	return p.Source.Tokens[p.From+n]
}

// Last returns the last token, or an empty token if there is none.
func (p Span) Last() Token { return p.At(p.Len() - 1) }

// Skip returns the span without its first n tokens.
func (p Span) Skip(n int) Span { return Span{p.Source, min(p.From+n, p.To), p.To} }

// Contains reports whether the token with the given index is in the span.
func (p Span) Contains(i int) bool { return p.From <= i && i < p.To }

// Has reports whether any token, at any depth, is one of the texts.
func (p Span) Has(texts ...string) bool {
	return slices.ContainsFunc(p.Tokens(), func(t Token) bool { return t.Is(texts...) })
}

// Find returns the index of the first of the texts that is outside all brackets of the span, or -1.
func (p Span) Find(texts ...string) int {
	for i := p.From; i < p.To; i = p.Source.Next(i) {
		if p.Source.Tokens[i].Is(texts...) {
			return i
		}
	}
	return -1
}

// Text returns the span as it is written.
func (p Span) Text() string {
	if p.Len() <= 0 {
		return ""
	}
	return p.Source.Text[p.At(0).Start:p.Last().End]
}

// Key returns a text that is equal for spans which differ only in comments, layout, quotes, semicolons
// and trailing commas.
func (p Span) Key() string {
	var key strings.Builder
	for n, token := range p.Tokens() {
		if token.Is(";") || token.Is(",") && p.At(n+1).Is(")", "]", "}") {
			continue
		}
		if key.Len() > 0 {
			key.WriteByte(' ')
		}
		key.WriteString(token.Key())
	}
	return key.String()
}

// Split cuts the span at each separator that is outside its brackets, and drops empty parts.
func (p Span) Split(separators ...string) []Span {
	var parts []Span
	for p.Len() > 0 {
		end := p.Find(separators...)
		if end < 0 {
			end = p.To
		}
		if end > p.From {
			parts = append(parts, Span{p.Source, p.From, end})
		}
		p.From = end + 1
	}
	return parts
}

// Comments returns the comments between the span's first and last tokens, and on its last line.
func (p Span) Comments() []Token {
	if p.Len() <= 0 {
		return nil
	}
	all := p.Source.Comments
	from := sort.Search(len(all), func(i int) bool { return all[i].Start >= p.At(0).Start })
	to := sort.Search(len(all), func(i int) bool { return all[i].Line > p.Last().EndLine })
	return all[from:max(from, to)]
}

// Statements splits the content of a file or a block. Decorators and attributes go with what follows them.
func (p Span) Statements() []Span {
	var statements []Span
	for p.Len() > 0 {
		end := p.statementEnd()
		if !p.At(0).Is(";") {
			statements = append(statements, Span{p.Source, p.From, end})
		}
		p.From = end
	}
	return statements
}

// statementEnd returns the index after the span's first statement.
func (p Span) statementEnd() int {
	s := p.Source
	if s.Language == Rust && p.At(0).Is("#") && p.At(1).Is("!") {
		return min(s.Next(p.From+2), p.To)
	}
	bare := p.WithoutAttributes()
	// The header of a Go statement can hold semicolons.
	inHeader := s.Language == Go && bare.At(0).Is("if", "for", "switch")
	for i := bare.From; i < p.To; {
		i = s.Next(i)
		if i >= p.To {
			break
		}
		if s.At(i-1).Is(";") && !inHeader || s.startsStatement(i) {
			return i
		}
	}
	return p.To
}

// startsStatement reports whether a statement starts at the index although no semicolon precedes it.
func (s *Source) startsStatement(i int) bool {
	last := s.At(i - 1)
	next := s.At(i)
	if next.Is("else", "elif", "except", "catch", "finally") {
		return false
	}
	continues := next.Kind == Punctuation && !next.Is("@", "#")
	newLine := next.Line > last.EndLine
	switch s.Language {
	case Python:
		return newLine && !strings.Contains(s.Text[last.End:next.Start], "\\\n") && !strings.Contains(s.Text[last.End:next.Start], "\\\r")
	case Rust, Java:
		return last.Is("}") && (!continues || newLine && next.Is("(", "*", "&", "[", "{", "!"))
	}
	ended := last.IsOperand() || last.Is("return", "++", "--") || last.Is(":") && s.Language == Go || last.Is(">") && next.Kind == Word
	return newLine && ended && (!continues || s.Language == Go || last.Is("}") && next.Is("(", "["))
}

// WithoutAttributes returns a statement without its leading decorators, annotations and attributes.
func (p Span) WithoutAttributes() Span {
	s := p.Source
	for {
		switch {
		case p.At(0).Is("#") && p.At(1).Is("["):
			p.From = min(s.Next(p.From+1), p.To)
		case p.At(0).Is("@") && p.At(1).Kind == Word:
			p = p.Skip(2)
			for p.At(0).Is(".") {
				p = p.Skip(2)
			}
			if p.At(0).Is("(") {
				p.From = min(s.Next(p.From), p.To)
			}
		default:
			return p
		}
	}
}

// Attributes returns what [Span.WithoutAttributes] leaves out.
func (p Span) Attributes() Span { return Span{p.Source, p.From, p.WithoutAttributes().From} }

// Blocks returns the content of the outermost braces in the span, also where they are in a call's arguments.
func (p Span) Blocks() []Span {
	var blocks []Span
	for i := p.From; i < p.To; i++ {
		token := p.Source.Tokens[i]
		if token.Is("{") && token.Pair > i && token.Pair < p.To {
			blocks = append(blocks, p.Source.Inside(i))
			i = token.Pair
		}
	}
	return blocks
}

// Walk visits each statement, and then those in its blocks if visit returns true.
func (p Span) Walk(visit func(statement Span) bool) {
	for _, statement := range p.Statements() {
		if !visit(statement) {
			continue
		}
		for _, block := range statement.Blocks() {
			block.Walk(visit)
		}
	}
}

// Condition returns what the `if` or `elif` at the index tests, and the statements that it guards.
// Both are empty for a conditional expression or a filter, which guards no statements.
func (s *Source) Condition(i int) (condition, body Span) {
	if s.Language != Go && s.Language != Python && s.Language != Rust {
		if !s.At(i + 1).Is("(") {
			return s.Span(i, i), s.Span(i, i)
		}
		after := s.Next(i + 1)
		if s.At(after).Is("{") {
			return s.Inside(i + 1), s.Inside(after)
		}
		rest := s.Span(after, s.groupEnd(i))
		return s.Inside(i + 1), s.Span(after, rest.statementEnd())
	}
	for j := i + 1; j < s.groupEnd(i); j = s.Next(j) {
		token := s.At(j)
		switch {
		case s.Language == Python && token.Is("{") && token.Start == token.End:
			return s.Span(i+1, j-1), s.Inside(j)
		case s.Language != Python && token.Is("{") && (s.At(s.Next(j)).Line > s.At(token.Pair).Line || s.At(s.Next(j)).Is("else", "}", "")):
			return s.Span(i+1, j), s.Inside(j)
		case token.Is("=>", "else") || s.Language == Python && j > i+1 && s.startsStatement(j):
			return s.Span(i, i), s.Span(i, i)
		}
	}
	return s.Span(i, i), s.Span(i, i)
}

// groupEnd returns the index of the bracket that closes the group around a token.
func (s *Source) groupEnd(i int) int {
	end := s.At(s.At(i).Parent).Pair
	if end < i {
		return len(s.Tokens)
	}
	return end
}

// Rest returns the tokens from an index to the end of its statement.
func (s *Source) Rest(i int) Span {
	rest := s.Span(i, s.Span(i, s.groupEnd(i)).statementEnd())
	if rest.Last().Is(";") {
		rest.To--
	}
	return rest
}

// TrimBlock leaves out the colon and brace that open a block at the end of the span.
func (p Span) TrimBlock() Span {
	for p.Last().Is("{", ":") {
		p.To--
	}
	return p
}
