package host

import (
	"errors"
	"io/fs"
	"path/filepath"
	"syscall"

	"github.com/lockstep/lockstep/internal/atomicfile"
)

// probeBytes is the room that a ready host must have. It is enough to start a small session.
const probeBytes = 256 << 10

// CheckDisk returns an [Unavailable] unless a folder has room for a small file, which it writes and removes. It does not
// wait for the disk, since a file system reserves the room at once. The error names no path, because /readyz needs no token.
func CheckDisk[F atomicfile.File](fsys atomicfile.FS[F], folder string) error {
	probe, err := atomicfile.Create(fsys, filepath.Join(folder, "probe"), 0o600)
	if err == nil {
		defer probe.Discard()
		probe.SkipSync = true
		_, err = probe.File.Write(make([]byte, probeBytes))
	}
	if err == nil {
		err = probe.Close() // A network file system may report a full disk only now.
	}
	if err == nil {
		return nil
	}
	if errors.Is(err, syscall.ENOSPC) {
		return Unavailable("the disk is full")
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return Unavailable("the disk cannot be written (" + err.Error() + ")")
}
