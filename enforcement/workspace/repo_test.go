package workspace_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/tree"
)

// TestMain keeps the person's own git settings out of the tests.
func TestMain(m *testing.M) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "GIT_") {
			os.Unsetenv(name)
		}
	}
	os.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	os.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	os.Setenv("XDG_CONFIG_HOME", os.DevNull)
	os.Exit(m.Run())
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// folder is a place on disk, which may be in a repository.
type folder struct {
	testing.TB
	dir string
}

func newFolder(t testing.TB) folder { return folder{t, must(filepath.EvalSymlinks(t.TempDir()))} }

func newRepo(t testing.TB, initOptions ...string) folder {
	f := newFolder(t)
	f.git(append([]string{"init", "-q", "-b", "main"}, initOptions...)...)
	return f
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) in(name string) folder { return folder{f.TB, f.path(name)} }

func (f folder) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// write takes names and contents in turn.
func (f folder) write(pairs ...string) folder {
	f.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		f.ok(os.MkdirAll(filepath.Dir(f.path(pair[0])), 0o755))
		f.ok(os.WriteFile(f.path(pair[0]), []byte(pair[1]), 0o644))
	}
	return f
}

func (f folder) git(args ...string) string { f.Helper(); return f.gitWith(nil, args...) }

func (f folder) gitWith(env []string, args ...string) string {
	f.Helper()
	settings := []string{"-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always", "-c", "gc.auto=0"}
	cmd := exec.Command("git", append(settings, args...)...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stderr = f.dir, append(os.Environ(), env...), &stderr
	out, err := cmd.Output()
	if err != nil {
		f.Fatalf("git %v: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (f folder) commit() folder {
	f.Helper()
	f.git("add", "-A")
	f.git("commit", "-q", "--allow-empty", "-m", "work")
	return f
}

// session is a workspace under watch, and its hash at the last look.
type session struct {
	folder
	*tree.Hasher
	state, last string
}

func (f folder) begin() *session {
	s := &session{folder: f, state: filepath.Join(f.TempDir(), "state")}
	s.Hasher = must(tree.Begin(f.Context(), f.dir, s.state))
	s.last = s.hash()
	return s
}

func (s *session) hash() string { return must(s.Hash(s.Context())) }

// wantChanged checks what differs since the last look.
func (s *session) wantChanged(want ...string) {
	s.Helper()
	now := s.hash()
	if got := must(s.Changed(s.Context(), s.last, now)); !slices.Equal(got, want) {
		s.Fatalf("changed: got %q, want %q", got, want)
	}
	s.last = now
}

// wantHashOfCommit really commits the workspace, and compares.
func (s *session) wantHashOfCommit() {
	s.Helper()
	got := s.hash()
	sessionless := must(tree.HashNow(s.Context(), s.dir))
	want := s.commit().git("rev-parse", "HEAD:./")
	if ofRevision := must(tree.OfRevision(s.Context(), s.dir, "HEAD")); got != want || sessionless != want || ofRevision != want {
		s.Fatalf("git has %s; Hash gave %s, HashNow %s, TreeOf %s\ndifferent: %q", want, got, sessionless, ofRevision,
			must(s.Changed(s.Context(), got, want)))
	}
}
