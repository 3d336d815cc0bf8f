package builtins

import (
	"math"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/lockstep/lockstep/workflows/feel/values"
)

// registry holds the Go implementations of DMN's external Java functions, so that no JVM is needed.
// Its keys are "class.method(parameter types)", without spaces or "java.lang.". A body receives
// arguments that already fit those types.
type registry map[string]body

var externals = sync.OnceValue(func() registry {
	r := registry{}
	r.addMath()
	r.addConversions()
	r["String.format(String,Object...)"] = javaFormat
	return r
})

// CallExternal calls the function that a descriptor names, such as
// {java: {class: "java.lang.Math", method signature: "cos(double)"}}.
func CallExternal(run *values.Run, descriptor values.Value, args []values.Value) values.Value {
	java, isJava := descriptor.Get("java")
	if !isJava {
		return values.Nullf("cannot call the external function %s; only Java functions in the registry are served", values.Brief(descriptor))
	}
	class, _ := java.Get("class")
	method, _ := java.Get("method signature")
	run.Spend(20 + values.Cost(java))
	key := strings.Join(strings.Fields(text(class)+"."+text(method)), "")
	key = strings.ReplaceAll(strings.ReplaceAll(key, "java.lang.", ""), "StrictMath.", "Math.")
	key = strings.ReplaceAll(strings.ReplaceAll(key, "[LObject;", "Object..."), "Object[]", "Object...")
	b := externals()[key]
	if b == nil {
		return values.Nullf("the registry of pure functions has no method %s in the class %s", values.Brief(method), values.Brief(class))
	}
	_, list, _ := strings.Cut(strings.TrimSuffix(key, ")"), "(")
	list, variadic := strings.CutSuffix(list, ",Object...")
	types := strings.Split(list, ",")
	if len(args) < len(types) || len(args) > len(types) && !variadic {
		return values.Nullf("%s takes %d arguments, but got %d", key, len(types), len(args))
	}
	for i, javaType := range types {
		run.Spend(values.Cost(args[i]))
		if !fitsJavaType(args[i], javaType) {
			return values.PropagateNull(args[i:i+1], "%s cannot take %s as a %s", key, values.Describe(args[i]), javaType)
		}
	}
	return run.CheckLimits(b(run, args))
}

// fitsJavaType reports whether v can be passed as a Java parameter of that type. Any type that is
// not primitive is taken to be String.
func fitsJavaType(v value, javaType string) bool {
	n, whole := v.AsInt()
	switch javaType {
	case "byte":
		return whole && n == int64(int8(n))
	case "short":
		return whole && n == int64(int16(n))
	case "int":
		return whole && n == int64(int32(n))
	case "long":
		return whole
	case "float":
		return v.Kind() == values.KindNumber && math.Abs(toFloat(v)) <= math.MaxFloat32
	case "double":
		return v.Kind() == values.KindNumber && !math.IsInf(toFloat(v), 0)
	case "boolean":
		return v.Kind() == values.KindBoolean
	case "char":
		return utf8.RuneCountInString(text(v)) == 1
	}
	return v.Kind() == values.KindString
}

func toFloat(v value) float64 {
	f, _ := strconv.ParseFloat(v.Text(), 64) // out of range is infinite, which fitsJavaType refuses
	return f
}

// fromFloat converts f to a number. It keeps 15 digits, because processors disagree on the last
// bits of a sine or a logarithm.
func fromFloat(f float64) value {
	n, err := values.ParseNumber(strconv.FormatFloat(f, 'e', 14, 64))
	if err != nil {
		return values.Nullf("the result is %v, which is not a FEEL number", f)
	}
	return n
}

// builtinBody returns a body that calls one of FEEL's own functions.
func builtinBody(name string) body {
	return func(run *values.Run, a []value) value { return All()[name].Dispatch(run, nil, a) }
}

// addMath adds the methods of java.lang.Math.
func (r registry) addMath() {
	for name, f := range map[string]func(float64) float64{
		"sin": math.Sin, "cos": math.Cos, "tan": math.Tan, "asin": math.Asin, "acos": math.Acos, "atan": math.Atan,
		"sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh, "exp": math.Exp, "expm1": math.Expm1,
		"log": math.Log, "log10": math.Log10, "log1p": math.Log1p, "sqrt": math.Sqrt, "cbrt": math.Cbrt,
		"toRadians": func(x float64) float64 { return x / 180 * math.Pi },
		"toDegrees": func(x float64) float64 { return x * 180 / math.Pi },
	} {
		r["Math."+name+"(double)"] = func(_ *values.Run, a []value) value { return fromFloat(f(toFloat(a[0]))) }
	}
	for name, f := range map[string]func(x, y float64) float64{"pow": math.Pow, "atan2": math.Atan2, "hypot": math.Hypot} {
		r["Math."+name+"(double,double)"] = func(_ *values.Run, a []value) value { return fromFloat(f(toFloat(a[0]), toFloat(a[1]))) }
	}
	for _, t := range []string{"int", "long", "float", "double"} {
		r["Math.abs("+t+")"] = builtinBody("abs")
		r["Math.min("+t+","+t+")"] = builtinBody("min")
		r["Math.max("+t+","+t+")"] = builtinBody("max")
	}
	for _, t := range []string{"int", "long"} {
		r["Math.floorMod("+t+","+t+")"] = builtinBody("modulo")
		r["Math.floorDiv("+t+","+t+")"] = func(run *values.Run, a []value) value {
			return builtinBody("floor")(run, []value{values.Divide(a[0], a[1])})
		}
	}
	for _, t := range []string{"float", "double"} {
		r["Math.signum("+t+")"] = func(_ *values.Run, a []value) value { return values.Int(values.Sign(a[0])) }
		r["Math.round("+t+")"] = func(run *values.Run, a []value) value {
			return builtinBody("floor")(run, []value{values.Add(a[0], fromFloat(0.5))})
		}
	}
	r["Math.floor(double)"] = builtinBody("floor")
	r["Math.ceil(double)"] = builtinBody("ceiling")
	r["Math.rint(double)"] = func(run *values.Run, a []value) value {
		return builtinBody("decimal")(run, []value{a[0], values.Int(0)})
	}
}

// addConversions adds the conversions between Java's primitive types and strings.
func (r registry) addConversions() {
	identity := func(_ *values.Run, a []value) value { return a[0] }
	for class, primitive := range map[string]string{
		"Byte": "byte", "Short": "short", "Integer": "int", "Long": "long", "Float": "float", "Double": "double", "Boolean": "boolean",
	} {
		parse := func(_ *values.Run, a []value) value {
			if primitive == "boolean" {
				return values.Bool(strings.EqualFold(text(a[0]), "true"))
			}
			n, _ := values.ParseNumber(strings.TrimSpace(text(a[0])))
			if !fitsJavaType(n, primitive) {
				return values.Nullf("%s is not a Java %s", values.Brief(a[0]), primitive)
			}
			return n
		}
		show := func(_ *values.Run, a []value) value {
			if (primitive == "float" || primitive == "double") && !strings.ContainsAny(a[0].Text(), ".e") {
				return values.String(a[0].Text() + ".0")
			}
			return values.String(a[0].Text())
		}
		r[class+".valueOf("+primitive+")"] = identity
		r[class+".valueOf(String)"] = parse
		r[class+".parse"+strings.ToUpper(primitive[:1])+primitive[1:]+"(String)"] = parse
		r[class+".toString("+primitive+")"] = show
		r["String.valueOf("+primitive+")"] = show
	}
	r["String.valueOf(char)"] = identity
	r["Character.valueOf(char)"] = identity
	r["Character.toString(char)"] = identity
}
