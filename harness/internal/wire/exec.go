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
	_, err = io.Copy(output, response.Body)
	// The node may still report the kill as an exit status, which is not the command's own.
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	if err != nil {
		return 0, fmt.Errorf("the output from %s broke off: %w", node, err)
	}
	return strconv.Atoi(response.Trailer.Get(ExitTrailer))
}
