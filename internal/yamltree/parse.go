package yamltree

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const secondDocumentMessage = "A second YAML document starts here. Keep one in a file: remove the --- above, or split the file."

// Parse reads the one document in text, which is UTF-8 with LF line ends. The caller limits the
// length of text. Parse returns a tree or errors, never both, and neither if there is no document.
func Parse(text string, options Options) (root *Node, errs []*Error) {
	// The YAML library panics on some malformed input.
	defer func() {
		if cause := recover(); cause != nil {
			root = nil
			errs = []*Error{newError(fileStart, Malformed, "The YAML cannot be read (%v). Check its quotes, brackets and indentation.", cause)}
		}
	}()

	tokens := lexer.Tokenize(text)
	if err := checkMissingQuotes(tokens, options); err != nil {
		return nil, []*Error{err}
	}
	if err := checkLimits(tokens, options.MaxDepth); err != nil {
		return nil, []*Error{err}
	}
	// The builder reports duplicate keys, with better advice than the parser's.
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, []*Error{explainSyntaxError(text, err)}
	}

	documents := slices.DeleteFunc(file.Docs, func(document *ast.DocumentNode) bool {
		return document.Body == nil || document.Body.Type() == ast.DirectiveType
	})
	if len(documents) == 0 {
		return nil, nil
	}
	b := &builder{options: options, anchors: map[string]*Node{}}
	root = b.build(documents[0].Body, fileStart, 0)
	if len(documents) > 1 {
		b.report(positionOf(documents[1].Body.GetToken()), Malformed, secondDocumentMessage)
	}
	if len(b.errs) > 0 {
		return nil, b.errs
	}
	return root, nil
}

func positionOf(t *token.Token) Position {
	if t == nil || t.Position == nil {
		return fileStart
	}
	return Position{Line: max(t.Position.Line, 1), Column: max(t.Position.Column, 1)}
}

// checkMissingQuotes finds text that needed quotes, which the parser would misread or report as a different error.
func checkMissingQuotes(tokens token.Tokens, options Options) *Error {
	for _, t := range tokens {
		switch {
		case t.Type == token.MappingStartType && t.Next != nil && t.Next.Type == token.MappingStartType:
			return newError(positionOf(t), Malformed, "YAML reads {{ here as the start of a mapping. Put the whole text in double quotes.")
		case t.Type == token.TagType && t.Value != "!!str" && !options.AllowTags:
			return newError(positionOf(t), Malformed, "YAML reads %.40q as a tag. Put a value that starts with ! in double quotes.", t.Value)
		case options.RejectNumberComments && isNumberComment(t):
			return newError(positionOf(t), Malformed, "YAML would drop #%.20s as a comment. Put the text in double quotes, or a space after the #.", t.Value)
		}
	}
	return nil
}

// isNumberComment reports whether t is a comment that starts with a digit and follows unquoted text on the same line.
func isNumberComment(t *token.Token) bool {
	if t.Type != token.CommentType || strings.IndexFunc(t.Value, unicode.IsDigit) != 0 {
		return false
	}
	return t.Prev != nil && t.Prev.Type == token.StringType && t.Prev.Position.Line == t.Position.Line
}

// explainSyntaxError turns the parser's error into one that names the likely cause and the fix.
func explainSyntaxError(text string, err error) *Error {
	at := fileStart
	message := err.Error()
	if located, ok := errors.AsType[yaml.Error](err); ok {
		at = positionOf(located.GetToken())
		message = located.GetMessage()
	}
	lines := strings.Split(text, "\n")
	at.Line = min(at.Line, len(lines))
	line := lines[at.Line-1]

	if tab, found := findTabIndent(lines, at.Line); found {
		return newError(tab, Malformed, "This line is indented with a tab, which YAML does not allow. Indent with spaces.")
	}
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "<<<<<<< ") }); i >= 0 {
		return newError(Position{Line: i + 1, Column: 1}, Malformed, "A merge conflict starts here. Keep one side, and remove the markers.")
	}
	if before, _, found := strings.Cut(line, "\u00a0"); found {
		at.Column = 1 + utf8.RuneCountInString(before)
		return newError(at, Malformed, "This is a no-break space, as in text copied from a web page. Type a plain space in its place.")
	}
	return newError(at, Malformed, "This is not valid YAML: %.200s. %s", message, syntaxAdvice(line, message))
}

// findTabIndent looks for a tab in the indentation of the given line and its two neighbours,
// because the parser may notice the tab one line early or late.
func findTabIndent(lines []string, lineNumber int) (at Position, found bool) {
	for i := max(lineNumber-2, 0); i < min(lineNumber+1, len(lines)); i++ {
		content := strings.TrimLeft(lines[i], " \t")
		indent := strings.TrimSuffix(lines[i], content)
		if tab := strings.IndexByte(indent, '\t'); tab >= 0 && content != "" {
			return Position{Line: i + 1, Column: tab + 1}, true
		}
	}
	return Position{}, false
}

// syntaxAdvice suggests a fix for the line on which the parser failed with this message.
func syntaxAdvice(line, message string) string {
	_, value, _ := strings.Cut(line, ": ")
	value = strings.TrimSpace(value)
	switch {
	case strings.HasPrefix(line, "```"):
		return "Remove the lines of Markdown's code fence."
	case strings.Contains(message, "reserved character"), strings.Contains(message, "header option"):
		return "Put a value that starts with @, `, > or | in double quotes."
	case strings.Contains(message, "escape"):
		return `In double quotes a backslash starts an escape. Write \\, or use single quotes.`
	case strings.HasPrefix(value, `"`), strings.HasPrefix(value, "'"):
		return "A value that starts with a quote must end with it. Put the whole value in quotes of the other kind."
	case strings.Contains(value, ": "), strings.Contains(value, "{{"), strings.HasSuffix(value, ":"):
		return `Put text that holds ": " in double quotes; inside { } or [ ], also text with a comma or a bracket.`
	case strings.Contains(line, "*"):
		return "Put a value that starts with * in double quotes, and check the indentation and brackets."
	}
	return "Check the indentation, and that quotes and brackets are closed."
}
