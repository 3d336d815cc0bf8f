package values

import (
	"fmt"
	"reflect"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
)

// Booleans, strings, whole numbers and plain null are CEL's own values. The
// rest of FEEL's values are opaque to CEL and implement ref.Val here.

// ToCEL returns v as the CEL interpreter sees it.
func ToCEL(v Value) ref.Val {
	if v.cel == nil {
		return types.NullValue
	}
	return v.cel
}

// FromCEL is the inverse of ToCEL.
func FromCEL(v ref.Val) Value {
	if _, null := v.(types.Null); null {
		return Value{}
	}
	return Value{v}
}

// HasTrait implements ref.Type. FEEL's operators do not go through CEL's traits.
func (t celType) HasTrait(int) bool { return false }

// TypeName implements ref.Type.
func (t celType) TypeName() string { return "feel." + string(t) }

// celType is the CEL type of a FEEL value that CEL has no type for.
type celType string

// opaque supplies the conversions of ref.Val, which FEEL programs never ask for.
type opaque struct{}

func (opaque) ConvertToNative(to reflect.Type) (any, error) {
	return nil, fmt.Errorf("a FEEL value does not convert to %v", to)
}

func (opaque) ConvertToType(to ref.Type) ref.Val {
	return types.NewErr("a FEEL value does not convert to %s", to.TypeName())
}

// celEqual applies FEEL's equality to two CEL values.
func celEqual(a, b ref.Val) ref.Val { return types.Bool(FromCEL(a).Equal(FromCEL(b))) }

func (x *nullWithReason) Equal(other ref.Val) ref.Val { return celEqual(x, other) }
func (x *nullWithReason) Type() ref.Type              { return types.NullType }
func (x *nullWithReason) Value() any                  { return nil }

func (x *decimal) Equal(other ref.Val) ref.Val { return celEqual(x, other) }
func (x *decimal) Type() ref.Type              { return celType("number") }
func (x *decimal) Value() any                  { return &x.d }

func (x *list) Equal(other ref.Val) ref.Val { return celEqual(x, other) }
func (x *list) Type() ref.Type              { return celType("list") }
func (x *list) Value() any                  { return x.items }

func (x *context) Equal(other ref.Val) ref.Val { return celEqual(x, other) }
func (x *context) Type() ref.Type              { return celType("context") }
func (x *context) Value() any                  { return x.entries }

// Equal implements ref.Val.
func (m *Moment) Equal(other ref.Val) ref.Val { return celEqual(m, other) }

// Type implements ref.Val.
func (m *Moment) Type() ref.Type { return celType(m.Kind.String()) }

// Value implements ref.Val.
func (m *Moment) Value() any { return m }

// Equal implements ref.Val.
func (d *Duration) Equal(other ref.Val) ref.Val { return celEqual(d, other) }

// Type implements ref.Val.
func (d *Duration) Type() ref.Type { return celType(d.Kind.String()) }

// Value implements ref.Val.
func (d *Duration) Value() any { return d }

// Equal implements ref.Val.
func (r *Range) Equal(other ref.Val) ref.Val { return celEqual(r, other) }

// Type implements ref.Val.
func (r *Range) Type() ref.Type { return celType("range") }

// Value implements ref.Val.
func (r *Range) Value() any { return r }

// Equal implements ref.Val.
func (f *Function) Equal(other ref.Val) ref.Val { return celEqual(f, other) }

// Type implements ref.Val.
func (f *Function) Type() ref.Type { return celType("function") }

// Value implements ref.Val.
func (f *Function) Value() any { return f }

// Equal implements ref.Val: a run is the hidden first argument of each built-in.
func (r *Run) Equal(other ref.Val) ref.Val { return types.Bool(ref.Val(r) == other) }

// Type implements ref.Val.
func (r *Run) Type() ref.Type { return celType("run") }

// Value implements ref.Val.
func (r *Run) Value() any { return r }
