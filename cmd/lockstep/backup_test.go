//go:build unix

package main

import (
	"os"
	"path/filepath"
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
