package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// fields returns the arguments that a word would expand to.
func (sh *interpreter) fields(w *syntax.Word) []string {
	text := sh.word(w)
	if _, bare := w.Parts[0].(*syntax.ParamExp); bare && len(w.Parts) == 1 {
		return strings.Fields(text)
	}
	isGlob := slices.ContainsFunc(w.Parts, func(part syntax.WordPart) bool {
		literal, ok := part.(*syntax.Lit)
		return ok && (strings.ContainsAny(literal.Value, "*?") || strings.Contains(literal.Value, "{") && strings.Contains(literal.Value, ","))
	})
	if !isGlob || strings.HasPrefix(text, "-") {
		return []string{text}
	}
	if absolutePath(sh.dir, text) != "" {
		if found := sh.glob(sh.dir, text); len(found) > 0 {
			return found
		}
	}
	return []string{Unknown + text}
}

// word returns a word's value with its quotes removed.
func (sh *interpreter) word(w *syntax.Word) string {
	if w == nil || len(w.Parts) == 0 {
		return ""
	}
	text := sh.parts(w.Parts, false)
	if first, ok := w.Parts[0].(*syntax.Lit); ok && strings.HasPrefix(first.Value+"/", "~/") {
		return sh.variable("HOME") + text[1:]
	}
	return text
}

// parts joins the values of a word's parts. The flag quoted is true within double quotes.
func (sh *interpreter) parts(parts []syntax.WordPart, quoted bool) string {
	var text strings.Builder
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			text.WriteString(unescape(p.Value, quoted))
		case *syntax.SglQuoted:
			text.WriteString(p.Value)
		case *syntax.DblQuoted:
			text.WriteString(sh.parts(p.Parts, true))
		case *syntax.ParamExp:
			text.WriteString(sh.parameter(p))
		case *syntax.CmdSubst:
			text.WriteString(sh.substitution(p))
		default:
			text.WriteString(Unknown)
		}
	}
	return text.String()
}

// parameter returns the value of $NAME or ${NAME}. Any other form of expansion is [Unknown].
func (sh *interpreter) parameter(p *syntax.ParamExp) string {
	if p.Param == nil || p.Excl || p.Length || p.Index != nil || p.Slice != nil || p.Repl != nil || p.Exp != nil {
		return Unknown
	}
	return sh.variable(p.Param.Value)
}

// substitution returns the value of $(pwd), and treats $(which x) as an unknown path to x. Any other is [Unknown].
func (sh *interpreter) substitution(s *syntax.CmdSubst) string {
	if len(s.Stmts) == 1 {
		if call, ok := s.Stmts[0].Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			switch call.Args[0].Lit() {
			case "pwd":
				return sh.variable("PWD")
			case "which", "command", "type":
				return Unknown + "/" + call.Args[len(call.Args)-1].Lit()
			}
		}
	}
	return Unknown
}

// unescape removes backslashes as a shell does, inside double quotes or outside them.
func unescape(literal string, quoted bool) string {
	var text strings.Builder
	for i := 0; i < len(literal); i++ {
		if literal[i] == '\\' && i+1 < len(literal) && (!quoted || strings.IndexByte("$`\"\\", literal[i+1]) >= 0) {
			i++
		}
		text.WriteByte(literal[i])
	}
	return text.String()
}
