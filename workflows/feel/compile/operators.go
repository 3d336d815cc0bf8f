package compile

import (
	"sync"

	"github.com/google/cel-go/common/ast"

	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

// operators holds the evalFunc of each binary operator except **. They are created once, since all
// programs can share them.
var operators = sync.OnceValue(func() map[string]evalFunc {
	return map[string]evalFunc{
		"and": andOr(false),
		"or":  andOr(true),
		"=":   comparison(values.Equals),
		"!=":  comparison(values.NotEquals),
		"<":   comparison(values.Less),
		"<=":  comparison(values.LessOrEqual),
		">":   comparison(values.Greater),
		">=":  comparison(values.GreaterOrEqual),
		"+":   arithmetic(values.Add),
		"-":   arithmetic(values.Subtract),
		"*":   arithmetic(values.Multiply),
		"/":   arithmetic(values.Divide),
	}
})

// binary returns the evalFunc of a binary operator.
func binary(operator string) evalFunc {
	if known := operators()[operator]; known != nil {
		return known
	}
	return func(s *Scope, operands []planNode) values.Value {
		return values.Power(s.Run, s.eval(operands[0]), s.eval(operands[1]))
	}
}

// andOr returns the evalFunc of "or" if decisive is true, and of "and" if it is false. It skips the
// second operand if the first decides the result.
func andOr(decisive bool) evalFunc {
	return func(s *Scope, operands []planNode) values.Value {
		a := s.eval(operands[0])
		if b, ok := a.AsBool(); ok && b == decisive {
			return a
		}
		return values.AndOr(decisive, a, s.eval(operands[1]))
	}
}

// comparison returns the evalFunc of a comparison operator, and counts its steps.
func comparison(compare func(a, b values.Value) values.Value) evalFunc {
	return func(s *Scope, operands []planNode) values.Value {
		a := s.eval(operands[0])
		b := s.eval(operands[1])
		s.Run.Spend(min(values.Cost(a), values.Cost(b)))
		return s.Run.SpendIfNull(compare(a, b))
	}
}

// arithmetic returns the evalFunc of an arithmetic operator, and counts its steps.
func arithmetic(operate func(a, b values.Value) values.Value) evalFunc {
	return func(s *Scope, operands []planNode) values.Value {
		a := s.eval(operands[0])
		b := s.eval(operands[1])
		s.Run.Spend(values.Cost(a) + values.Cost(b))
		result := s.Run.CheckLimits(operate(a, b))
		s.Run.Spend(values.Cost(result))
		return s.Run.SpendIfNull(result)
	}
}

// between evaluates "x between low and high".
func between(s *Scope, operands []planNode) values.Value {
	x := s.eval(operands[0])
	low := s.eval(operands[1])
	high := s.eval(operands[2])
	s.Run.Spend(values.Cost(x))
	fromLow := values.GreaterOrEqual(x, low)
	toHigh := values.LessOrEqual(x, high)
	if values.IsNull(toHigh) || values.IsTrue(fromLow) {
		return s.Run.SpendIfNull(toHigh)
	}
	return s.Run.SpendIfNull(fromLow)
}

// in lowers "x in (tests)", which is true as soon as x passes one test.
func (l *lowering) in(x *syntax.In) ast.Expr {
	operands := []ast.Expr{l.expression(x.X)}
	for _, test := range x.Tests {
		operands = append(operands, l.expression(test.X))
	}
	return l.customCall("in", func(s *Scope, operands []planNode) values.Value {
		input := s.eval(operands[0])
		result := values.Bool(false)
		for i := 0; i < len(x.Tests) && !values.IsTrue(result); i++ {
			result = values.AndOr(true, result, s.satisfies(input, operands[i+1], x.Tests[i].UsesInput))
		}
		return result
	}, operands...)
}

// Satisfies tests an input against a program that is one unary test.
func (p *Program) Satisfies(s *Scope, input values.Value, usesInput bool) values.Value {
	s.Run.Spend(p.cost)
	return s.satisfies(input, p.root, usesInput)
}

// satisfies applies one unary test to an input. A test that uses "?" is evaluated as a condition.
// The value of any other is compared with the input.
func (s *Scope) satisfies(input values.Value, test planNode, usesInput bool) values.Value {
	if usesInput {
		// A table binds "?" once for a whole column.
		if s.name != "?" || s.value != input {
			s = s.With("?", input)
		}
		return s.eval(test)
	}
	against := s.eval(test)
	s.Run.Spend(values.Cost(against))
	return s.Run.SpendIfNull(values.Satisfies(input, against))
}

func instanceOf(t *values.Type) evalFunc {
	return func(s *Scope, operands []planNode) values.Value {
		return values.Bool(t.IsInstance(s.Run, s.eval(operands[0])))
	}
}

func convert(t *values.Type) evalFunc {
	return func(s *Scope, operands []planNode) values.Value {
		converted, _ := t.Convert(s.Run, s.eval(operands[0]))
		return s.Run.SpendIfNull(converted)
	}
}

// conditional returns the evalFunc of an if. If strict is set, a condition that is neither boolean
// nor null yields null instead of the else branch.
func conditional(strict bool) evalFunc {
	return func(s *Scope, operands []planNode) values.Value {
		condition := s.eval(operands[0])
		switch {
		case values.IsTrue(condition):
			return s.eval(operands[1])
		case strict && isNeitherBooleanNorNull(condition):
			return s.Run.SpendIfNull(values.NotBoolean(condition))
		}
		return s.eval(operands[2])
	}
}

func isNeitherBooleanNorNull(v values.Value) bool {
	return v.Kind() != values.KindBoolean && v.Kind() != values.KindNull
}

// path returns the evalFunc of "x.name".
func path(name string) evalFunc {
	return func(s *Scope, operands []planNode) values.Value {
		v := s.eval(operands[0])
		if v.Kind() == values.KindList {
			s.Run.Spend(values.Cost(v))
		}
		return s.Run.SpendIfNull(values.Property(v, name))
	}
}
