package yamlform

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

	"github.com/lockstep/lockstep/internal/yamlsize"
	"github.com/lockstep/lockstep/workflows/extension"
)

const secondDocument = "A second YAML document starts here. Keep one in a file."

// parse returns the file's one document, or nil.
func (c *compiler) parse(text string) (root *node) {
	defer c.survive(func() { root = nil })
	if len(text) > MaxBytes {
		c.report(position{1, 1}, extension.CodeLimit, "The file is larger than %d MiB. Split it into workflows that call each other.", MaxBytes>>20)
		return nil
	}
	file := c.syntax(text)
	if file == nil {
		return nil
	}
	for _, document := range file.Docs {
		if _, directive := document.Body.(*ast.DirectiveNode); document.Body == nil || directive {
			continue
		}
		if root != nil {
			c.malformed(positionOf(document.Body.GetToken()), secondDocument)
			return nil
		}
		root = (&converter{compiler: c, anchors: map[string]*node{}}).convert(document.Body, position{1, 1}, 0)
	}
	if root == nil && !c.foreign {
		c.malformed(position{1, 1}, "The file is empty. A workflow needs an id and activities; `lockstep new NAME` writes one.")
	}
	return root
}

// survive, when deferred, turns a panic of the YAML library into a problem.
func (c *compiler) survive(discard func()) {
	if fault := recover(); fault != nil {
		discard()
		c.malformed(position{1, 1}, "The YAML cannot be read (%v). Check its quotes, brackets and indentation.", fault)
	}
}

// syntax returns the parser's tree, in which a key may occur twice, or nil.
func (c *compiler) syntax(text string) (file *ast.File) {
	defer c.survive(func() { file = nil })
	tokens := lexer.Tokenize(text)
	if !c.checkSlips(tokens) || !c.checkSize(tokens) {
		return nil
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		c.syntaxError(text, err)
		return nil
	}
	return file
}

// checkSlips finds text that needed quotes, where the parser would misread it or blame something else.
func (c *compiler) checkSlips(tokens token.Tokens) bool {
	for _, t := range tokens {
		switch {
		case t.Type == token.MappingStartType && t.Next != nil && t.Next.Type == token.MappingStartType:
			c.malformed(positionOf(t), "YAML reads {{ here as the start of a mapping. Put the whole text in double quotes.")
		case t.Type == token.TagType && t.Value != "!!str" && !c.tagged:
			c.malformed(positionOf(t), "YAML reads %.40q as a tag. Put a value that starts with ! in double quotes.", t.Value)
		case t.Type == token.CommentType && !c.foreign && strings.IndexFunc(t.Value, unicode.IsDigit) == 0 &&
			t.Prev != nil && t.Prev.Type == token.StringType && t.Prev.Position.Line == t.Position.Line:
			c.malformed(positionOf(t), "YAML would drop #%.20s as a comment. Put the text in double quotes, or a space after the #.", t.Value)
		default:
			continue
		}
		return false
	}
	return true
}

// checkSize bounds what takes quadratic time: what any YAML may hold, and then placeholders and documents.
func (c *compiler) checkSize(tokens token.Tokens) bool {
	if excess := yamlsize.Check(tokens, maxDepth); excess != nil {
		c.report(positionOf(excess.At), extension.CodeLimit, "%s", excess.Message)
		return false
	}
	const maxMarkers = 8
	markers := 0
	for _, t := range tokens {
		if t.Type == token.DocumentHeaderType || t.Type == token.DocumentEndType {
			markers++
		}
		switch {
		case !c.foreign && strings.Count(t.Value, "{{") > extension.MaxPlaceholders:
			c.report(positionOf(t), extension.CodeLimit, extension.TooManyPlaceholders, extension.MaxPlaceholders)
		case markers > maxMarkers:
			c.malformed(positionOf(t), secondDocument)
		default:
			continue
		}
		return false
	}
	return true
}

func (c *compiler) syntaxError(text string, err error) {
	at := position{1, 1}
	message := err.Error()
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		at = positionOf(syntax.GetToken())
		message = syntax.GetMessage()
	}
	lines := strings.Split(text, "\n")
	at.line = min(at.line, len(lines))
	for i := max(at.line-2, 0); i < min(at.line+1, len(lines)); i++ {
		body := strings.TrimLeft(lines[i], " \t")
		if tab := strings.IndexByte(lines[i][:len(lines[i])-len(body)], '\t'); tab >= 0 && body != "" {
			c.malformed(position{i + 1, tab + 1}, "This line is indented with a tab, which YAML does not allow. Indent with spaces.")
			return
		}
	}
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "<<<<<<< ") }); i >= 0 {
		c.malformed(position{i + 1, 1}, "A merge conflict starts here. Keep one side, and take out the markers.")
		return
	}
	if space := strings.IndexRune(lines[at.line-1], '\u00a0'); space >= 0 {
		at.column = 1 + utf8.RuneCountInString(lines[at.line-1][:space])
		c.malformed(at, "This is a no-break space, as in text copied from a web page. Type a plain space in its place.")
		return
	}
	advice := "Check the indentation, and that quotes and brackets are closed."
	_, value, _ := strings.Cut(lines[at.line-1], ": ")
	value = strings.TrimSpace(value)
	switch {
	case strings.HasPrefix(lines[at.line-1], "```"):
		advice = "Take out the lines of Markdown's code fence."
	case strings.Contains(message, "reserved character"), strings.Contains(message, "header option"):
		advice = "Put a value that starts with @, `, > or | in double quotes."
	case strings.Contains(message, "escape"):
		advice = `In double quotes a backslash starts an escape. Write \\, or use single quotes.`
	case strings.HasPrefix(value, `"`), strings.HasPrefix(value, "'"):
		advice = "A value that starts with a quote must end with it. Put the whole value in quotes of the other kind."
	case strings.Contains(value, ": "), strings.Contains(value, "{{"), strings.HasSuffix(value, ":"):
		advice = `Put text that holds ": " in double quotes; inside { } or [ ], also text with a comma or a bracket.`
	}
	c.malformed(at, "This is not valid YAML: %.200s. %s", message, advice)
}
