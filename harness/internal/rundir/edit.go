package rundir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// ErrNotWritten is wrapped by the error for a file that was left as it was because writing failed, as on a full disk.
var ErrNotWritten = errors.New("could not be written, and was left as it was")

const (
	// editPatience is how long an edit waits for its folder. Another edit needs milliseconds, and a run needs minutes.
	editPatience = 5 * time.Second
	// maxEdited is far above any file that proxygate edits.
	maxEdited = 64 << 20
)

// EditFile replaces a file outside a run's folder, such as a baseline, with what edit makes of it. A missing file is
// given to edit as empty. The file changes whole or not at all, and no other proxygate command changes it meanwhile.
// It is for edit to return an error if the file is not proxygate's to change.
func EditFile(path string, edit func(old []byte) ([]byte, error)) error {
	// A symbolic link stays, and what it points to changes.
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	ctx, cancel := context.WithTimeout(context.Background(), editPatience)
	defer cancel()
	unlock, err := lock(ctx, filepath.Dir(path))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer unlock()

	var text []byte
	switch info, err := os.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%w %s: it is not a regular file", ErrRefused, path)
	case info.Size() > maxEdited:
		return fmt.Errorf("%w %s: it is too large to have been written by proxygate", ErrRefused, path)
	case unix.Access(path, unix.W_OK) != nil: // a rename would replace it all the same
		return fmt.Errorf("%w %s: it is read-only", ErrRefused, path)
	default:
		if text, err = os.ReadFile(path); err != nil {
			return err
		}
	}
	if text, err = edit(text); err != nil {
		return err
	}
	if err := replaceFile(path, contents(string(text))); err != nil {
		return fmt.Errorf("%s %w: %w", path, ErrNotWritten, err)
	}
	return nil
}
