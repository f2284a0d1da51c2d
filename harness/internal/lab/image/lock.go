package image

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"
)

// lock keeps this user's other processes and goroutines from working on name. If one of them
// holds the lock, it calls waiting once. The kernel releases the lock of a process that is killed.
func lock(ctx context.Context, name string, waiting func()) (unlock func(), err error) {
	path := lockPath(fmt.Sprintf("%x.lock", sha256.Sum256([]byte(name))))
	file := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR|syscall.O_NOFOLLOW))
	locked, err := file.TryLock()
	if !locked && err == nil {
		waiting()
		_, err = file.TryLockContext(ctx, 100*time.Millisecond)
	}
	if err != nil {
		return nil, fmt.Errorf("locking %s: %w", path, err)
	}
	return func() { _ = file.Unlock() }, nil
}

// lockPath falls back on the temporary folder, as CI users often have no home to write to.
func lockPath(name string) string {
	if cache, err := os.UserCacheDir(); err == nil {
		dir := filepath.Join(cache, "proxygate", "locks")
		if os.MkdirAll(dir, 0o700) == nil && unix.Access(dir, unix.W_OK) == nil {
			return filepath.Join(dir, name)
		}
	}
	return filepath.Join(os.TempDir(), fmt.Sprintf("proxygate-%d-%s", os.Getuid(), name))
}
