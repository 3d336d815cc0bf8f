package feel_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/workflows/feel"
)

func compile(t testing.TB, source string) *feel.Expression {
	t.Helper()
	expression, err := feel.Compile(source)
	if err != nil {
		t.Fatalf("%.200s: %v", source, err)
	}
	return expression
}

func TestDeclaredNamesMayHoldSymbolsAndKeywords(t *testing.T) {
	var variables []feel.Entry
	for i, name := range []string{"a", "b", "a-b", "terms and conditions", "for sale", "Applicant's age", "in/out", "größe"} {
		variables = append(variables, feel.Entry{Name: name, Value: feel.Int(int64(i + 1))})
	}
	got := eval(t, "[a-b, b-a, (a)-b, terms  and\nconditions, for sale, Applicant's age, in/out, größe]", variables...)
	if want := "[3, 1, -1, 4, 5, 6, 7, 8]"; got.Literal() != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestVariablesAreTheFreeNames(t *testing.T) {
	for source, want := range map[string][]string{
		`b > a.x and count(c) = Monthly Salary`:         {"Monthly Salary", "a", "b", "c"},
		`for x in xs return x + y + count(partial)`:     {"xs", "y"},
		`{a: a, f: function(n) f(n) + a + m, r: f(1)}`:  {"a", "m"},
		`xs[item > limit] = x in (? > 1) and lookup(1)`: {"limit", "lookup", "x", "xs"},
		`1 + 1`: nil,
	} {
		if got := compile(t, source).Variables(); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", source, got, want)
		}
	}
}

func TestCanonicalForm(t *testing.T) {
	for source, want := range map[string]string{
		"((a<=500.0))and(  tier=\"gold\" ) // why": `a <= 500 and tier = "gold"`,
		`(a or b) and c`:         `(a or b) and c`,
		`(a - b) - (c - d)`:      `a - b - (c - d)`,
		`x in ]1..2[`:            `x in ((1..2))`,
		`(if a then b else c)+1`: `(if a then b else c) + 1`,
		`{"a":1,b  c:f(x:2)}`:    `{a: 1, "b c": f(x: 2)}`,
	} {
		if got := compile(t, source).Canonical(); got != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}

func TestSyntaxErrorsCountLinesAndCharacters(t *testing.T) {
	_, err := feel.Compile("1 +\r\n  \"é\" ) ")
	if syntaxErr, ok := errors.AsType[*feel.SyntaxError](err); !ok || syntaxErr.Line != 2 || syntaxErr.Column != 7 {
		t.Errorf("got %v, want line 2, column 7", err)
	}
}

func TestDeepOrLongTextEndsAtALimit(t *testing.T) {
	sources := []string{"x instance of " + strings.Repeat("list<", 5000), "for " + strings.Repeat("a in b, ", 5000), strings.Repeat(" ", 2<<20)}
	for _, part := range []string{"(", "[", "-", "{a:", "1+", "a.", "f(", "if a then b else ", "< -"} {
		sources = append(sources, strings.Repeat(part, 5000))
	}
	for _, source := range sources {
		if _, err := feel.Compile(source + "1"); err == nil || !strings.Contains(err.Error(), "limit") {
			t.Errorf("%.30s…: got %v", source, err)
		}
	}
}

func TestAFunctionCannotBeCalledOnceItHasLeftItsEvaluation(t *testing.T) {
	kept := feel.Entry{Name: "kept", Value: eval(t, `{f: function(a) a + 1}`)}
	if got := eval(t, `kept.f(1)`, kept); got.Kind() != feel.KindNull {
		t.Errorf("got %s", got)
	}
}

func TestAKeptValueActsLikeOneReadFromTheRecord(t *testing.T) {
	kept := eval(t, `{a: missing, b: [missing..1]}`)
	reloaded, _ := feel.FromRecord([]byte(record(kept)))
	for _, source := range []string{`a + 1`, `b.start + 1`} {
		live, _ := compile(t, source).Eval(feel.Env{Variables: kept})
		replayed, _ := compile(t, source).Eval(feel.Env{Variables: reloaded})
		if live.Reason != replayed.Reason {
			t.Errorf("%s: the reason is %q, but after a reload %q", source, live.Reason, replayed.Reason)
		}
	}
}

func TestOneExpressionServesManyGoroutines(t *testing.T) {
	expression := compile(t, `sum(for i in 1..n return (function(x) x)(i)[matches(string(item), "\d")][1])`)
	var group sync.WaitGroup
	for n := int64(1); n <= 16; n++ {
		group.Go(func() {
			result, err := expression.Eval(feel.Env{Variables: feel.Context(feel.Entry{Name: "n", Value: feel.Int(n)})})
			if got, _ := result.Value.AsInt(); err != nil || got != n*(n+1)/2 {
				t.Errorf("n = %d: got %s, %v", n, result.Value, err)
			}
		})
	}
	group.Wait()
}
