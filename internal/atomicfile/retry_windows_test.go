package atomicfile

import (
	"os"
	"path/filepath"
	"testing"
)

// closingFS closes a reader of the target once a rename has failed.
type closingFS struct {
	OS
	reader *os.File
}

func (c closingFS) Rename(from, to string) error {
	err := os.Rename(from, to)
	if err != nil {
		_ = c.reader.Close()
	}
	return err
}

func TestAFileIsReplacedOnceItsReaderHasClosedIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	if err := Write(path, []byte("old")); err != nil {
		t.Fatal(err)
	}
	reader, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	temp, err := Create(closingFS{reader: reader}, path, 0o600)
	if err == nil {
		err = temp.WriteAndCommit([]byte("new"))
	}
	if text, _ := os.ReadFile(path); err != nil || string(text) != "new" {
		t.Errorf("the file holds %q: %v", text, err)
	}
}
