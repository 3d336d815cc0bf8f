package tree_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/tree"
	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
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

// session is a workspace with frozen rules, its state folder, and its last hash.
type session struct {
	workspacetest.Folder
	*tree.Hasher
	state, last string
}

func begin(f workspacetest.Folder) *session {
	s := &session{Folder: f, state: filepath.Join(f.TempDir(), "state")}
	s.Hasher = workspacetest.Must(tree.Begin(f.Context(), f.Dir, s.state))
	s.last = s.hash()
	return s
}

func (s *session) hash() string { return workspacetest.Must(s.Hash(s.Context())) }

// wantChanged checks which paths have changed since the last hash, and takes a new one.
func (s *session) wantChanged(want ...string) {
	s.Helper()
	now := s.hash()
	if got := workspacetest.Must(s.Changed(s.Context(), s.last, now)); !slices.Equal(got, want) {
		s.Fatalf("changed: got %q, want %q", got, want)
	}
	s.last = now
}

// wantHashOfCommit commits the workspace with git, and checks that each way to hash it yields that
// commit's tree.
func (s *session) wantHashOfCommit() {
	s.Helper()
	got := s.hash()
	sessionless := workspacetest.Must(tree.HashNow(s.Context(), s.Dir))
	want := s.Commit().Git("rev-parse", "HEAD:./")
	if ofRevision := workspacetest.Must(tree.OfRevision(s.Context(), s.Dir, "HEAD")); got != want || sessionless != want || ofRevision != want {
		s.Fatalf("git has %s; Hash gave %s, HashNow %s, OfRevision %s\ndifferent: %q", want, got, sessionless, ofRevision,
			workspacetest.Must(s.Changed(s.Context(), got, want)))
	}
}
