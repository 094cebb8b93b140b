package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/rosebed/rosebed/internal/rosa/sweep"
	"github.com/rosebed/rosebed/internal/sandbox"
	"github.com/rosebed/rosebed/internal/sandbox/awssim"
	"github.com/rosebed/rosebed/internal/sandbox/ocmsim"
	"github.com/rosebed/rosebed/internal/spec"
	"github.com/rosebed/rosebed/internal/testbed"
)

// benchmarkReap times the binary at life's speed, so that it paces itself to AWS's real rate limits, with 50 ms for each call.
func benchmarkReap(b *testing.B, fill func(*reapAccount), check func(due int) bool, args ...string) {
	var calls int
	var cpu time.Duration
	for b.Loop() {
		b.StopTimer()
		a := newReapAccount(b, sandbox.Options{Latency: 50 * time.Millisecond, PageSize: 100})
		fill(a)
		a.Machine = a.With("ROSEBED_TIME_SCALE=1", "ROSEBED_POLL=5s")
		b.StartTimer()
		r := a.OK(args...)
		if check != nil && !check(len(reapListed(r, sweep.Due))) {
			b.Fatalf("%d things are due", len(reapListed(r, sweep.Due)))
		}
		calls, cpu = len(a.Calls()), r.Cmd.ProcessState.UserTime()+r.Cmd.ProcessState.SystemTime()
	}
	b.ReportMetric(float64(calls), "calls")
	b.ReportMetric(cpu.Seconds(), "cpu-s")
}

// reapCrowd is 1,000 operator roles of 125 clusters, of which the first few are
// gone, and 200 load balancers, each with a target group.
func reapCrowd(gone int) func(*reapAccount) {
	return func(a *reapAccount) {
		var tags []awssim.Tags
		for i := range 125 {
			name := fmt.Sprint("job", i)
			id, _ := a.plant(reapLife{name: name, gone: i < gone, bare: true})
			tags = append(tags, a.scope.Tags(name))
			tags[i]["kubernetes.io/cluster/"+id] = "owned"
		}
		for i := range 200 {
			group := a.AWS.Plant(awssim.Resource{Kind: awssim.KindTargetGroup, Tags: tags[i%125], Age: time.Hour})
			a.AWS.Plant(awssim.Resource{Kind: awssim.KindLoadBalancer, Tags: tags[i%125], Age: time.Hour, Uses: []string{group}})
		}
	}
}

func BenchmarkReapPlan(b *testing.B) {
	for _, gone := range []int{25, 125} {
		b.Run(fmt.Sprintf("1000-roles-200-balancers-%d-leaked-roles", 8*gone), func(b *testing.B) {
			want := 10*gone + 2*(gone+min(gone, 75))
			benchmarkReap(b, reapCrowd(gone), func(due int) bool { return due == want }, "reap", "--limit", "1000", "-o", "json")
		})
	}
	for _, clusters := range []int{100, 1000} {
		b.Run(fmt.Sprintf("%d-clusters", clusters), func(b *testing.B) {
			benchmarkReap(b, func(a *reapAccount) {
				for i := range clusters {
					marks := spec.Marks{Name: fmt.Sprint("job", i), Expires: time.Now().Add(time.Duration(i%2*2-1) * time.Hour)}
					a.OCM.Plant(ocmsim.Planted{Name: marks.Name, Properties: a.scope.Properties(marks), Age: 2 * time.Hour})
				}
			}, func(due int) bool { return due == clusters/2 }, "reap", "--limit", "1000", "-o", "json")
		})
	}
}

// BenchmarkReapOneName is the sweep that ends `down`, in the same crowded account.
func BenchmarkReapOneName(b *testing.B) {
	benchmarkReap(b, reapCrowd(25), nil, "down", "job7")
}

// BenchmarkManyJobsReap counts the searches of AWS that jobs make for their background reaping, when they start together.
func BenchmarkManyJobsReap(b *testing.B) {
	for _, count := range []int{1, 30} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			w := newWorld(b, sandbox.Options{Scenario: "4.19", Speed: 10})
			var jobs []*testbed.Process
			for i := range count {
				jobs = append(jobs, w.elsewhere().Start("run", fmt.Sprint("job", i), "--no-wait", "--", "true"))
			}
			for _, job := range jobs {
				job.Wait().Expect(0)
			}
			b.ReportMetric(float64(w.box.Count("ec2:DescribeVolumes")), "searches")
			b.ReportMetric(0, "ns/op")
		})
	}
}
