package boxed

import (
	"slices"

	"github.com/lockstep/lockstep/workflows/feel/builtins"
	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

// Vocabulary holds the names that FEEL text at one place in a model can use. The parser needs them,
// because a name may contain spaces and operators.
type Vocabulary struct{ known syntax.Known }

// NewVocabulary returns an empty vocabulary for a model. The function typeNamed looks up the
// model's own types.
func NewVocabulary(typeNamed func(name string) (*values.Type, bool)) Vocabulary {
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
func (v Vocabulary) Parse(text string) (syntax.Node, syntax.Uses, error) {
	return syntax.Parse(text, v.known)
}

// ParseType parses a type such as list<string>. The error is a *feel.SyntaxError.
func (v Vocabulary) ParseType(text string) (*values.Type, error) {
	return syntax.ParseType(text, v.known)
}

// IsBuiltin reports whether FEEL has a function of this name.
func IsBuiltin(name string) bool { return builtins.All()[name] != nil }
