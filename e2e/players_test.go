package e2e

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/rosebed/rosebed"
	"github.com/rosebed/rosebed/internal/testbed"
)

// span is the time for which a job waited for rosebed.
type span struct{ began, ended time.Time }

func timed(do func()) span {
	began := time.Now()
	do()
	return span{began, time.Now()}
}

func (s span) length() time.Duration { return s.ended.Sub(s.began) }

// A player plays a job with no tests through one of rosebed's interfaces. Without a pool, the cluster is made on demand.
type player func(b *testing.B, name, pool string) (acquire, release span)

// jobInterface is one way to call rosebed.
type jobInterface struct {
	name string
	play player
}

// interfacesOn are those that run on any machine.
func interfacesOn(m *testbed.Machine) []jobInterface {
	return []jobInterface{{"cli", throughCLI(m)}, {"go", throughGo(m)}, {"action", throughAction(m)}}
}

func throughCLI(m *testbed.Machine) player {
	return func(b *testing.B, name, pool string) (acquire, release span) {
		job := testbed.NewMachine(b, m.Env...)
		return timed(func() { job.OK("up", name, "--pool", pool) }), timed(func() { job.OK("down", name) })
	}
}

func throughAction(m *testbed.Machine) player {
	return func(b *testing.B, name, pool string) (acquire, release span) {
		job := newGithubJob(b, testbed.NewMachine(b, m.Env...), "name="+name, "pool="+pool)
		return timed(func() { job.main().Wait().Expect(0) }), timed(func() { job.post().Expect(0) })
	}
}

// throughGo runs in this process, which takes the machine's variables in place of its own.
func throughGo(m *testbed.Machine) player {
	return func(b *testing.B, name, pool string) (acquire, release span) {
		for _, pair := range os.Environ() {
			key, _, _ := strings.Cut(pair, "=")
			b.Setenv(key, "")
			waitMust(b, os.Unsetenv(key))
		}
		for _, pair := range m.Env {
			key, value, _ := strings.Cut(pair, "=")
			b.Setenv(key, value)
		}
		var lease *rosebed.Lease
		var err error
		acquire = timed(func() {
			lease, err = rosebed.Acquire(b.Context(), rosebed.Options{Name: name, Pool: pool, Log: io.Discard})
		})
		waitMust(b, err)
		return acquire, timed(func() { waitMust(b, lease.Release(b.Context())) })
	}
}

// throughTekton runs the tenant's pipeline under Tekton's controller, and times the steps of its first and last task.
func throughTekton(n *tenant, acquiring, releasing string) player {
	pipeline := n.pipeline
	return func(b *testing.B, name, pool string) (acquire, release span) {
		n.t, n.pipeline = b, regexp.MustCompile(`pools/[\w-]+`).ReplaceAllString(pipeline, pool)
		n.nameCluster(name)
		run := n.start("true").wantEnd("Succeeded")
		stepOf := func(task string) span {
			step := n.Step(n.namespace, run.name+"-"+task)
			return span{step.Began, step.Ended}
		}
		return stepOf(acquiring), stepOf(releasing)
	}
}
