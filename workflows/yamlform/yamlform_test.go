package yamlform

import (
	"os"
	"strings"
	"testing"
)

func read(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// Do not regenerate the BPMN to fix this test: existing records would no longer replay.
func TestFormat1CompilesAsItAlwaysHas(t *testing.T) {
	model, problems := Compile("format1.yaml", read(t, "testdata/format1.yaml"))
	if model == nil {
		t.Fatal(problems)
	}
	if got := string(model.XML); got != read(t, "testdata/format1.bpmn") {
		t.Errorf("testdata/format1.yaml now compiles to:\n%s", got)
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(read(f, "testdata/format1.yaml"))
	f.Add("id: w\nactivities:\n  - &a {id: a, do: \"{{ !x }}\", next: [{if: a, to: a, max: 1, else: end}]}\n  - {<<: *a, id: b}\n")
	f.Fuzz(func(t *testing.T, text string) {
		model, problems := Compile("w.yaml", text)
		if (model == nil) == (len(problems) == 0) {
			t.Fatalf("want a model or problems, got %v and %v", model, problems)
		}
		for _, problem := range problems {
			if problem.Line < 1 || problem.Column < 1 {
				t.Fatalf("no place: %+v", problem)
			}
		}
	})
}
