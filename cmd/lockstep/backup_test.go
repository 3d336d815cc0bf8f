//go:build unix

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestARestoredSessionStillKnowsWhatWasEdited(t *testing.T) {
	t.Parallel()
	r := withSources(t)
	r.shell("echo uncommitted > source.txt") // so that its baseline is a tree that only the home holds
	a := r.begin(srcScopedActivity)
	file := filepath.Join(t.TempDir(), "backup.gz")
	key := filepath.Join(r.home, "key")
	wantText(t, r.run("backup", file), "sessions: 1", key)
	wantText(t, r.exits(2, "backup", file).stderr, "already exists")
	a.stop()

	secret := r.read(key)
	r.check(os.RemoveAll(r.home))
	wantText(t, r.exits(2, "restore", file).stderr, "another key", "--home")
	r.check(os.RemoveAll(r.home))
	r.write(key, secret)
	r.run("restore", file)
	if mode := must(os.Stat(r.home)).Mode().Perm(); mode != 0o700 {
		t.Errorf("the home has the mode %v", mode)
	}
	a = r.serve().resume(a)
	a.ok("get_activity", nil)
	r.shell("touch stray.txt")
	a.wantOutOfScope("stray.txt", a.report(nil))
	r.shell("mv stray.txt src")
	a.complete(nil).at("completed")
}

func TestADiffSurvivesARestore(t *testing.T) {
	t.Parallel()
	r := newRepository(t).trustCommands(countedCommand("test", "true"))
	a := r.begin(checkedActivity)
	r.write("source.txt", "two\n")
	r.write("long.txt", strings.Repeat("a line of a file that takes several entries\n", 7000))
	a.complete(nil).stop()
	want := r.run("diff", "latest")
	file := filepath.Join(r.outside, "backup.gz")
	r.run("backup", file)
	secret := r.read(filepath.Join(r.home, "key"))
	r.check(os.RemoveAll(r.home))
	r.write(filepath.Join(r.home, "key"), secret)
	r.run("restore", file)
	if got := r.run("diff", "latest"); got != want || !strings.Contains(got, "+two") {
		t.Errorf("the diff had %d bytes, and now has %d", len(want), len(got))
	}
}

func TestARevokedTokenOfAnEarlierReleaseStaysRevoked(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	sample := filepath.Join(root, "testdata", "frozen", "remote-1")
	w.check(os.CopyFS(w.home, os.DirFS(filepath.Join(sample, "home"))))
	w.check(os.RemoveAll(filepath.Join(w.home, "items", "tokens"))) // That release only deleted a token to revoke it.
	wantText(t, w.run("restore", filepath.Join(sample, "backup.gz")), "stay revoked")
	if tokens := decode[struct{ Tokens []any }](t, w.run("token", "list", "--json")).Tokens; len(tokens) > 0 {
		t.Errorf("the tokens are %v", tokens)
	}
}
