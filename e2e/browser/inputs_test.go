package browser

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rosebed/rosebed/internal/explain"
	"github.com/rosebed/rosebed/internal/explain/expect"
	"github.com/rosebed/rosebed/internal/explain/report"
)

const fixtures = "../../internal/explain/testdata/"

func fixture(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(fixtures + name)
	expect.NoError(t, err)
	return string(data)
}

func explained(t testing.TB, in explain.Input) *report.Report {
	t.Helper()
	r, err := explain.Explain(t.Context(), in)
	expect.NoError(t, err)
	return r
}

func ofPaths(t testing.TB, paths ...string) *report.Report {
	t.Helper()
	return explained(t, explain.Input{Paths: paths})
}

func ofText(t testing.TB, contents ...string) *report.Report {
	t.Helper()
	var in explain.Input
	for _, content := range contents {
		in.Files = append(in.Files, explain.File{Name: "input", Data: []byte(content)})
	}
	return explained(t, in)
}

// healthyRuns is a log of n installs, of the clusters ci-0 and up.
func healthyRuns(t testing.TB, n int) string {
	log := fixture(t, "task.log")
	var all strings.Builder
	for i := range n {
		all.WriteString(strings.NewReplacer("ci-lark", fmt.Sprint("ci-", i), "2lark00000", fmt.Sprintf("2%09d", i)).Replace(log))
	}
	return all.String()
}

// manyEvents spreads n events over three hours and 70 namespaces. No two have the same message.
func manyEvents(n int) string {
	var all strings.Builder
	for i := range n {
		at := time.Date(2026, 3, 2, 9, 0, i*7919%10800, 0, time.UTC).Format(time.RFC3339)
		fmt.Fprintf(&all, `{"kind":"Event","metadata":{"name":"e%[1]d","namespace":"team-%[2]d"},"type":"Normal","reason":"Mounted",`+
			`"involvedObject":{"kind":"Pod","name":"web-%[3]d"},"message":"mounted the secret tls-%[1]d","lastTimestamp":%[4]q}`+"\n",
			i, i/8%70, i/8, at)
	}
	return all.String()
}
