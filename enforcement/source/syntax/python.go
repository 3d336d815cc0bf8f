package syntax

import (
	"slices"
	"strings"
)

// addPythonBlocks wraps each block in braces, and moves docstrings to the comments.
func (s *Source) addPythonBlocks() {
	var tokens []Token
	var indents []int
	addBrace := func(text string) {
		last := tokens[len(tokens)-1]
		tokens = append(tokens, Token{Kind: Punctuation, Text: text, Start: last.End, End: last.End, Line: last.EndLine, EndLine: last.EndLine})
	}
	closeBlocks := func(indent int) {
		for len(indents) > 0 && indent <= indents[len(indents)-1] {
			indents = indents[:len(indents)-1]
			addBrace("}")
		}
	}
	for _, line := range logicalLines(s.Tokens) {
		indent := line[0].Start - strings.LastIndexByte(s.Text[:line[0].Start], '\n') - 1
		if line[0].Line == 1 {
			indent = 0 // A byte order mark is not indentation.
		}
		closeBlocks(indent)
		if len(line) == 1 && line[0].Kind == String {
			line[0].Kind = Comment
			s.Comments = append(s.Comments, line[0])
			continue
		}
		colon := blockColon(line)
		tokens = append(tokens, line[:colon+1]...)
		if colon >= 0 {
			addBrace("{")
			indents = append(indents, indent)
		}
		tokens = append(tokens, line[colon+1:]...)
	}
	closeBlocks(-1)
	s.Tokens = tokens
	slices.SortFunc(s.Comments, func(a, b Token) int { return a.Start - b.Start })
}

// logicalLines groups tokens into lines, joining those that brackets or a backslash continue.
func logicalLines(tokens []Token) [][]Token {
	var lines [][]Token
	depth := 0
	for i, token := range tokens {
		if token.Is(`\`) {
			continue
		}
		if len(lines) == 0 || depth == 0 && token.Line > tokens[i-1].EndLine && !tokens[i-1].Is(`\`) {
			lines = append(lines, nil)
		}
		lines[len(lines)-1] = append(lines[len(lines)-1], token)
		depth = max(depth+depthChange(token), 0)
	}
	return lines
}

func depthChange(t Token) int {
	switch t.Text {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

// blockColon returns the index of the colon that opens a block, or -1.
func blockColon(line []Token) int {
	if line[len(line)-1].Is(":") {
		return len(line) - 1
	}
	if !line[0].Is("if", "elif", "else", "for", "while", "try", "except", "finally", "with", "def", "class", "async", "case") {
		return -1
	}
	depth := 0
	for i, token := range line {
		depth += depthChange(token)
		if depth == 0 && token.Is(":") {
			return i
		}
	}
	return -1
}
