package values

import "fmt"

// Type is a FEEL type or a DMN item definition. A nil *Type is Any.
// Types may refer to themselves through Element and Fields.
type Type struct {
	Name string // of an item definition; empty for the others
	// Kind is the kind of the type's values, unless AnyKind is set.
	Kind    Kind
	AnyKind bool
	Element *Type   // of a list or a range
	Fields  []Param // of a context, or the parameters of a function
	Result  *Type   // of a function
	// HasSignature distinguishes function<> -> Any, which has no parameters, from the type of all
	// functions.
	HasSignature bool
	// Base is the type that this one narrows. It replaces all the fields above but Name.
	Base *Type
	// Allows is a constraint on values other than null.
	Allows func(*Run, Value) bool
}

// TypeNamed returns one of FEEL's own types, by its name in FEEL or in XML Schema.
func TypeNamed(name string) (*Type, bool) {
	switch name {
	case "Any", "any":
		return nil, true
	case "Null":
		name = "null"
	case "dateTime":
		name = KindDateTime.String()
	case "dayTimeDuration":
		name = KindDayDuration.String()
	case "yearMonthDuration":
		name = KindMonthDuration.String()
	}
	for kind, known := range kindNames {
		if name == known {
			return &Type{Kind: Kind(kind)}, true
		}
	}
	return nil, false
}

// Underlying follows Base to the type that has the structure. It is nil for Any.
func (t *Type) Underlying() *Type {
	for t != nil && t.Base != nil {
		t = t.Base
	}
	if t != nil && t.AnyKind {
		return nil
	}
	return t
}

// String names the type for a message.
func (t *Type) String() string {
	switch {
	case t != nil && t.Name != "":
		return t.Name
	case t != nil && t.Base != nil:
		return t.Base.String()
	case t == nil || t.AnyKind:
		return "Any"
	case t.Element != nil:
		return t.Kind.String() + "<" + t.Element.String() + ">"
	}
	return t.Kind.String()
}

// IsInstance implements the operator "instance of". It checks structure and ignores constraints.
// Null is an instance only of Null.
func (t *Type) IsInstance(run *Run, v Value) bool {
	if IsNull(v) {
		u := t.Underlying()
		return u != nil && u.Kind == KindNull
	}
	return t.accepts(run, v, false)
}

// accepts reports whether v has the structure of the type and, if constrained is set, meets its
// constraints. Every type accepts null.
func (t *Type) accepts(run *Run, v Value, constrained bool) bool {
	if t == nil || IsNull(v) {
		return true
	}
	run.Spend(1)
	switch {
	case constrained && t.Allows != nil && !t.Allows(run, v):
		return false
	case t.Base != nil || t.AnyKind:
		return t.Base.accepts(run, v, constrained)
	case t.Kind != v.Kind():
		return false
	}
	switch x := v.cel.(type) {
	case *list:
		for i := 0; t.Element != nil && i < len(x.items); i++ {
			run.Spend(1)
			if !t.Element.accepts(run, x.items[i], constrained) {
				return false
			}
		}
	case *context:
		run.Spend(len(t.Fields))
		for _, field := range t.Fields {
			if entry, found := x.Get(field.Name); !found || !field.Type.accepts(run, entry, constrained) {
				return false
			}
		}
	case *Range:
		return t.Element.accepts(run, x.Start, constrained) && t.Element.accepts(run, x.End, constrained)
	case *Function:
		return x.Dispatch != nil || conforms(run, &Type{Kind: KindFunction, HasSignature: true, Fields: x.Params, Result: x.Result}, t, 0)
	}
	return true
}

// conforms reports whether a value of type sub can be used where super is expected. A function's
// types are often left out, so Any conforms in both directions.
func conforms(run *Run, sub, super *Type, depth int) bool {
	run.Spend(1)
	sub = sub.Underlying()
	super = super.Underlying()
	switch {
	case sub == super || sub == nil || super == nil || sub.Kind == KindNull || depth > MaxDepth:
		return true
	case sub.Kind != super.Kind:
		return false
	case sub.Kind == KindFunction:
		if !sub.HasSignature || !super.HasSignature {
			return true
		}
		ok := len(sub.Fields) == len(super.Fields)
		for i := 0; ok && i < len(sub.Fields); i++ {
			ok = conforms(run, super.Fields[i].Type, sub.Fields[i].Type, depth+1)
		}
		return ok && conforms(run, sub.Result, super.Result, depth+1)
	}
	for _, wanted := range super.Fields {
		found := false
		for _, field := range sub.Fields {
			found = found || field.Name == wanted.Name && conforms(run, field.Type, wanted.Type, depth+1)
		}
		if !found {
			return false
		}
	}
	return conforms(run, sub.Element, super.Element, depth+1)
}

// Convert converts v to the type with FEEL's implicit conversions: to and from a list of one, and
// from a date to its midnight in UTC. If none applies, it returns a null with the reason, and
// false.
func (t *Type) Convert(run *Run, v Value) (Value, bool) {
	if t.accepts(run, v, true) {
		return v, true
	}
	if items := v.Items(); len(items) == 1 && t.accepts(run, items[0], true) {
		return items[0], true
	}
	if u := t.Underlying(); u != nil {
		converted := v
		switch u.Kind {
		case KindList:
			converted = run.CheckLimits(List([]Value{v}))
		case KindDateTime:
			converted = DateToDateTime(v)
		}
		if converted != v && t.accepts(run, converted, true) {
			return converted, true
		}
	}
	return Nullf("%s", t.describeMismatch(run, v)), false
}

// describeMismatch returns a message that says which part of v does not fit the type.
func (t *Type) describeMismatch(run *Run, v Value) string {
	if u := t.Underlying(); u != nil && u.Kind == v.Kind() {
		for i, item := range v.Items() {
			run.Spend(1)
			if !u.Element.accepts(run, item, true) {
				return fmt.Sprintf("in item %d, %s", i+1, u.Element.describeMismatch(run, item))
			}
		}
		for i := 0; u.Kind == KindContext && i < len(u.Fields); i++ {
			field := u.Fields[i]
			entry, found := v.Get(field.Name)
			if !found {
				return fmt.Sprintf("%s lacks the entry %q of %s", Brief(v), field.Name, t)
			}
			if !field.Type.accepts(run, entry, true) {
				return fmt.Sprintf("in the entry %q, %s", field.Name, field.Type.describeMismatch(run, entry))
			}
		}
	}
	if t.accepts(run, v, false) {
		return Describe(v) + " is not among the allowed values"
	}
	return fmt.Sprintf("%s is not of type %s", Describe(v), t)
}

// DateToDateTime turns a date into its midnight in UTC, and leaves other values alone.
func DateToDateTime(v Value) Value {
	if m, ok := As[*Moment](v); ok && m.Kind == KindDate {
		return AtInstant(m.Wall, Zone{Known: true})
	}
	return v
}
