package compile

import (
	"sync"

	"github.com/google/cel-go/common/ast"

	"github.com/lockstep/lockstep/workflows/feel/syntax"
	"github.com/lockstep/lockstep/workflows/feel/values"
)

// operators are made once, since every program can share them.
var operators = sync.OnceValue(func() map[string]behaviour {
	return map[string]behaviour{
		"and": junction(false),
		"or":  junction(true),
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

func binary(operator string) behaviour {
	if known := operators()[operator]; known != nil {
		return known
	}
	return func(s *Scope, operands []step) values.Value {
		return values.Power(s.Run, s.eval(operands[0]), s.eval(operands[1]))
	}
}

func junction(decisive bool) behaviour {
	return func(s *Scope, operands []step) values.Value {
		a := s.eval(operands[0])
		if b, ok := a.AsBool(); ok && b == decisive {
			return a
		}
		return values.Junction(decisive, a, s.eval(operands[1]))
	}
}

func comparison(compare func(a, b values.Value) values.Value) behaviour {
	return func(s *Scope, operands []step) values.Value {
		a := s.eval(operands[0])
		b := s.eval(operands[1])
		s.Run.Spend(min(values.Cost(a), values.Cost(b)))
		return s.Run.Charge(compare(a, b))
	}
}

func arithmetic(operate func(a, b values.Value) values.Value) behaviour {
	return func(s *Scope, operands []step) values.Value {
		a := s.eval(operands[0])
		b := s.eval(operands[1])
		s.Run.Spend(values.Cost(a) + values.Cost(b))
		result := s.Run.Admit(operate(a, b))
		s.Run.Spend(values.Cost(result))
		return s.Run.Charge(result)
	}
}

func between(s *Scope, operands []step) values.Value {
	x := s.eval(operands[0])
	low := s.eval(operands[1])
	high := s.eval(operands[2])
	s.Run.Spend(values.Cost(x))
	fromLow := values.GreaterOrEqual(x, low)
	toHigh := values.LessOrEqual(x, high)
	if values.IsNull(toHigh) || values.IsTrue(fromLow) {
		return s.Run.Charge(toHigh)
	}
	return s.Run.Charge(fromLow)
}

func (l *lowering) in(x *syntax.In) ast.Expr {
	operands := []ast.Expr{l.expression(x.X)}
	for _, test := range x.Tests {
		operands = append(operands, l.expression(test.X))
	}
	return l.form("in", func(s *Scope, operands []step) values.Value {
		input := s.eval(operands[0])
		result := values.Bool(false)
		for i := 0; i < len(x.Tests) && !values.IsTrue(result); i++ {
			result = values.Junction(true, result, s.satisfies(input, operands[i+1], x.Tests[i].UsesInput))
		}
		return result
	}, operands...)
}

// Satisfies tests an input against a program that is one unary test.
func (p *Program) Satisfies(s *Scope, input values.Value, usesInput bool) values.Value {
	s.Run.Spend(p.cost)
	return s.satisfies(input, p.root, usesInput)
}

func (s *Scope) satisfies(input values.Value, test step, usesInput bool) values.Value {
	if usesInput {
		// A table binds "?" once for a whole column.
		if s.name != "?" || s.value != input {
			s = s.With("?", input)
		}
		return s.eval(test)
	}
	against := s.eval(test)
	s.Run.Spend(values.Cost(against))
	return s.Run.Charge(values.Satisfies(input, against))
}

func instanceOf(t *values.Type) behaviour {
	return func(s *Scope, operands []step) values.Value {
		return values.Bool(t.Instance(s.Run, s.eval(operands[0])))
	}
}

func convert(t *values.Type) behaviour {
	return func(s *Scope, operands []step) values.Value {
		converted, _ := t.Convert(s.Run, s.eval(operands[0]))
		return s.Run.Charge(converted)
	}
}

func conditional(strict bool) behaviour {
	return func(s *Scope, operands []step) values.Value {
		condition := s.eval(operands[0])
		switch {
		case values.IsTrue(condition):
			return s.eval(operands[1])
		case strict && isNeitherBooleanNorNull(condition):
			return s.Run.Charge(values.NotBoolean(condition))
		}
		return s.eval(operands[2])
	}
}

func isNeitherBooleanNorNull(v values.Value) bool {
	return v.Kind() != values.KindBoolean && v.Kind() != values.KindNull
}

func path(name string) behaviour {
	return func(s *Scope, operands []step) values.Value {
		v := s.eval(operands[0])
		if v.Kind() == values.KindList {
			s.Run.Spend(values.Cost(v))
		}
		return s.Run.Charge(values.Property(v, name))
	}
}
