package boxed

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/feel/builtins"
	"github.com/lockstep/lockstep/workflows/feel/syntax"
)

// Vocabulary is the names that FEEL text at some place in a model can use.
type Vocabulary struct{ known syntax.Known }

// Uses is the names that some text reads and calls, apart from those that it binds itself.
type Uses = syntax.Uses

// NewVocabulary returns the vocabulary of a model, whose own types typeNamed finds.
func NewVocabulary(typeNamed func(name string) (*Type, bool)) Vocabulary {
	return Vocabulary{syntax.Known{Members: new(syntax.Names), TypeNames: new(syntax.Names), Type: typeNamed}}
}

// AddMember adds a name that may follow a dot, anywhere in the model.
func (v Vocabulary) AddMember(name string) { v.known.Members.Add(name) }

// AddType adds the name of a type, anywhere in the model.
func (v Vocabulary) AddType(name string) { v.known.TypeNames.Add(name) }

// Inner returns a vocabulary for an inner scope.
func (v Vocabulary) Inner() Vocabulary {
	v.known.Variables = append(slices.Clip(v.known.Variables), new(syntax.Names))
	return v
}

// Declare adds a variable to the scope that Inner began.
func (v Vocabulary) Declare(name string) { v.known.Variables[len(v.known.Variables)-1].Add(name) }

// Parse parses an expression. The error is a *feel.SyntaxError.
func (v Vocabulary) Parse(text string) (Expr, Uses, error) { return syntax.Parse(text, v.known) }

// ParseType parses a type such as list<string>. The error is a *feel.SyntaxError.
func (v Vocabulary) ParseType(text string) (*Type, error) { return syntax.ParseType(text, v.known) }

// IsBuiltin reports whether FEEL has a function of this name.
func IsBuiltin(name string) bool { return builtins.All()[name] != nil }
