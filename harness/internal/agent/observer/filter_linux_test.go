package observer

import (
	"errors"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAListenerAboveTheLabIsExplained(t *testing.T) {
	result := make(chan error)
	go func() {
		// The thread is never unlocked, so it ends with this goroutine and takes its filter along.
		runtime.LockOSThread()
		err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
		for attempt := 0; attempt < 2 && err == nil; attempt++ {
			var listener int
			if listener, err = Install(); err == nil {
				defer unix.Close(listener)
			}
		}
		result <- err
	}()
	if err := <-result; !errors.Is(err, unix.EBUSY) || !strings.Contains(err.Error(), "networkingMode=nat") {
		t.Errorf("a second listener gave: %v", err)
	}
}
