package atomicfile

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyACommitChangesTheTarget(t *testing.T) {
	for _, test := range []struct {
		name   string
		finish func(*Temp[*os.File]) error
		want   string
	}{
		{"no call", func(*Temp[*os.File]) error { return nil }, "old"},
		{"Close", (*Temp[*os.File]).Close, "old"},
		{"Commit", (*Temp[*os.File]).Commit, "new"},
	} {
		t.Run(test.name, func(t *testing.T) {
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			target := filepath.Join(t.TempDir(), "folder", "file")
			check(Write(target, []byte("old")))
			temp, err := Create(OS{}, target, 0o600)
			check(err)
			_, err = temp.File.WriteString("new")
			check(err)
			check(test.finish(temp))
			temp.Discard()

			if got, _ := os.ReadFile(target); string(got) != test.want {
				t.Errorf("the target holds %q, want %q", got, test.want)
			}
			if entries, _ := os.ReadDir(filepath.Dir(target)); len(entries) != 1 {
				t.Errorf("the folder holds %v, want only the target", entries)
			}
		})
	}
}
