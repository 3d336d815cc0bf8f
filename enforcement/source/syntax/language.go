// Package syntax splits source text into tokens, brackets, statements and functions.
// Start reading at [Parse] and [Span].
//
// It knows only as much of each language as that takes, and accepts any input. It must never do I/O.
//
// This package is not part of the promised API.
package syntax

import (
	"path"
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2/lexer"
)

// Language is a family of source files that share their tokens.
type Language int

// The languages. JavaScript includes TypeScript and JSON, and Kotlin includes Groovy.
const (
	Unknown Language = iota
	Go
	Python
	JavaScript
	Rust
	Java
	Kotlin
	// SlashComments is any other language whose comments are those of C.
	SlashComments
	// HashComments is any other language whose comments start with #.
	HashComments
)

// LanguageOf returns a file's language, judging by its name.
func LanguageOf(name string) Language {
	switch strings.ToLower(path.Ext(name)) {
	case ".go":
		return Go
	case ".py", ".pyi":
		return Python
	case ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts":
		return JavaScript
	case ".rs":
		return Rust
	case ".java":
		return Java
	case ".kt", ".kts", ".groovy", ".gradle":
		return Kotlin
	case ".c", ".h", ".cc", ".cpp", ".hpp", ".cs", ".swift", ".scala", ".php", ".dart", ".zig", ".proto":
		return SlashComments
	case ".rb", ".ex", ".exs", ".toml":
		return HashComments
	}
	return Unknown
}

// Patterns that several languages share.
const (
	slashComment = `//[^\n]*|/\*(?s:.*?)(?:\*/|\z)`
	hashComment  = `#[^\n]*`
	doubleQuoted = `"(?:[^"\\\n]|\\\r?(?s:.))*"`
	singleQuoted = `'(?:[^'\\\n]|\\\r?(?s:.))*'`
	tripleQuoted = `"""(?s:[^\\]|\\.)*?"""|'''(?s:[^\\]|\\.)*?'''`
	quoted       = doubleQuoted + "|" + singleQuoted
	regexLiteral = `/(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\])+/[a-z]*`
	rustComment  = `//[^\n]*|/\*(?s:/\*.*?\*/|.)*?(?:\*/|\z)`
	rustString   = `[bc]?(?:r"[^"]*"|r#"(?s:.*?)"#|r##"(?s:.*?)"##|r###+"(?s:.*?)"###+|"(?s:[^"\\]|\\.)*"|'(?:[^'\\\n]|\\.[^'\n]{0,9})')`
	operator     = `===|!==|\.\.\.|\.\.=|\*\*|<<|&&|\|\||\?\?|\?\.|::|:=|->|=>|<-|\+\+|--|\.\.|[-+*/%&|^<>=!]=`
)

// templateLiteral matches a JavaScript template in which templates nest to the given depth.
func templateLiteral(depth int) string {
	if depth == 0 {
		return "`(?s:[^`\\\\]|\\\\.)*`"
	}
	substitution := `\$\{(?:[^{}` + "`" + `]|\{[^{}]*\}|` + templateLiteral(depth-1) + `)*\}`
	return "`(?s:" + substitution + "|[^`\\\\]|\\\\.)*`"
}

// grammar is a lexer with the kind of each of its token types.
type grammar struct {
	definition *lexer.StatefulDefinition
	kinds      map[lexer.TokenType]Kind
}

// grammars are compiled on first use, since hooks start the program for each tool call.
var grammars = map[Language]func() grammar{
	Go:            lazyGrammar(slashComment, quoted+"|`[^`]*`"),
	Python:        lazyGrammar(hashComment, `[rRbBuUfFt]{0,2}(?:`+tripleQuoted+"|"+quoted+")"),
	JavaScript:    lazyGrammar(slashComment+`|#!/[^\n]*`, quoted+"|"+templateLiteral(2)+"|"+regexLiteral),
	Rust:          lazyGrammar(rustComment, rustString),
	Java:          lazyGrammar(slashComment, tripleQuoted+"|"+quoted),
	Kotlin:        lazyGrammar(slashComment, tripleQuoted+"|"+quoted+"|`[^`\n]*`"),
	SlashComments: lazyGrammar(slashComment, quoted),
	HashComments:  lazyGrammar(hashComment, tripleQuoted+"|"+quoted),
}

func lazyGrammar(comment, text string) func() grammar {
	return sync.OnceValue(func() grammar {
		definition := lexer.MustSimple([]lexer.SimpleRule{
			{Name: "space", Pattern: `[\s\x{FEFF}]+`},
			{Name: "Bracket", Pattern: `[(){}\[\],;]`},
			{Name: "Comment", Pattern: comment},
			{Name: "String", Pattern: text},
			{Name: "Word", Pattern: `[\pL_$][\pL\pN_$]*`},
			{Name: "Number", Pattern: `\d\w*(?:\.\d\w*)?`},
			{Name: "Operator", Pattern: operator + `|(?s:.)`},
		})
		symbols := definition.Symbols()
		return grammar{definition, map[lexer.TokenType]Kind{
			symbols["Bracket"]:  Punctuation,
			symbols["Comment"]:  Comment,
			symbols["String"]:   String,
			symbols["Word"]:     Word,
			symbols["Number"]:   Number,
			symbols["Operator"]: Punctuation,
		}}
	})
}
