package dmn_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows/dmn"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// table returns a table with one output. The policy may be followed by "/" and an aggregation, the
// inputs are separated by ", " and a rule's cells by " | ". Rule n is on line n+1.
func table(policy, inputs string, rules ...string) string {
	var xml strings.Builder
	policy, aggregation, _ := strings.Cut(policy, "/")
	fmt.Fprintf(&xml, `<decisionTable hitPolicy="%s" aggregation="%s">`, policy, aggregation)
	for input := range strings.SplitSeq(inputs, ", ") {
		xml.WriteString("<input>" + textElement("inputExpression", input) + "</input>")
	}
	xml.WriteString("<output/>")
	for _, rule := range rules {
		cells := strings.Split(rule, " | ")
		xml.WriteString("\n<rule>")
		for _, cell := range cells[:len(cells)-1] {
			xml.WriteString(textElement("inputEntry", cell))
		}
		xml.WriteString(textElement("outputEntry", cells[len(cells)-1]) + "</rule>")
	}
	return xml.String() + "</decisionTable>"
}

// matched returns the numbers of the rules that matched in the outcome's first table.
func matched(outcome dmn.Outcome) []int {
	var indexes []int
	for _, rule := range outcome.Tables[0].Rules {
		indexes = append(indexes, rule.Index)
	}
	return indexes
}

func TestHitPolicies(t *testing.T) {
	for policy, want := range map[string][3]string{
		// For x = 0, 2 and 3: the value and the rules.
		"UNIQUE":        {"null []", "null [1 2]", "null [1 2 3]"},
		"ANY":           {"null []", "5 [1 2]", "null [1 2 3]"},
		"FIRST":         {"null []", "5 [1]", "5 [1]"},
		"PRIORITY":      {"null []", "5 [1]", "7 [3]"},
		"RULE ORDER":    {"[] []", "[5, 5] [1 2]", "[5, 5, 7] [1 2 3]"},
		"OUTPUT ORDER":  {"[] []", "[5, 5] [1 2]", "[7, 5, 5] [3 1 2]"},
		"COLLECT":       {"[] []", "[5, 5] [1 2]", "[5, 5, 7] [1 2 3]"},
		"COLLECT/SUM":   {"null []", "10 [1 2]", "17 [1 2 3]"},
		"COLLECT/COUNT": {"0 []", "2 [1 2]", "3 [1 2 3]"},
		"COLLECT/MIN":   {"null []", "5 [1 2]", "5 [1 2 3]"},
		"COLLECT/MAX":   {"null []", "5 [1 2]", "7 [1 2 3]"},
	} {
		t.Run(policy, func(t *testing.T) {
			xml := table(policy, "x", ">= 1 | 5", ">= 2 | 5", ">= 3 | 7")
			model, _ := load(decision("d", strings.Replace(xml, "<output/>", "<output>"+textElement("outputValues", "7, 5")+"</output>", 1)))
			for i, x := range []string{"0", "2", "3"} {
				outcome := decide(t, model, "d", "{x: "+x+"}")
				expect(t, fmt.Sprint(outcome.Value, matched(outcome)), want[i])
			}
		})
	}
}

func TestABrokenHitPolicyIsAnErrorAndNoMatchIsNot(t *testing.T) {
	model, _ := load(decision("d", table("UNIQUE", "x", "> 1 | 1", "> 2 | 2")))
	expect(t, decide(t, model, "d", "{x: 3}").Faults, `[in "d", rules 1 and 2 all match, but the hit policy UNIQUE allows only one]`)
	outcome := decide(t, model, "d", "{x: 0}")
	expect(t, []any{outcome.Faults, outcome.Reason}, "[[] no rule matches x = 0]")
}

func TestAnEntryWithAQuestionMarkIsACondition(t *testing.T) {
	model, _ := load(decision("d", table("UNIQUE", "x", `list contains([3, 8], ?) | "in"`, `not(list contains([3, 8], ?)) | "out"`)))
	expect(t, decide(t, model, "d", "{x: 8}").Value, `"in"`)
	expect(t, decide(t, model, "d", "{x: 9}").Value, `"out"`)
}

func TestANullInputMatchesOnlyTheNullRule(t *testing.T) {
	model, problems := load(decision("d", table("UNIQUE", "x", ">= 1 | 1", "< 1 | 2", "null | 3")))
	expect(t, problems, "[]")
	expect(t, matched(decide(t, model, "d", "{x: null}")), "[3]")
	expect(t, matched(decide(t, model, "d", "{}")), "[3]")
}

func TestARuleWithoutEntriesOrIDIsAProblem(t *testing.T) {
	model, problems := load(decision("d", table("UNIQUE", "x", "1")))
	expect(t, problems, "[{m.dmn 2 0 d error BAD_STRUCTURE Rule 1 has 0 input and 1 output entries, but the table has 1 inputs and 1 outputs. "+
		"Give it one entry for each; - matches anything.}]")
	if outcome := decide(t, model, "d", "{x: 1}"); !strings.HasPrefix(outcome.Reason, "m.dmn:2: Rule 1 has") {
		t.Errorf("got %s because %s", outcome.Value, outcome.Reason)
	}
}

func TestOverlapsAndGapsAreDescribed(t *testing.T) {
	integerTyped := func(xml string) string {
		return strings.Replace(xml, "<inputExpression>", `<inputExpression typeRef="integer">`, 1)
	}
	for xml, want := range map[string]string{
		table("UNIQUE", "x, y", `<= 5 | true | 1`, `>= 5 | - | 2`):                "Rules 1 and 2 both match when x is 5 and y is true; No rule matches when x is < 5 and y is false",
		table("UNIQUE", "x", `<= 5 | 1`, `>= 6 | 2`):                              "No rule matches when x is in (5..6)",
		integerTyped(table("UNIQUE", "x", `<= 5 | 1`, `>= 6 | 2`)):                "",
		integerTyped(table("UNIQUE", "x", `< 6 | 1`, `> 5 | 2`)):                  "",
		table("UNIQUE", "x", `<= date("2026-01-31") | 1`, `>= @"2026-02-01" | 2`): "",
		table("UNIQUE", "x", `"a", "b" | 1`, `not("a") | 2`):                      `Rules 1 and 2 both match when x is "b"`,
		table("FIRST", "x", `"a" | 1`, `"a", "b" | 2`):                            "No rule matches when x is a string that no rule names",
		table("ANY", "x", `- | 1`, `> 1 | 1`, `< 0 | 2`):                          "Rules 1 and 3 both match when x is < 0",
		table("UNIQUE", "x", `< limit | 1`, `>= 3 | 2`):                           "",
		table("COLLECT", "x", `1 | 1`, `1 | 2`):                                   "",
	} {
		_, problems := load(decision("d", xml))
		var found []string
		slices.SortStableFunc(problems, func(a, b engine.Problem) int { return strings.Compare(a.Code, b.Code) })
		for _, p := range problems {
			sentence, _, _ := strings.Cut(p.Message, ", ")
			found = append(found, sentence)
		}
		expect(t, strings.Join(found, "; "), want)
	}
}

func randomCell(r *rand.Rand) string {
	forms := []string{"-", "-", "A", "< A", ">= A", "[A..B]", "(A..B]", "A, B", "not(A, > B)", "!= A", "null", "not(null)", "[A, B]",
		"? = A", "? != A", "A < ?", "? <= A", "? >= A and ? < B", "A >= ? and ? > B", "? between A and B", "? < A or ? = B", "not(? > A and ? <= B)", "A, ? > B"}
	return strings.NewReplacer("A", fmt.Sprint(r.IntN(4)), "B", fmt.Sprint(r.IntN(4))).Replace(forms[r.IntN(len(forms))])
}

// The index and the analysis reason about cells without running them. This test compares them with
// a table whose cells are the same tests in a form that neither can analyse, on every kind of
// input.
func TestTheIndexAndTheAnalysisAgreeWithTheCells(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	inputs := evaluate(t, `[-1, 0, 0.5, 1, 1.5, 2, 2.5, 3, 4, null, "text"]`).Items()
	const numbers, numbersAndNull = 9, 10
	for range 200 {
		var rules, opaque []string
		for range 1 + r.IntN(5) {
			x := randomCell(r)
			y := randomCell(r)
			rules = append(rules, x+" | "+y+" | 1")
			opaque = append(opaque, makeOpaque(x)+" | "+makeOpaque(y)+" | 1")
		}
		model, problems := load(decision("d", table("UNIQUE", "x, y", rules...)) + decision("plain", table("RULE ORDER", "x, y", opaque...)))
		overlap := false
		gap := false
		for i, x := range inputs {
			for j, y := range inputs {
				env := feel.Env{Variables: feel.Context(feel.Entry{Name: "x", Value: x}, feel.Entry{Name: "y", Value: y})}
				indexed, _ := find(t, model, "d").Evaluate(env)
				plain, _ := find(t, model, "plain").Evaluate(env)
				want := matched(plain)
				if got := matched(indexed); !slices.Equal(got, want) {
					t.Fatalf("%q on %s, %s: rules %v match, want %v", rules, x, y, got, want)
				}
				overlap = overlap || len(want) > 1 && max(i, j) < numbersAndNull
				gap = gap || len(want) == 0 && max(i, j) < numbers
			}
		}
		reports := func(code string) bool {
			return slices.ContainsFunc(problems, func(p engine.Problem) bool { return p.Code == code })
		}
		if reports("OVERLAPPING_RULES") != overlap || reports("TABLE_GAP") != gap {
			t.Fatalf("%q: overlap is %v and gap is %v, but the problems are %v", rules, overlap, gap, problems)
		}
	}
}

func TestComparisonsOfEveryKindAreIndexedAsTheyRun(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 1))
	kinds := [][]string{{"1", "2.0", "-3"}, {`"a"`, `"b"`, `""`}, {"true", "false"}, {`@"2026-01-01"`, `date("2026-01-02")`, `@"2026-01-03"`},
		{`@"2026-01-01T00:00:00"`, `@"2026-01-01T00:00:00.5Z"`, `@"2026-01-01T01:00:00+01:00"`}, {`@"P1D"`, `@"PT24H"`, `@"P1M"`}, {"null", "[1]", "[1..2]", `@"no"`}}
	constants := slices.Concat(kinds...)
	inputs := evaluate(t, "["+strings.Join(constants, ", ")+", 1.5, {a: 1}]").Items()
	forms := []string{"? = A", "? != A", "A < ?", "? <= A", "? >= A and ? < B", "? between A and B", "? < A or ? = B", "not(? = A)", "not(? != A)",
		"not(? > A and ? <= B)", "not(? < A or ? = B)", "? = A, ? > B", "string(?) = string(A)"}
	for range 500 {
		var rules, opaque []string
		kind := kinds[r.IntN(len(kinds))]
		constant := func() string {
			if r.IntN(8) == 0 {
				return constants[r.IntN(len(constants))]
			}
			return kind[r.IntN(len(kind))]
		}
		for range 1 + r.IntN(4) {
			cell := strings.NewReplacer("A", constant(), "B", constant()).Replace(forms[r.IntN(len(forms))])
			rules = append(rules, cell+" | 1")
			opaque = append(opaque, makeOpaque(cell)+" | 1")
		}
		model, _ := load(decision("d", table("RULE ORDER", "x", rules...)) + decision("plain", table("RULE ORDER", "x", opaque...)))
		for _, x := range inputs {
			env := feel.Env{Variables: feel.Context(feel.Entry{Name: "x", Value: x})}
			indexed, _ := find(t, model, "d").Evaluate(env)
			plain, _ := find(t, model, "plain").Evaluate(env)
			got := matched(indexed)
			want := matched(plain)
			if !slices.Equal(got, want) {
				t.Fatalf("%q on %s: rules %v match, want %v", rules, x, got, want)
			}
		}
	}
}

// makeOpaque rewrites a cell so that it means the same, but is not constant.
func makeOpaque(cell string) string {
	if cell == "-" {
		return "? = ?"
	}
	if strings.Contains(cell, "?") {
		return strings.ReplaceAll(cell, "?", "(if true then ? else 0)")
	}
	if tests, negated := strings.CutPrefix(cell, "not"); negated {
		return "not(? in " + tests + ")"
	}
	return "? in (" + cell + ")"
}
