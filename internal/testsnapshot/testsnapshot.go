// Package testsnapshot holds what is promised to a file, so that a change to it shows in review.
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

var rewrite = flag.Bool("rewrite", false, "write the snapshots under testdata anew")

// Want compares text with the file of that name under testdata. With -rewrite, it writes the file.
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
		t.Errorf("%s differs; if that is meant, run this test with -rewrite.\n%s", path,
			cmp.Or(surplus("- ", want, got)+surplus("+ ", got, want), "Its lines are in another order."))
	}
}

// surplus lists the lines that one text has more often than another.
func surplus(mark, text, other string) string {
	left := map[string]int{}
	for line := range strings.Lines(other) {
		left[line]++
	}
	var lines strings.Builder
	for line := range strings.Lines(text) {
		left[line]--
		if left[line] < 0 {
			lines.WriteString(mark + line)
		}
	}
	return lines.String()
}
