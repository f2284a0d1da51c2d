package wire

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
)

// Run runs a command on a node and returns its exit status. Cancelling ctx kills it.
func (l *Link) Run(ctx context.Context, node string, command Command, output io.Writer) (int, error) {
	body, err := json.Marshal(command)
	if err != nil {
		return 0, err
	}
	response, err := l.Stream(ctx, node, Exec, bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if _, err := io.Copy(output, response.Body); err != nil {
		if ctx.Err() != nil {
			return 0, context.Cause(ctx)
		}
		return 0, fmt.Errorf("the output from %s broke off: %w", node, err)
	}
	return strconv.Atoi(response.Trailer.Get(ExitTrailer))
}
