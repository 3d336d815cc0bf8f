package dbos

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/lockstep/lockstep/internal/testassert"
	"github.com/lockstep/lockstep/internal/testpostgres"
)

func TestAServerIsNotReadyWhileTheDatabaseHasAFullDisk(t *testing.T) {
	t.Parallel()
	// This thread gets mounts of its own, which PostgreSQL inherits. It is never unlocked, so it ends with the test.
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		t.Skipf("no file system can be mounted here: %v", err)
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		t.Skipf("no file system can be mounted here: %v", err)
	}
	m := newTeam(t, testpostgres.Start(t))
	s := m.server()
	const size = 2 << 20
	folder := filepath.Join(m.sql(`SHOW data_directory`, ""), "base", "pgsql_tmp")
	m.check(os.MkdirAll(folder, 0o700))
	m.check(unix.Mount("small", folder, "tmpfs", 0, "size=2m,mode=777"))
	defer func() { m.check(unix.Unmount(folder, unix.MNT_DETACH)) }()
	filler := filepath.Join(folder, "filler")
	if err := os.WriteFile(filler, make([]byte, size+1), 0o600); !errors.Is(err, unix.ENOSPC) {
		t.Fatalf("the disk did not fill: %v", err)
	}
	testassert.ErrorContains(m, s.Ready(t.Context()), "UNAVAILABLE", "disk is full")
	m.check(os.Remove(filler))
	m.check(s.Ready(t.Context()))
}
