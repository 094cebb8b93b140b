package explain_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rosebed/rosebed/internal/testbed"
)

// cost is the best of a few runs of a program.
type cost struct {
	clock, cpu time.Duration
	mib        float64
}

func measure(runs int, start func() *testbed.Process) (best cost, last testbed.Result) {
	for i := range runs {
		began := time.Now()
		p := start()
		mib := p.PeakMiB()
		clock := time.Since(began)
		last = p.Wait().Expect(0)
		if state := last.Cmd.ProcessState; i == 0 || clock < best.clock {
			best = cost{clock, state.UserTime() + state.SystemTime(), mib}
		}
	}
	return best, last
}

func (c cost) report(b *testing.B, prefix string) {
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(c.clock.Seconds(), prefix+"s")
	b.ReportMetric(c.cpu.Seconds(), prefix+"cpu-s")
	b.ReportMetric(c.mib, prefix+"MiB")
}

// benchExplain times the real binary, and checks that its answer holds want.
func benchExplain(b *testing.B, runs int, want string, args ...string) cost {
	m := testbed.NewMachine(b)
	c, result := measure(runs, func() *testbed.Process { return m.Start(append([]string{"explain"}, args...)...) })
	result.Expect(0, want)
	c.report(b, "")
	return c
}

// besideOmc also times `omc events -A`, if ROSEBED_OMC names that program.
func besideOmc(b *testing.B, runs int, dump string, events int, want string) {
	ours := benchExplain(b, runs, want, dump)
	omc := os.Getenv("ROSEBED_OMC")
	if omc == "" {
		return
	}
	m := testbed.NewMachine(b)
	testbed.Start(b, m.Command(omc, "use", dump)).Wait().Expect(0)
	theirs, result := measure(runs, func() *testbed.Process { return testbed.Start(b, m.Command(omc, "events", "-A")) })
	if rows := strings.Count(result.Stdout, "\n"); rows < events {
		b.Fatalf("omc listed %d of %d events", rows, events)
	}
	theirs.report(b, "omc-")
	b.ReportMetric(theirs.clock.Seconds()/ours.clock.Seconds(), "times-faster")
}

func BenchmarkExplainEvents(b *testing.B) {
	const events = 100_000
	for _, c := range []struct {
		name, managed string
		files         int
	}{{"1-file", managedFields, 1}, {"70-files", managedFields, 70}, {"70-files-without-managedFields", "", 70}} {
		b.Run(c.name, func(b *testing.B) {
			besideOmc(b, 1, mustGather(b, events, c.files, c.managed), events, "100,000 events")
		})
	}
}

func BenchmarkExplainMillionEvents(b *testing.B) {
	benchExplain(b, 1, "1,000,000 events", mustGather(b, 1_000_000, 1, managedFields))
}

// A warning is judged unpacked, so this input takes the most memory for its number of events.
func BenchmarkExplainTableOfWarnings(b *testing.B) {
	benchExplain(b, 1, "1,000,000 events", create(b, filepath.Join(b.TempDir(), "events.txt"), func(w io.Writer) {
		writeCrashes(w, 200_000)
	}))
}

func BenchmarkExplainPage(b *testing.B) {
	benchExplain(b, 1, "100,000 events", mustGather(b, 100_000, 70, managedFields), "--html", "report.html")
}

func BenchmarkExplainMustGather(b *testing.B) {
	besideOmc(b, 5, testbed.Shared(b, "samples", "public", "must-gather-aws-healthy"), 5373, "5,373 events")
}

func BenchmarkExplainLog(b *testing.B) {
	b.Run("recorded", func(b *testing.B) {
		benchExplain(b, 10, "HEALTHY", testbed.Shared(b, "samples", "recorded", "provision-4.20.txt"))
	})
	log := fixture(b, "task.log")
	const size = 100 << 20
	tests := func(w io.Writer) {
		const line = "2026-03-02T10:00:00.%07dZ I0302 10:00:00.123456 %d suite.go:88] " +
			"Waiting for pod tests/build-%d to be Ready: phase=Running\n"
		fmt.Fprint(w, log)
		for i, written := 0, 0; written < size; i++ {
			n, _ := fmt.Fprintf(w, line, i, i%997, i)
			written += n
		}
	}
	filled := func(log string) func(io.Writer) {
		return func(w io.Writer) { fmt.Fprint(w, installs(log, size/len(log))) }
	}
	for _, c := range []struct {
		name  string
		write func(io.Writer)
	}{{"100MB-of-tests", tests}, {"100MB-of-installs", filled(log)}, {"100MB-on-one-line", filled(collapse(log) + " ")}} {
		b.Run(c.name, func(b *testing.B) {
			benchExplain(b, 1, "HEALTHY", create(b, filepath.Join(b.TempDir(), "job.log"), c.write))
		})
	}
}
