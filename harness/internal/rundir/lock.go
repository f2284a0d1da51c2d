package rundir

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// ErrBusy is wrapped by the error for a folder that another run is writing.
var ErrBusy = errors.New("another run is writing there")

// lock keeps other writers out of dir. The kernel releases the lock of a process that is killed.
func lock(dir string) (unlock func(), err error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	// Any other error means a file system that cannot lock a folder, such as NFS, which is no reason to refuse it.
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		_ = folder.Close()
		return nil, fmt.Errorf("cannot use the output folder %s: %w; wait for it, or choose another", dir, ErrBusy)
	}
	return func() {
		// Closing alone is not enough while a child that is being started shares the descriptor.
		_ = syscall.Flock(int(folder.Fd()), syscall.LOCK_UN)
		_ = folder.Close()
	}, nil
}
