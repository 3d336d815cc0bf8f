// Package workspacetest creates temporary folders and git repositories for the
// tests of the workspace packages. Start reading at [NewFolder]. Only tests may import it.
//
// This package is not part of the promised API.
package workspacetest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Must returns v, or panics if err is not nil.
func Must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Folder is a folder on disk, which may be in a repository. Its methods stop the test if they fail.
type Folder struct {
	testing.TB
	Dir string
}

// NewFolder returns an empty temporary folder, whose path has no symbolic links in it.
func NewFolder(t testing.TB) Folder {
	return Folder{TB: t, Dir: Must(filepath.EvalSymlinks(t.TempDir()))}
}

// NewRepo returns a temporary git repository without a commit.
func NewRepo(t testing.TB, initOptions ...string) Folder {
	f := NewFolder(t)
	f.Git(append([]string{"init", "-q", "-b", "main"}, initOptions...)...)
	return f
}

// Path returns the absolute path of a name in the folder.
func (f Folder) Path(name string) string { return filepath.Join(f.Dir, name) }

// Sub returns a subfolder, without creating it.
func (f Folder) Sub(name string) Folder { return Folder{TB: f.TB, Dir: f.Path(name)} }

// OK stops the test if err is not nil.
func (f Folder) OK(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// Write writes files, given as alternating names and contents, and creates their folders.
func (f Folder) Write(namesAndContents ...string) Folder {
	f.Helper()
	for pair := range slices.Chunk(namesAndContents, 2) {
		path := f.Path(pair[0])
		f.OK(os.MkdirAll(filepath.Dir(path), 0o755))
		f.OK(os.WriteFile(path, []byte(pair[1]), 0o644))
	}
	return f
}

// Git runs git in the folder, and returns its trimmed output.
func (f Folder) Git(args ...string) string {
	f.Helper()
	return f.GitWithEnv(nil, args...)
}

// GitWithEnv is [Folder.Git] with extra environment variables.
func (f Folder) GitWithEnv(env []string, args ...string) string {
	f.Helper()
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("WINEPREFIX") != "" {
		f.Skip("Wine has no git")
	}
	settings := []string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always", "-c", "gc.auto=0"}
	cmd := exec.Command("git", append(settings, args...)...)
	var stderr strings.Builder
	cmd.Dir = f.Dir
	cmd.Env = append(os.Environ(), env...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		f.Fatalf("git %v: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// Commit commits everything in the folder's repository.
func (f Folder) Commit() Folder {
	f.Helper()
	f.Git("add", "-A")
	f.Git("commit", "-q", "--allow-empty", "-m", "work")
	return f
}
