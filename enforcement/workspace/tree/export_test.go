package tree

import (
	"cmp"
	"testing"
)

// ListNamesAs imitates, for one test, a file system that ignores case: a folder's listing has other
// names than those by which its files are opened.
func ListNamesAs(t *testing.T, listed map[string]string) {
	t.Cleanup(func() { listFolder = list })
	listFolder = func(dir string) ([]entry, error) {
		entries, err := list(dir)
		for i := range entries {
			entries[i].name = cmp.Or(listed[entries[i].name], entries[i].name)
		}
		return entries, err
	}
}
