package e2e

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rosebed/rosebed/internal/testbed"
)

// TestTheREADMEsCommands runs its shell blocks in order, in one folder, with the
// sandbox for an account. A pipeline's own programs and files are stand-ins.
func TestTheREADMEsCommands(t *testing.T) {
	t.Parallel()
	readme := slurp(t, filepath.Join(testbed.Root(), "README.md"))
	w := quickWorld(t)
	w.Write("rosebed.yaml", slurp(t, w.box.Getenv("ROSEBED_CONFIG")))
	w.Write("jobs.csv", "time,minutes\n2026-10-05T09:00:00Z,30\n2026-10-06T09:00:00Z,30\n2026-10-07T09:00:00Z,30\n")
	for _, block := range regexp.MustCompile("(?s)```yaml\n# (\\S+)\n(.*?)```").FindAllStringSubmatch(readme, -1) {
		if block[1] != "rosebed.yaml" {
			w.Write(block[1], block[2])
		}
	}

	script := `trap 'kill $(jobs -p); wait' EXIT` + "\n"
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(readme, -1) {
		for line := range strings.Lines(block[1]) {
			// This test is part of the first, Binary is the second, and the third has no real values.
			if !slices.ContainsFunc([]string{"go test ", "go install ", "export "}, func(p string) bool { return strings.HasPrefix(line, p) }) {
				script += strings.NewReplacer("go run ./cmd/rosebed run --sandbox", "rosebed run --sandbox --speed 1000", "make e2e", "rosebed wait").Replace(line)
			}
		}
	}
	testbed.Start(t, w.Command("bash", "-eu", "-c", script)).Wait().
		Expect(0, "0 resources left over", "Room for", "HEALTHY", "MEAN WAIT", "is released")
	w.wantEmpty()
}
