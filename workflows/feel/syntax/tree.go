// Package syntax parses FEEL into a tree and prints the tree back. It needs the names in scope,
// because FEEL's names may contain spaces and operators, but it never evaluates anything.
//
// tree.go defines the nodes. Parsing starts at [Parse] in parser.go, which handles operators;
// primary.go, tests.go and types.go parse operands, unary tests and types. scanner.go reads tokens,
// and names.go finds where a name ends.
//
// This package is not part of the promised API.
package syntax

import "github.com/lockstep/lockstep/workflows/feel/values"

// Node is one of the expression types of this package.
type Node interface{ node() }

type (
	// Literal is a number, a string, a boolean or null.
	Literal struct{ Value values.Value }

	// Temporal is a literal such as @"2026-01-31".
	Temporal struct{ Text string }

	// Name is a variable or a built-in function.
	Name struct {
		Name string
		// Declared means that something in scope has this name, and so may hide a built-in.
		Declared bool
	}

	// Negation is -X.
	Negation struct{ X Node }

	// Binary is an arithmetic operator, a comparison, "and" or "or".
	Binary struct {
		Operator string
		X, Y     Node
	}

	// Between is "X between Low and High".
	Between struct{ X, Low, High Node }

	// In is "X in (Tests)".
	In struct {
		X     Node
		Tests []Test
	}

	// InstanceOf is "X instance of Type".
	InstanceOf struct {
		X    Node
		Type TypeRef
	}

	// If is "if Condition then Then else Else".
	If struct {
		Condition, Then, Else Node
		// Strict, as in DMN's boxed form, makes a condition that is neither boolean nor null an error.
		Strict bool
	}

	// Loop is "for", "some" or "every".
	Loop struct {
		Keyword     string
		Iterators   []Iterator
		Body        Node
		UsesPartial bool
	}

	// List is [Items].
	List struct{ Items []Node }

	// Context is {Keys: Values}. With a Result, as in DMN's boxed form, its value is that of Result.
	Context struct {
		Keys   []string
		Values []Node
		Result Node
		// Isolated hides the entries from each other, as in a row of a DMN relation.
		Isolated bool
	}

	// Interval is a range such as [Start..End).
	Interval struct {
		Start, End                 Node
		StartIncluded, EndIncluded bool
	}

	// Comparison is a range such as "< Endpoint".
	Comparison struct {
		Operator string
		Endpoint Node
	}

	// Path is X.Name.
	Path struct {
		X    Node
		Name string
	}

	// Filter is X[Condition], which may also be an index.
	Filter struct{ X, Condition Node }

	// Call is Callee(Args). Names is nil where the arguments go by position.
	Call struct {
		Callee Node
		Names  []string
		Args   []Node
	}

	// Function is a function definition. Name and Result come only from DMN.
	Function struct {
		Name     string
		Params   []Param
		Result   *values.Type
		Body     Node
		External bool
	}

	// Convert converts X to the type that a DMN model declares for it. It has no text form.
	Convert struct {
		X    Node
		Type *values.Type
	}

	// Extension is a node whose meaning the compiler's caller supplies. It has no text form.
	Extension struct{ Implementation any }
)

// Iterator is "Name in Domain" or "Name in Domain..To".
type Iterator struct {
	Name       string
	Domain, To Node
}

// Param is a function's parameter. Its type may be the zero TypeRef.
type Param struct {
	Name string
	Type TypeRef
}

// TypeRef is a type with its spelling.
type TypeRef struct {
	Text string
	Type *values.Type
}

// Test is one unary test. If it uses the input, "?", it is a condition;
// otherwise its value is what the input is compared with.
type Test struct {
	X         Node
	UsesInput bool
}

// UnaryTests is an input entry of a decision table. Without Tests it is "-".
type UnaryTests struct {
	Negated bool
	Tests   []Test
}

func (*Literal) node()    {}
func (*Temporal) node()   {}
func (*Name) node()       {}
func (*Negation) node()   {}
func (*Binary) node()     {}
func (*Between) node()    {}
func (*In) node()         {}
func (*InstanceOf) node() {}
func (*If) node()         {}
func (*Loop) node()       {}
func (*List) node()       {}
func (*Context) node()    {}
func (*Interval) node()   {}
func (*Comparison) node() {}
func (*Path) node()       {}
func (*Filter) node()     {}
func (*Call) node()       {}
func (*Function) node()   {}
func (*Convert) node()    {}
func (*Extension) node()  {}
