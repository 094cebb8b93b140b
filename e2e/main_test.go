// Package e2e tests and times rosebed through its binary, as users run it.
package e2e

import (
	"flag"
	"os"
	"testing"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for emulated installs, so more of them than there
	// are cores can run at once. The command line can still say otherwise.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}
