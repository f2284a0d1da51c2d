package cli_test

import (
	"fmt"
	"io"
	"os"

	"github.com/proxygate/proxygate/harness/cli"
)

func ExampleRun() {
	for _, value := range []string{"cp1,w1", "['cp1', 'w1']"} {
		fmt.Println(cli.Run([]string{"noproxy", "lint", value}, os.Stdin, io.Discard, os.Stderr))
	}
	// Output:
	// 0
	// 1
}
