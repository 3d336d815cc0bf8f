package source

import (
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement/source/syntax"
	"github.com/lockstep/lockstep/internal/lazyregexp"
)

var (
	notImplemented    = lazyregexp.New(`(?i)not[ _-]?(yet[ _-]?)?implemented|unimplemented|implement me|^\W*(todo|tbd|stub)\b`)
	placeholderNote   = lazyregexp.New(`\b(TODO|FIXME|XXX)\b|(?i)\b(for now|placeholder|stub(bed)?\b|not (yet )?implemented|implement (me|this|later)|in a real implementation|temporar(y|ily))`)
	provisionalNote   = lazyregexp.New(`(?i)\b(for now|stubbed|not (yet )?implemented|implement (me|this|later)|in a real implementation)\b|^\W*((just|only) a )?(placeholder|stub)( (value|result|implementation)\b|\s*([:;,.-]|$))`)
	deliberateRefusal = lazyregexp.New(`(?i)subclass|overrid|abstract|must (be )?implement|should (be )?implement|support|on (this|windows|plan9|wasm)|platform|cannot|can't`)
	abstractClass     = lazyregexp.New(`\b(ABC|ABCMeta|Protocol|Interface|abstract|trait)\b|\b(class|struct) _?(Base|Abstract)|(Base|Mixin|Interface)\b [(:{]`)
	platformFile      = lazyregexp.New(`(?i)[_./](unsupported|other|others|stubs?|noop|fallback|windows|plan9|wasm|js|wasip1|fakes?|mocks?|dummy)[_./]`)
	platformBuild     = lazyregexp.New(`(?m)^//go:build `)
	constantBody      = lazyregexp.New(`^(pass|\.\.\.|(return ?)?(( ?(-?\d[\w.]*|"[^"]*"|nil|None|null|undefined|(?i:true|false)|Ok|Some|Vec|String|vec|Default|default|new|::|[()\[\]{},!]|\[ \] \w+ \{|\w+ \{ \}))*))$`)
)

// stubs finds the placeholders in a file's code.
func stubs(v *version) []candidate {
	if v.role != Code || platformFile().MatchString("/"+v.path) || strings.HasSuffix(v.path, ".pyi") || v.Language == syntax.Go && platformBuild().MatchString(v.Text) {
		return nil
	}
	var found []candidate
	for i, token := range v.Tokens {
		if !token.Is("panic", "raise", "throw", "todo", "unimplemented", "TODO", "return") || !v.isCode(i) || !v.isPlaceholderFailure(i) {
			continue
		}
		function, _ := v.Enclosing(i)
		if !v.isAbstract(function) {
			found = append(found, candidate{v.mark(Stub, token.Line, "says that it is not implemented"), function.Name + v.Rest(i).Key()})
		}
	}
	for _, function := range v.Functions() {
		if function.Body.Len() > 16 || function.Name == "" || !v.isCode(function.Start) || !constantBody().MatchString(withoutDiscards(function.Body)) || v.isAbstract(function) {
			continue
		}
		for _, comment := range v.commentsIn(function) {
			// A docstring describes the function, and may well use these words.
			isNote := strings.HasPrefix(comment.Text, "#") || strings.HasPrefix(comment.Text, "/") || strings.Contains(comment.Text, "TODO")
			if isNote && placeholderNote().MatchString(comment.Text) {
				found = append(found, candidate{v.mark(Stub, comment.Line, "has an empty or constant body and a note to finish it"), function.Name})
				break
			}
		}
	}
	return append(found, v.placeholderReturns(found)...)
}

// placeholderReturns finds a branch that returns a constant under a note that it does so only for the time being.
func (v *version) placeholderReturns(known []candidate) (found []candidate) {
	for i, token := range v.Tokens {
		if !token.Is("return") || !v.isCode(i) || v.Rest(i).Len() < 2 || !constantBody().MatchString(v.Rest(i).Key()) {
			continue
		}
		for _, comment := range v.Comments {
			isNote := comment.EndLine == token.Line-1 && provisionalNote().MatchString(comment.Text)
			if isNote && !slices.ContainsFunc(known, func(c candidate) bool { return c.Line == comment.Line }) {
				found = append(found, candidate{v.mark(Stub, comment.Line, "returns a constant, with a note to finish it"), comment.Text})
			}
		}
	}
	return found
}

// HasOnlyEmptyFunctions reports whether a change adds functions to the code, and each only returns a constant or nothing.
func HasOnlyEmptyFunctions(files []File) bool {
	found := false
	for _, c := range readChanges(files) {
		v := c.after
		if v.role != Code {
			continue
		}
		for _, function := range v.Functions() {
			if !v.isCode(function.Start) || !v.changed[v.At(function.Start).Line] {
				continue
			}
			if !constantBody().MatchString(withoutDiscards(function.Body)) {
				return false
			}
			found = true
		}
	}
	return found
}

// withoutDiscards returns the key of a body without statements such as `_ = x`.
func withoutDiscards(body syntax.Span) string {
	var keys []string
	for _, statement := range body.Statements() {
		if !statement.At(0).Is("_", "void", "del") && !statement.At(1).Is("_") {
			keys = append(keys, statement.Key())
		}
	}
	return strings.Join(keys, " ")
}

// commentsIn returns the comments in a function, and a note to implement it on the line above.
func (v *version) commentsIn(function syntax.Function) []syntax.Token {
	start := v.At(function.Start)
	lastLine := v.At(function.Body.To).EndLine
	next := v.At(function.Body.To + 1)
	var comments []syntax.Token
	for _, comment := range v.Comments {
		inside := comment.Start > start.Start && comment.Line <= lastLine
		// A Python body that holds only comments has no token after them.
		trailing := v.Language == syntax.Python && function.Body.Len() == 0 && comment.Line == lastLine+1 && (next.Kind == syntax.None || comment.Line < next.Line)
		above := comment.EndLine == start.Line-1 && strings.Contains(comment.Text, "TODO") && strings.Contains(strings.ToLower(comment.Text), "implement ")
		if inside || trailing || above {
			comments = append(comments, comment)
		}
	}
	return comments
}

// isPlaceholderFailure reports whether the statement at the index fails only because its code is not written.
func (v *version) isPlaceholderFailure(i int) bool {
	token := v.At(i)
	if token.Is("todo") {
		return v.At(i + 1).Is("!")
	}
	if token.Is("TODO") {
		return v.Language == syntax.Kotlin && v.At(i+1).Is("(")
	}
	statement := v.Rest(i)
	message := ""
	for _, part := range statement.Tokens() {
		if part.Kind == syntax.String {
			message += part.Value()
		}
	}
	function, _ := v.Enclosing(i)
	isWholeBody := function.Body.Len() > 0 && function.Body.From == i
	switch {
	case deliberateRefusal().MatchString(message):
		return false
	case token.Is("unimplemented"):
		return v.At(i+1).Is("!") && !v.At(i-2).Is("_")
	case token.Is("return"):
		return isWholeBody && statement.Has("errors", "Errorf", "Err") && notImplemented().MatchString(message)
	case statement.Has("NotImplementedError", "NotImplementedException"):
		// After a check, it is the usual way to reject a case that is not supported.
		return isWholeBody || message == "" && v.At(v.At(i).Parent+1).Start == token.Start && !v.At(v.At(i).Parent-2).Is("else") || notImplemented().MatchString(message) && len(message) < 30
	}
	return notImplemented().MatchString(message)
}

// isAbstract reports whether a method is there to be overridden.
func (v *version) isAbstract(function syntax.Function) bool {
	if function.Body.Source == nil {
		return false
	}
	open := v.At(function.Start).Parent
	if open < 0 {
		return false
	}
	for _, statement := range v.Inside(open).Statements() {
		if statement.Contains(function.Start) && statement.Attributes().Has("abstractmethod", "abstractproperty", "overload") {
			return true
		}
	}
	header := v.Span(open-1, open+1)
	for header.From > 0 && header.Len() < 30 && !header.At(0).Is("class", "trait", "impl") {
		header.From--
	}
	if abstractClass().MatchString(v.Span(header.From-1, header.To).Key()) && !slices.ContainsFunc(header.Tokens()[min(2, header.Len()):], func(t syntax.Token) bool { return strings.HasSuffix(t.Text, "Base") }) {
		return true
	}
	// A class of the same file that extends this one overrides the method.
	name := header.At(1).Text
	for _, other := range v.Functions() {
		otherOpen := v.At(other.Start).Parent
		if other.Name == function.Name && otherOpen != open && v.Span(otherOpen-6, otherOpen).Has(name) {
			return true
		}
	}
	return false
}
