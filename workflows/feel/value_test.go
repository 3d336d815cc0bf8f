package feel_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/workflows/feel"
)

func eval(t testing.TB, source string, variables ...feel.Entry) feel.Value {
	t.Helper()
	var names []string
	for _, variable := range variables {
		names = append(names, variable.Name)
	}
	expression, err := feel.Compile(source, names...)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	result, err := expression.Eval(feel.Env{Variables: feel.Context(variables...), Now: testNow})
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	return result.Value
}

func record(v feel.Value) string { return string(v.AppendRecord(nil, false)) }

// The sample is frozen: records that exist were written in this form.
func TestTheRecordFormIsFrozen(t *testing.T) {
	sample, err := os.ReadFile("testdata/record-v1.txt")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(sample)) {
		source, want, _ := strings.Cut(strings.TrimSpace(line), " ⇒ ")
		v := eval(t, source)
		if got := record(v); got != want {
			t.Errorf("%s is written as %s, want %s", source, got, want)
		}
		if back, err := feel.FromRecord([]byte(want)); err != nil || !back.Equal(v) || record(back) != want {
			t.Errorf("%s is read as %s, %v", want, back, err)
		}
	}
}

func TestRecordKeysSortByBytesAtEveryDepth(t *testing.T) {
	v := eval(t, `{b: [{"é": 1, z: 2, "$": 3}], a: 1, B: 2}`)
	const want = `{"B":2,"a":1,"b":[{"$$":3,"z":2,"é":1}]}`
	if got := string(v.AppendRecord(nil, true)); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if first := v.Entries()[0].Name; first != "b" {
		t.Errorf("sorting changed the context: it starts with %q", first)
	}
}

func TestFromRecordTakesAnySpellingOfOneValue(t *testing.T) {
	v, err := feel.FromRecord([]byte(" {\n\"\\u0061\" : [ 1.50E+1 , -0.0, \"\\/\\ud83d\\ude00\" ] }\r\n"))
	const want = `{"a":[15,0,"/😀"]}`
	if got := record(v); err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestFromRecordRefusesWhatCouldMeanTwoThings(t *testing.T) {
	for _, text := range []string{
		`{"a":1,"a":2}`, `{"$date":"2026-01-31","b":1}`, `{"b":1,"$date":"2026-01-31"}`, `{"$date":"soon"}`, `{"$other":1}`,
		`{"$range":["[",1,"a","]"]}`, `1 2`, `[1,]`, `01`, `"a`, ``,
	} {
		if v, err := feel.FromRecord([]byte(text)); err == nil {
			t.Errorf("%s is read as %s", text, v)
		}
	}
}

func TestJSONKeepsDigitsOrderAndText(t *testing.T) {
	const text = `{"z":9223372036854775807,"$a":[0.1234567890123456789012345678901234,"<é>&"],"m":null}`
	v, err := feel.FromJSON([]byte("\uFEFF" + text))
	if got, _ := v.MarshalJSON(); err != nil || string(got) != text {
		t.Errorf("got %s, %v", got, err)
	}
	if z, _ := v.Get("z"); !z.Equal(feel.Int(9223372036854775807)) {
		t.Errorf("z is %s", z)
	}
	if got, _ := eval(t, `[@"2026-01-31", @"PT1H", [1..2)]`).MarshalJSON(); string(got) != `["2026-01-31","PT1H","[1..2)"]` {
		t.Errorf("got %s", got)
	}
}

func TestJSONRoundsHalfToEvenOnAllTheDigits(t *testing.T) {
	half := "1." + strings.Repeat("0", 33) + "5" + strings.Repeat("0", 100_000)
	for text, want := range map[string]string{half: "1", half + "1": "1." + strings.Repeat("0", 32) + "1"} {
		if v, err := feel.FromJSON([]byte(text)); err != nil || v.Text() != want {
			t.Errorf("got %s, %v; want %s", v, err, want)
		}
	}
}

func TestJSONLimits(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	if _, err := feel.FromJSON([]byte(nested(feel.MaxDepth))); err != nil {
		t.Error(err)
	}
	for _, text := range []string{"1e6145", "1e-7000", "1e99999999999999999999", nested(feel.MaxDepth + 1), nested(100_000)} {
		if _, err := feel.FromJSON([]byte(text)); !errors.Is(err, feel.ErrLimit) {
			t.Errorf("%.30s: got %v, want a limit", text, err)
		}
	}
}

func TestValuesDoNotShareTheCallersMemory(t *testing.T) {
	items := []feel.Value{feel.Int(1)}
	entries := []feel.Entry{{Name: "a", Value: feel.Int(1)}}
	list := feel.List(items...)
	context := feel.Context(entries...)
	items[0] = feel.Int(2)
	entries[0].Name = "b"
	if got := record(feel.List(list, context, feel.String("a\xffb"))); got != "[[1],{\"a\":1},\"a\uFFFDb\"]" {
		t.Errorf("got %s", got)
	}
}

// FuzzJSON checks that the reader accepts exactly what encoding/json does, apart from the limits.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-2.5e3,true,null],"$b":"\u00e9\n"}`, `{"$range":["<",{"$time":"10:00:00Z"}]}`, `"\`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := feel.FromJSON(data)
		if valid := json.Valid(bytes.TrimPrefix(data, []byte("\uFEFF"))); valid != (err == nil) && !errors.Is(err, feel.ErrLimit) {
			t.Fatalf("valid is %v, but the error is %v", valid, err)
		}
		checkRecord(t, v)
		v, _ = feel.FromRecord(data)
		checkRecord(t, v)
	})
}

// checkRecord checks that v is unchanged by writing it to the record and reading it back.
func checkRecord(t *testing.T, v feel.Value) {
	t.Helper()
	text := record(v)
	back, err := feel.FromRecord([]byte(text))
	if err != nil || !json.Valid([]byte(text)) || record(back) != text || !back.Equal(v) {
		t.Fatalf("%.300s comes back as %.300s, %v", text, record(back), err)
	}
}
