//go:build unix

package rewind

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, content string, mode fs.FileMode) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(content), mode))
}

// listing describes each file and link below a folder, with the owner's permissions and whether others may read it.
func listing(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name, _ := filepath.Rel(dir, path)
		if target, err := os.Readlink(path); err == nil {
			files[name] = "-> " + target
			return nil
		}
		info, _ := entry.Info()
		content, err := os.ReadFile(path)
		files[name] = (info.Mode() & 0o704).String() + " " + string(content)
		return err
	}))
	return files
}

func wantListing(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	if got := listing(t, dir); !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestARewindAndItsUndoHandleEveryKindOfFile(t *testing.T) {
	j := Journal{Workspace: t.TempDir(), Folder: t.TempDir()}
	outside := t.TempDir()
	write(t, filepath.Join(outside, "file"), "outside", 0o644)
	write(t, filepath.Join(j.Workspace, "private"), "new", 0o600)
	write(t, filepath.Join(j.Workspace, "was-a-file/new/deep"), "new", 0o755)
	write(t, filepath.Join(j.Workspace, "same"), "same", 0o644)
	check(t, os.Symlink(outside, filepath.Join(j.Workspace, "was-a-folder")))
	before := listing(t, j.Workspace)

	result, err := j.Restore([]File{
		{Path: "link", Kind: Link, Content: []byte("same")},
		{Path: "private", Kind: Regular, Content: []byte("old")},
		{Path: "same", Kind: Regular, Content: []byte("same")},
		{Path: "was-a-file", Kind: Regular, Content: []byte("old"), Executable: true},
		{Path: "was-a-file/new/deep"},
		{Path: "was-a-folder"},
		{Path: "was-a-folder/file", Kind: Regular, Content: []byte("old")},
	})
	check(t, err)
	if len(result.Paths) != 6 || slices.Contains(result.Paths, "same") {
		t.Errorf("the rewind wrote %q", result.Paths)
	}
	wantListing(t, j.Workspace, map[string]string{"link": "-> same", "private": "-rw------- old", "same": "-rw----r-- same",
		"was-a-file": "-rwx---r-- old", "was-a-folder/file": "-rw----r-- old"})

	_, err = j.Undo()
	check(t, err)
	wantListing(t, j.Workspace, before)
	wantListing(t, outside, map[string]string{"file": "-rw----r-- outside"})
}

func TestUndoRevertsTheLatestRewindFirstAndKeepsNewEdits(t *testing.T) {
	j := Journal{Workspace: t.TempDir(), Folder: t.TempDir()}
	path := filepath.Join(j.Workspace, "a")
	write(t, path, "third", 0o644)
	for _, content := range []string{"second", "first"} {
		_, err := j.Restore([]File{{Path: "a", Kind: Regular, Content: []byte(content)}})
		check(t, err)
	}
	write(t, path, "edited since", 0o644)
	result, err := j.Undo()
	check(t, err)
	wantListing(t, result.Kept, map[string]string{"a": "-rw----r-- edited since"})
	wantListing(t, j.Workspace, map[string]string{"a": "-rw----r-- second"})
	_, err = j.Undo()
	check(t, err)
	wantListing(t, j.Workspace, map[string]string{"a": "-rw----r-- third"})
	if _, err := j.Undo(); !errors.Is(err, ErrNothingToUndo) {
		t.Errorf("a third undo gives %v", err)
	}
}

func TestNothingIsReplacedUnlessItsCopyIsKept(t *testing.T) {
	j := Journal{Workspace: t.TempDir(), Folder: filepath.Join(t.TempDir(), "a file")}
	write(t, j.Folder, "", 0o644)
	write(t, filepath.Join(j.Workspace, "a"), "new", 0o644)
	if _, err := j.Restore([]File{{Path: "a"}}); err == nil {
		t.Error("the rewind went through")
	}
	wantListing(t, j.Workspace, map[string]string{"a": "-rw----r-- new"})
}

func TestAVersion1JournalIsUndone(t *testing.T) {
	j := Journal{Workspace: t.TempDir(), Folder: t.TempDir()}
	check(t, os.CopyFS(j.Folder, os.DirFS("testdata/journal-1")))
	write(t, filepath.Join(j.Workspace, "created.txt"), "restored", 0o644)
	_, err := j.Undo()
	check(t, err)
	wantListing(t, j.Workspace, map[string]string{"replaced.txt": "-rw----r-- The agent's version.\n"})
}
