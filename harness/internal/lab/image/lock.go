package image

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// lock excludes this user's other processes and goroutines from name, calling waiting once if one
// has it. The kernel releases the lock of a process that is killed.
func lock(ctx context.Context, name string, waiting func()) (unlock func(), err error) {
	file, err := lockFile(fmt.Sprintf("%x.lock", sha256.Sum256([]byte(name))))
	if err != nil {
		return nil, err
	}
	for first := true; ; first = false {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return func() { _ = file.Close() }, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			_ = file.Close()
			return nil, fmt.Errorf("lock %s: %w", file.Name(), err)
		}
		if first {
			waiting()
		}
		select {
		case <-ctx.Done():
			_ = file.Close()
			return nil, ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// lockFile falls back on the temporary folder, as CI users often have no home to write to.
func lockFile(name string) (*os.File, error) {
	if cache, err := os.UserCacheDir(); err == nil {
		dir := filepath.Join(cache, "proxygate", "locks")
		if os.MkdirAll(dir, 0o700) == nil {
			if file, err := os.OpenFile(filepath.Join(dir, name), os.O_CREATE|os.O_RDWR, 0o600); err == nil {
				return file, nil
			}
		}
	}
	path := filepath.Join(os.TempDir(), fmt.Sprintf("proxygate-%d-%s", os.Getuid(), name))
	return os.OpenFile(path, os.O_CREATE|os.O_RDWR|syscall.O_NOFOLLOW, 0o600)
}
