package scratch

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/gofrs/flock"
)

// Remove deletes a [Folder], once no process uses the copy in it. The next check that needs a copy makes it again.
func Remove(ctx context.Context, folder string) error {
	if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	lock := flock.New(folder + ".lock")
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return err
	}
	err := removeAll(folder)
	return errors.Join(err, lock.Unlock())
}
