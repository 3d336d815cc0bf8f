package dmn_test

import (
	"cmp"
	"fmt"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/workflows/dmn"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/xmldoc"
)

const (
	tckSpace = "http://www.omg.org/spec/DMN/20160719/testcase"
	xsiSpace = "http://www.w3.org/2001/XMLSchema-instance"
	// tckResults is the number of results in the TCK at the commit that the docs name.
	tckResults = 3495
)

var testNow = time.Date(2026, 1, 31, 13, 20, 0, 0, time.UTC)

// tckFiles returns the files of the DMN Technology Compatibility Kit that match a pattern. It skips
// the test if there are none.
func tckFiles(t testing.TB, pattern string) []string {
	folder := filepath.Join(cmp.Or(os.Getenv("LOCKSTEP_CORPORA"), "../shared/corpora"), "dmn-tck")
	if !filepath.IsAbs(folder) {
		folder = filepath.Join("../..", folder) // from the module's root
	}
	files, _ := filepath.Glob(filepath.Join(folder, "*", "*", pattern))
	if len(files) == 0 {
		t.Skipf("the DMN TCK is not in %s; set LOCKSTEP_CORPORA", folder)
	}
	return files
}

func readFile(t testing.TB, name string) []byte {
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func modelsBeside(t testing.TB, file string) map[string][]byte {
	names, _ := filepath.Glob(filepath.Join(filepath.Dir(file), "*.dmn"))
	files := map[string][]byte{}
	for _, name := range names {
		files[filepath.Base(name)] = readFile(t, name)
	}
	return files
}

func TestTCK(t *testing.T) {
	passed := 0
	total := 0
	for _, file := range tckFiles(t, "*.xml") {
		suite, err := xmldoc.Parse(readFile(t, file))
		if err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		model, _ := dmn.Load(modelsBeside(t, file))
		main := strings.TrimSpace(suite.First(tckSpace, "modelName").Text())
		for _, test := range suite.All(tckSpace, "testCase") {
			for _, result := range test.All(tckSpace, "resultNode") {
				total++
				if err := checkResult(t, model, main, test, result); err != nil {
					t.Errorf("%s, case %s, %s: %v", filepath.Base(file), test.Attr("id"), result.Attr("name"), err)
				} else {
					passed++
				}
			}
		}
	}
	t.Logf("%d of %d results pass", passed, total)
	if total < tckResults {
		t.Errorf("found %d results, want at least %d", total, tckResults)
	}
}

// checkResult evaluates one result of a TCK test case, and returns an error if it differs from the
// expected one.
func checkResult(t *testing.T, model *dmn.Model, main string, test, result *xmldoc.Element) error {
	var inputs []feel.Entry
	for _, input := range test.All(tckSpace, "inputNode") {
		inputs = append(inputs, feel.Entry{Name: input.Attr("name"), Value: tckValue(t, input)})
	}
	if result.Attr("namespace") != "" {
		main = ""
	}
	decision, err := model.FindIn(main, cmp.Or(test.Attr("invocableName"), result.Attr("name")))
	if err != nil {
		return err
	}
	outcome, err := decision.Evaluate(feel.Env{Variables: feel.Context(inputs...), Now: testNow})
	if err != nil {
		return err
	}
	got := outcome.Value
	want := tckValue(t, result.First(tckSpace, "expected"))
	if output, ok := got.Get(result.Attr("name")); ok && decision.Service {
		got = output
	}
	if !tckEqual(want, got) {
		return fmt.Errorf("got %s, want %s. %s", got, want, outcome.Reason)
	}
	return nil
}

// tckValue converts a value in the TCK's XML to FEEL.
func tckValue(t *testing.T, x *xmldoc.Element) feel.Value {
	isNil := func(x *xmldoc.Element) bool { return x == nil || x.AttrIn(xsiSpace, "nil") == "true" }
	if list := x.First(tckSpace, "list"); !isNil(list) {
		var items []feel.Value
		for _, item := range list.All(tckSpace, "item") {
			items = append(items, tckValue(t, item))
		}
		return feel.List(items...)
	}
	var entries []feel.Entry
	for _, component := range x.All(tckSpace, "component") {
		entries = append(entries, feel.Entry{Name: component.Attr("name"), Value: tckValue(t, component)})
	}
	value := x.First(tckSpace, "value")
	switch {
	case entries != nil:
		return feel.Context(entries...)
	case isNil(value):
		return feel.Value{}
	}
	source := strings.TrimSpace(value.Text())
	switch _, kind, _ := strings.Cut(value.AttrIn(xsiSpace, "type"), ":"); kind {
	case "string", "":
		return feel.String(value.Text())
	case "date", "time", "dateTime", "duration":
		source = `@"` + source + `"`
	}
	v := evaluate(t, source)
	if v.Kind() == feel.KindNull {
		t.Fatalf("line %d: cannot read the value %s", value.Line, source)
	}
	return v
}

func evaluate(t testing.TB, source string) feel.Value {
	expression, err := feel.Compile(source)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	result, err := expression.Eval(feel.Env{})
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return result.Value
}

// tckEqual compares as the kit's runner for Drools does: numbers to within
// 1e-8, lists and contexts part by part, and all else by kind and exactly, so
// that one instant in two zones is not equal.
func tckEqual(want, got feel.Value) bool {
	if want.Kind() != got.Kind() {
		return false
	}
	switch want.Kind() {
	case feel.KindNumber:
		a, _ := new(big.Rat).SetString(want.Text())
		b, _ := new(big.Rat).SetString(got.Text())
		return a.Abs(a.Sub(a, b)).Cmp(big.NewRat(1, 1e8)) < 0
	case feel.KindList:
		return slices.EqualFunc(want.Items(), got.Items(), tckEqual)
	case feel.KindContext:
		return len(want.Entries()) == len(got.Entries()) && !slices.ContainsFunc(want.Entries(), func(e feel.Entry) bool {
			other, found := got.Get(e.Name)
			return !found || !tckEqual(e.Value, other)
		})
	}
	return want.Text() == got.Text()
}
