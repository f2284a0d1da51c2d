package rundir

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	// Decoding is most of the cost of judging a run, and this takes less than half the time of encoding/json.
	"github.com/segmentio/encoding/json"
)

const (
	// maxLine is far above a snapshot of a thousand processes, each with a no_proxy of a thousand hosts.
	maxLine = 256 << 20
	// batchBytes of lines are decoded by one goroutine.
	batchBytes  = 256 << 10
	maxDecoders = 4
)

var bom = []byte("\xef\xbb\xbf")

type decoded[T any] struct {
	value T
	err   error
}

// A batch is some whole lines of a file, which one goroutine decodes.
type batch[T any] struct {
	text  []byte
	lines []decoded[T]
	done  sync.WaitGroup
}

// readLines decodes a JSON Lines file. A few batches are decoded ahead, in parallel.
func readLines[T any](path string) iter.Seq2[T, error] {
	name := filepath.Base(path)
	return func(yield func(T, error) bool) {
		var zero T
		file, err := os.Open(path)
		if err != nil {
			if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
				err = pathErr.Err
			}
			yield(zero, fmt.Errorf("%s: %w", name, err))
			return
		}
		defer file.Close()

		var pending []*batch[T]
		// Using the memory of the last batch again saves most of the garbage collector's work.
		spare := &batch[T]{}
		drain := func(keep int) bool {
			for ; len(pending) > keep; pending = pending[1:] {
				spare = pending[0]
				spare.done.Wait()
				for i := range spare.lines {
					if !yield(spare.lines[i].value, spare.lines[i].err) {
						return false
					}
				}
			}
			return true
		}
		ahead := min(runtime.GOMAXPROCS(0), maxDecoders)
		batches := scanBatches(file)
		line := 1
		for batches.Scan() {
			next, first := spare, line
			spare = &batch[T]{}
			next.text = append(next.text[:0], batches.Bytes()...)
			line += bytes.Count(next.text, []byte{'\n'})
			next.done.Go(func() { next.lines = decodeBatch(next.lines[:0], name, first, next.text) })
			pending = append(pending, next)
			if !drain(ahead) {
				return
			}
		}
		if drain(0) && batches.Err() != nil {
			yield(zero, fmt.Errorf("%s:%d: %w", name, line, batches.Err()))
		}
	}
}

// scanBatches splits its input into batches of whole lines.
func scanBatches(r io.Reader) *bufio.Scanner {
	scanner := bufio.NewScanner(r)
	scanner.Buffer(make([]byte, batchBytes), maxLine)
	scanner.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := bytes.LastIndexByte(data, '\n') + 1
		if atEOF {
			end = len(data)
		}
		if end == 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	})
	return scanner
}

// decodeBatch appends the lines of a batch to out. first is the number of its first line.
func decodeBatch[T any](out []decoded[T], name string, first int, batch []byte) []decoded[T] {
	if first == 1 {
		batch = bytes.TrimPrefix(batch, bom)
	}
	number := first - 1
	for line := range bytes.Lines(batch) {
		number++
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		out = append(out, decoded[T]{})
		last := &out[len(out)-1]
		if err := json.Unmarshal(line, &last.value); err != nil {
			*last = decoded[T]{err: fmt.Errorf("%s:%d: %w", name, number, err)}
		}
	}
	return out
}
