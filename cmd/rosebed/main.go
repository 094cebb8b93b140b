// Command rosebed gives a CI job a healthy ROSA HCP cluster, says why one was
// slow or broken, and leaves nothing billing.
package main

import (
	"os"

	"github.com/rosebed/rosebed/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
