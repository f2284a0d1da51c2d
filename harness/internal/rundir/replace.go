package rundir

import (
	"bufio"
	"errors"
	"io"
	"os"
)

// ReplaceFile gives path new contents, or leaves it as it was.
func ReplaceFile(path string, write func(io.Writer) error) error {
	temp := path + ".tmp"
	file, err := os.Create(temp)
	if err == nil {
		buffered := bufio.NewWriterSize(file, 64<<10)
		if err = write(buffered); err == nil {
			err = buffered.Flush()
		}
		if err = errors.Join(err, file.Close()); err == nil {
			err = os.Rename(temp, path)
		}
	}
	if err != nil {
		_ = os.Remove(temp)
	}
	return err
}
