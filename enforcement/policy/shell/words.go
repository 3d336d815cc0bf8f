package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// fields gives the arguments that a word would become.
func (r *reader) fields(w *syntax.Word) []string {
	text := r.word(w)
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
	if locate(r.dir, text) != "" {
		if found := r.glob(r.dir, text); len(found) > 0 {
			return found
		}
	}
	return []string{Unknown + text}
}

// word gives a word's value with its quotes removed.
func (r *reader) word(w *syntax.Word) string {
	if w == nil || len(w.Parts) == 0 {
		return ""
	}
	text := r.parts(w.Parts, false)
	if first, ok := w.Parts[0].(*syntax.Lit); ok && strings.HasPrefix(first.Value+"/", "~/") {
		return r.variable("HOME") + text[1:]
	}
	return text
}

func (r *reader) parts(parts []syntax.WordPart, quoted bool) string {
	var text strings.Builder
	for _, part := range parts {
		switch p := part.(type) {
		case *syntax.Lit:
			text.WriteString(unescape(p.Value, quoted))
		case *syntax.SglQuoted:
			text.WriteString(p.Value)
		case *syntax.DblQuoted:
			text.WriteString(r.parts(p.Parts, true))
		case *syntax.ParamExp:
			text.WriteString(r.parameter(p))
		case *syntax.CmdSubst:
			text.WriteString(r.substitution(p))
		default:
			text.WriteString(Unknown)
		}
	}
	return text.String()
}

func (r *reader) parameter(p *syntax.ParamExp) string {
	if p.Param == nil || p.Excl || p.Length || p.Index != nil || p.Slice != nil || p.Repl != nil || p.Exp != nil {
		return Unknown
	}
	return r.variable(p.Param.Value)
}

// substitution knows $(pwd), and that $(which x) is some path to x.
func (r *reader) substitution(s *syntax.CmdSubst) string {
	if len(s.Stmts) == 1 {
		if call, ok := s.Stmts[0].Cmd.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			switch call.Args[0].Lit() {
			case "pwd":
				return r.variable("PWD")
			case "which", "command", "type":
				return Unknown + "/" + call.Args[len(call.Args)-1].Lit()
			}
		}
	}
	return Unknown
}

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
