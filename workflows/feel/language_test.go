package feel_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/workflows/feel"
)

var testNow = time.Date(2026, 1, 31, 13, 20, 0, 0, time.UTC)

// outcome evaluates source and describes what happened as the example files do.
func outcome(source string) string {
	expression, err := feel.Compile(source)
	if err != nil {
		return "syntax: " + err.Error()
	}
	result, err := expression.Eval(feel.Env{Now: testNow})
	switch {
	case errors.Is(err, feel.ErrLimit):
		return err.Error()
	case err != nil:
		return "unexpected error: " + err.Error()
	case result.Reason != "":
		return "null: " + result.Reason
	}
	return result.Value.Literal()
}

type example struct{ place, source, want string }

// examples reads the lines "expression ⇒ outcome" of testdata/*.feel.
func examples(t testing.TB) []example {
	files, _ := filepath.Glob("testdata/*.feel")
	var all []example
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for i, line := range strings.Split(string(data), "\n") {
			source, want, ok := strings.Cut(line, "⇒")
			if !ok && strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
				t.Fatalf("%s:%d has no ⇒", file, i+1)
			}
			if ok {
				all = append(all, example{fmt.Sprintf("%s:%d", file, i+1), strings.TrimSpace(source), strings.TrimSpace(want)})
			}
		}
	}
	if len(all) == 0 {
		t.Fatal("no examples found")
	}
	return all
}

// agrees reports whether an outcome matches an example's. There, "null" stands for a null with any
// reason, and "…" for the rest of a message.
func agrees(got, want string) bool {
	prefix, open := strings.CutSuffix(want, "…")
	return got == want || open && strings.HasPrefix(got, prefix) || want == "null" && strings.HasPrefix(got, "null: ")
}

func TestExamples(t *testing.T) {
	for _, e := range examples(t) {
		if got := outcome(e.source); !agrees(got, e.want) {
			t.Errorf("%s: %s\n got %s\nwant %s", e.place, e.source, got, e.want)
		}
	}
}
