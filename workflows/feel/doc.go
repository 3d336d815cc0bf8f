// Package feel compiles FEEL, the expression language of DMN, to CEL programs and evaluates them.
// It does no I/O, reads no clock, and counts its own steps, so the same expression and variables
// always produce the same result.
//
// Start reading at [Compile] and [Expression.Eval]. The subpackages do the work:
//   - syntax parses text into a tree.
//   - compile turns the tree into a CEL program.
//   - values defines the values, their operators and the limits of an evaluation.
//   - builtins defines the built-in functions, and pattern their regular expressions.
//   - boxed adds what only DMN needs, such as unary tests.
//   - lint finds mistakes in conditions without running them.
//
// docs/standards/feel.md describes the language, its limits and how the record stores values.
package feel
