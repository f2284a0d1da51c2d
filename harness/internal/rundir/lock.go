package rundir

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// ErrRefused is wrapped by the errors for an output folder or file that proxygate will not write to,
// because another command is writing there or because a file of the user's would be lost.
var ErrRefused = errors.New("refusing to write")

// Lock creates dir if need be, and keeps every other proxygate command from writing there until unlock is called.
// The kernel releases the lock of a process that is killed.
func Lock(dir string) (unlock func(), err error) {
	noPatience, cancel := context.WithCancel(context.Background())
	cancel()
	return lock(noPatience, dir)
}

// lock tries once, and then goes on trying until ctx ends.
func lock(ctx context.Context, dir string) (unlock func(), err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	// The folder itself is locked, so that no lock file is left in it.
	folder := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	// An error means that the file system cannot lock a folder, as NFS cannot. The folder is still usable.
	if locked, err := folder.TryLock(); !locked && err == nil {
		if locked, _ := folder.TryLockContext(ctx, 10*time.Millisecond); !locked {
			return nil, fmt.Errorf("%w to %s: another run is writing there; wait for it, or choose another output folder", ErrRefused, dir)
		}
	}
	return func() { _ = folder.Unlock() }, nil
}
