// Command proxygate tests a deploy or an upgrade behind a recording fake proxy.
package main

import (
	"os"

	"github.com/proxygate/proxygate/harness/cli"
)

func main() {
	os.Exit(cli.Run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
