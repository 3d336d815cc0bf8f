package feel_test

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/feel/builtins"
)

// checkAnyText checks what must hold for any text: a syntax error has a position, and an evaluation
// is repeatable, fails only at a limit, and survives the record. It reports whether the text
// compiled.
func checkAnyText(t *testing.T, source string) (compiled bool) {
	t.Helper()
	expression, err := feel.Compile(source)
	if err != nil {
		if syntaxErr, ok := errors.AsType[*feel.SyntaxError](err); !ok || syntaxErr.Line < 1 || syntaxErr.Column < 1 {
			t.Fatalf("%s: the error has no place: %v", source, err)
		}
		return false
	}
	expression.Canonical()
	result, err := expression.Eval(feel.Env{Now: testNow})
	if err != nil && !errors.Is(err, feel.ErrLimit) {
		t.Fatalf("%s: %v", source, err)
	}
	checkRecord(t, result.Value)
	if again, _ := expression.Eval(feel.Env{Now: testNow}); record(again.Value) != record(result.Value) || again.Reason != result.Reason {
		t.Fatalf("%s gives %s and then %s", source, result.Value, again.Value)
	}
	return true
}

func FuzzExpression(f *testing.F) {
	for _, e := range examples(f) {
		if !strings.HasPrefix(e.want, "limit") {
			f.Add(e.source)
		}
	}
	f.Fuzz(func(t *testing.T, source string) { checkAnyText(t, source) })
}

var (
	atoms = strings.Split(`null; true; false; 0; 1; -1; 2; 2.5; 1e30; -1e6000; 1e-6000; 9223372036854775807; -9223372036854775808; x; y; item;`+
		` ""; "a"; "é😀"; "(a)|\d"; "$1"; "[1..2]"; []; [1, 2, 3]; ["a", null]; [[]]; {}; {a: 1}; {key: "k", value: 2}; [1..3]; (< 2); (!= 1);`+
		` @"2026-01-31"; @"-999999999-01-01"; @"13:20:00Z"; @"00:00:00@Asia/Tokyo"; @"2026-10-25T02:30:00@Europe/Paris"; @"2026-01-31T00:00:00";`+
		` @"P1D"; @"-PT0.5S"; @"P1M"; @"P99999999999Y"; @"P9999999999999D"; (function(a, b) a < b)`, "; ")
	forms = strings.Split(`# + #; # - #; # * #; # / #; # ** #; -#; # = #; # != #; # < #; # >= #; # and #; # or #; # between # and #;`+
		` # in #; # in (#, < #); # instance of list<number>; if # then # else #; [#, #]; {a: #, b: #}; #[#]; #.a; #.year; #.start; [#..#);`+
		` for x in # return #; some y in #, x in # satisfies #; (function(x) #)(#); #(#, #)`, "; ")
)

func pick[T any](r *rand.Rand, from []T) T { return from[r.IntN(len(from))] }

func randomExpression(r *rand.Rand, depth int) string {
	if depth == 0 || r.IntN(5) == 0 {
		return pick(r, atoms)
	}
	form := pick(r, forms)
	for strings.Contains(form, "#") {
		form = strings.Replace(form, "#", "("+randomExpression(r, depth-1)+")", 1)
	}
	return form
}

func TestTheCanonicalFormMeansTheSameAndIsStable(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 1500 {
		source := randomExpression(r, 3)
		canonical := compile(t, source).Canonical()
		if again := compile(t, canonical).Canonical(); again != canonical {
			t.Fatalf("%s\nprints as %s\nand then as %s", source, canonical, again)
		}
		got := outcome(canonical)
		want := outcome(source)
		if got != want {
			t.Fatalf("%s gives %s, but\n%s gives %s", source, want, canonical, got)
		}
		checkAnyText(t, source)
	}
}

func TestEveryBuiltinTakesAnyArguments(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for _, name := range slices.Sorted(maps.Keys(builtins.All())) {
		for range 100 {
			args := make([]string, r.IntN(4)+r.IntN(2))
			for i := range args {
				args[i] = pick(r, atoms)
			}
			if source := name + "(" + strings.Join(args, ", ") + ")"; !checkAnyText(t, source) {
				t.Fatalf("%s does not compile", source)
			}
		}
	}
}

func TestALiteralEvaluatesToItsValue(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 2000 {
		v := eval(t, randomExpression(r, 2))
		if literal := v.Literal(); !strings.Contains(literal, "function") && eval(t, literal).Literal() != literal {
			t.Fatalf("%s evaluates to %s", literal, eval(t, literal))
		}
	}
}

func TestArithmeticIsExactTo34Digits(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	number := func() (string, *big.Rat) {
		text := fmt.Sprintf("%de%d", (r.Int64()>>r.IntN(63)|1)*int64(1-2*r.IntN(2)), r.IntN(2)*(r.IntN(60)-30))
		exact, _ := new(big.Rat).SetString(text)
		return text, exact
	}
	halfAUnit, _ := new(big.Rat).SetString("5e-34")
	operations := []func(z, x, y *big.Rat) *big.Rat{(*big.Rat).Add, (*big.Rat).Sub, (*big.Rat).Mul, (*big.Rat).Quo}
	for i := range 4000 {
		aText, a := number()
		bText, b := number()
		source := aText + " " + "+-*/"[i%4:][:1] + " " + bText
		want := operations[i%4](new(big.Rat), a, b)
		got, _ := new(big.Rat).SetString(eval(t, source).Text())
		allowed := new(big.Rat).Mul(new(big.Rat).Abs(want), halfAUnit)
		if got.Abs(got.Sub(got, want)).Cmp(allowed) > 0 {
			t.Fatalf("%s gives %s, want %s", source, eval(t, source), want.FloatString(40))
		}
		if less, _ := eval(t, aText+" < "+bText).AsBool(); less != (a.Cmp(b) < 0) {
			t.Fatalf("%s < %s is %v", aText, bText, less)
		}
	}
}

func randomPattern(r *rand.Rand, depth int) string {
	if depth == 0 {
		return pick(r, []string{"a", "b", "é", ".", "[ab]", "[^a]"})
	}
	a := randomPattern(r, depth-1)
	b := randomPattern(r, depth-1)
	return pick(r, []string{a + b, a + b, "(" + a + "|" + b + ")", "(?:" + a + ")*" + b, "(" + a + ")+?", a + "(" + b + ")?", "(?:" + a + "){1,2}", "^" + a, a + "$"})
}

func TestPatternsAgreeWithGoWhereTheirSyntaxDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for range 3000 {
		pattern := randomPattern(r, 3)
		input := ""
		for range r.IntN(12) {
			input += pick(r, []string{"a", "a", "b", "é"})
		}
		source := fmt.Sprintf(`replace("%s", "%s", "<$0|$1>")`, input, pattern)
		got := eval(t, source).Text()
		want := regexp.MustCompile(pattern).ReplaceAllString(input, "<${0}|${1}>")
		if got != want {
			t.Fatalf("%s gives %s, want %s", source, got, want)
		}
	}
}
