package syntax

// Function is a function, a method or a closure that has a block for a body.
type Function struct {
	// Name is empty for a closure that is not assigned to a name.
	Name string
	// Start is the index of the function's keyword or, where there is none, of its name or parameters.
	Start int
	// Parameters and Body leave out their brackets. Result is the declared type of the result.
	Parameters, Result, Body Span
}

// Functions returns the file's functions in the order in which they start.
func (s *Source) Functions() []Function { return s.functions }

// Enclosing returns the innermost function whose body holds the token.
func (s *Source) Enclosing(i int) (Function, bool) {
	for n := len(s.functions) - 1; n >= 0; n-- {
		if s.functions[n].Body.Contains(i) {
			return s.functions[n], true
		}
	}
	return Function{}, false
}

// Function returns the function that the statement declares.
func (p Span) Function() (Function, bool) {
	bare := p.WithoutAttributes()
	for _, function := range p.Source.functions {
		if bare.Contains(function.Start) {
			return function, p.Source.At(function.Start).Parent == bare.At(0).Parent
		}
	}
	return Function{}, false
}

var functionKeywords = map[Language]string{Go: "func", Python: "def", Rust: "fn", Kotlin: "fun", JavaScript: "function"}

func (s *Source) findFunctions() []Function {
	var functions []Function
	for i, token := range s.Tokens {
		var function Function
		switch {
		case token.Is(functionKeywords[s.Language]):
			function = s.functionAtKeyword(i)
		case token.Is("(") && s.Language != Go && s.Language != Python && s.Language != Rust && s.Language != Kotlin:
			function = s.methodAt(i)
		}
		if function.Body.Source != nil {
			functions = append(functions, function)
		}
	}
	return functions
}

// maxHeader limits the search for the parts of a function's header, in tokens and groups.
const maxHeader = 60

// functionAtKeyword reads the function that starts with a keyword such as "func". It returns the zero
// value if there is none.
func (s *Source) functionAtKeyword(keyword int) Function {
	open := keyword + 1
	afterReceiver := s.Next(open)
	if s.Language == Go && s.At(keyword).Parent < 0 && s.At(afterReceiver).Kind == Word && s.At(open).Is("(") && s.At(afterReceiver+1).Is("(") {
		open = afterReceiver
	}
	function := Function{Start: keyword}
	angles := 0
	for steps := 0; !s.At(open).Is("(") || angles > 0; steps++ {
		token := s.At(open)
		switch {
		case steps > maxHeader:
			return Function{}
		case token.Is("<"):
			angles++
		case token.Is(">"):
			angles--
		case angles == 0 && (token.Kind == Word || token.Kind == String):
			function.Name = token.Value()
		}
		open = s.Next(open)
	}
	return s.withBody(function, open)
}

// methodAt reads a method or an arrow function from the bracket that opens its parameters.
func (s *Source) methodAt(open int) Function {
	name := s.At(open - 1)
	after := s.At(s.Next(open))
	if !after.Is("{", ":", "=>", "throws") || name.Is("if", "for", "while", "switch", "catch", "with", "try", "synchronized", "function", "await") || s.At(open-2).Is("function", "new", ".", "?", "case") {
		return Function{}
	}
	function := Function{Start: open}
	if name.Kind == Word && !name.Is("async", "return") {
		function = Function{Start: open - 1, Name: name.Text}
	} else if name.Is("=") && s.At(open-2).Kind == Word {
		function.Name = s.At(open - 2).Text
	}
	function = s.withBody(function, open)
	if s.Language == Java && function.Body.Source != nil {
		function.Result = s.Span(open-2, open-1)
	}
	return function
}

// withBody completes a function from the bracket that opens its parameters. It returns the zero value
// if no body follows.
func (s *Source) withBody(function Function, open int) Function {
	function.Parameters = s.Inside(open)
	first := s.Next(open)
	i := first
	for steps := 0; !s.opensBody(i); steps++ {
		token := s.At(i)
		declaresOnly := s.Language != Rust && s.Language != Java && s.startsStatement(i)
		if steps > maxHeader || token.Is(";", "=", ")", "}", "") || declaresOnly || s.At(i-1).Is("=>") || token.Is(",") && s.Language == Go {
			return Function{}
		}
		i = s.Next(i)
	}
	function.Body = s.Inside(i)
	function.Result = s.Span(first, i)
	if function.Result.At(0).Is(":", "->") {
		function.Result = function.Result.Skip(1)
	}
	if function.Result.Last().Is(":", "=>") {
		function.Result.To--
	}
	where := function.Result.Find("where")
	if where >= 0 {
		function.Result.To = where
	}
	return function
}

// opensBody reports whether the token is the brace that opens a body, and not one in the result's
// type.
func (s *Source) opensBody(i int) bool {
	token := s.At(i)
	if !token.Is("{") || token.Pair < 0 {
		return false
	}
	return token.Start == token.End || !s.At(i-1).Is("struct", "interface", ":", "<", "|", "&")
}
