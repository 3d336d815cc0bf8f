// Package testsnapshot compares a test's output with a golden file, so that a change to a promised API shows in review.
// Only tests may import it.
package testsnapshot

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var rewrite = flag.Bool("rewrite", false, "rewrite the snapshots under testdata")

// Want compares got with the file of that name under testdata. With -rewrite, it writes the file.
func Want(t testing.TB, name, got string) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *rewrite {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	stored, _ := os.ReadFile(path)
	if want := strings.ReplaceAll(string(stored), "\r\n", "\n"); got != want {
		t.Errorf("%s differs; if that is intended, run this test with -rewrite.\n%s", path,
			cmp.Or(extraLines("- ", want, got)+extraLines("+ ", got, want), "Its lines are in another order."))
	}
}

// extraLines returns the lines that occur more often in text than in other, each after the prefix.
func extraLines(prefix, text, other string) string {
	remaining := map[string]int{}
	for line := range strings.Lines(other) {
		remaining[line]++
	}
	var lines strings.Builder
	for line := range strings.Lines(text) {
		remaining[line]--
		if remaining[line] < 0 {
			lines.WriteString(prefix + line)
		}
	}
	return lines.String()
}
