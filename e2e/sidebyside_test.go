package e2e

import (
	"flag"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rosebed/rosebed/internal/sandbox"
	"github.com/rosebed/rosebed/internal/sandbox/sandboxtest"
	"github.com/rosebed/rosebed/internal/testbed"
)

var sideBySideSpeed = flag.Float64("side-by-side-speed", 1, "speed of BenchmarkSideBySide's sandboxes; its figures hold only at 1")

// BenchmarkSideBySide runs rosebed and, if it is there, the incumbent's provision script on each recorded timeline,
// all at once and each in a sandbox of its own. It takes as long as an install and its uninstall, about 36 minutes.
func BenchmarkSideBySide(b *testing.B) {
	race := &sideBySide{b: b, gnuTime: testbed.Program(b, "time"), settle: time.Duration(float64(10*time.Second) / *sideBySideSpeed)}
	hasIncumbent := os.Getenv("ROSEBED_ROSA") != "" && os.Getenv("ROSEBED_INCUMBENT") != ""
	if hasIncumbent {
		race.listen()
	} else {
		fmt.Println("The incumbent is left out, as it needs ROSEBED_ROSA and ROSEBED_INCUMBENT.")
	}
	var entrants []func()
	for _, version := range []string{"4.17", "4.19", "4.20"} {
		entrants = append(entrants, race.up(version), race.waiters(version, version == "4.20"))
		if hasIncumbent {
			entrants = append(entrants, race.incumbent(version))
		}
	}
	for _, version := range []string{"4.19", "4.20"} {
		entrants = append(entrants, race.runWithReaper(version), race.runAlone(version))
	}
	var wg sync.WaitGroup
	for _, run := range entrants {
		wg.Go(run)
	}
	wg.Wait()
	b.ReportMetric(0, "ns/op")
}

type sideBySide struct {
	b       *testing.B
	gnuTime string
	settle  time.Duration
	// byToken leads from the port that rosa insists on to each sandbox.
	byToken sync.Map
	mu      sync.Mutex
}

const sideBySideOCM = "localhost:9000"

func (r *sideBySide) listen() {
	listener, err := net.Listen("tcp", sideBySideOCM)
	if err != nil {
		r.b.Fatal(err)
	}
	route := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if handler, ok := r.byToken.Load(req.Header.Get("Authorization")); ok {
			handler.(http.Handler).ServeHTTP(w, req)
		} else {
			http.NotFound(w, req)
		}
	})
	front := &httptest.Server{Listener: listener, Config: &http.Server{Handler: route}}
	front.Start()
	r.b.Cleanup(front.Close)
}

func (r *sideBySide) sandbox(version string) (*sandbox.Server, *testbed.Machine) {
	var handler http.Handler
	s := sandboxtest.Start(r.b, sandbox.Options{Scenario: version, Speed: *sideBySideSpeed, Wrap: func(h http.Handler) http.Handler {
		handler = h
		return h
	}})
	r.byToken.Store("Bearer "+s.Getenv("SANDBOX_ACCESS_TOKEN"), handler)
	return s, testbed.NewMachine(r.b, s.Env()...)
}

// incumbent runs task 0.2, which made the recordings. Its roles exist beforehand.
func (r *sideBySide) incumbent(version string) func() {
	s, m := r.sandbox(version)
	in := newIncumbent(r.b, m, *sideBySideSpeed)
	in.rosa("login --url http://" + sideBySideOCM + " --token " + s.Getenv("SANDBOX_ACCESS_TOKEN"))
	script := in.provision("0.2", "kx-0123456789", version, in.identity("shared"))
	return func() { r.measure(version+"/incumbent", s, script) }
}

// likeIncumbent is a command of rosebed's that asks for the cluster which the incumbent makes.
func (r *sideBySide) likeIncumbent(m *testbed.Machine, command, version string) *exec.Cmd {
	return m.Command(testbed.Binary(r.b), command, "bench", "--version", version, "--machine-type", "m5.2xlarge", "--replicas", "3")
}

func (r *sideBySide) up(version string) func() {
	s, m := r.sandbox(version)
	return func() { r.measure(version+"/up", s, r.likeIncumbent(m, "up", version)) }
}

// runWithReaper is a whole job without tests, which leaves its uninstall to a scheduled reaper.
func (r *sideBySide) runWithReaper(version string) func() {
	s, m := r.sandbox(version)
	scheduleReaper(r.b, s, m)
	return func() { r.measure(version+"/run-with-reaper", s, r.likeIncumbent(m, "run", version)) }
}

// runAlone is the same job, which has to wait for its uninstall.
func (r *sideBySide) runAlone(version string) func() {
	s, m := r.sandbox(version)
	return func() { r.measure(version+"/run-alone", s, r.likeIncumbent(m, "run", version)) }
}

// waiters times `up --ready api` and then, where the timeline ends with no
// operator progressing, `wait` beside oc's own wait.
func (r *sideBySide) waiters(version string, stable bool) func() {
	s, m := r.sandbox(version)
	m = m.With("KUBECONFIG=" + m.Path("kubeconfig"))
	rosebed := testbed.Binary(r.b)
	up := m.Command(rosebed, "up", "bench", "--version", version, "--ready", "api", "--kubeconfig", "kubeconfig")
	wait := m.Command(rosebed, "wait", "--ready", "stable", "--settle", r.settle.String(), "--kubeconfig", "kubeconfig")
	oc := m.Command(testbed.Program(r.b, "oc"), "adm", "wait-for-stable-cluster", "--minimum-stable-period", r.settle.String())
	return func() {
		r.measure(version+"/up-api", s, up)
		if stable {
			var wg sync.WaitGroup
			wg.Go(func() { r.measure(version+"/wait", s, wait) })
			wg.Go(func() { r.measure(version+"/oc-wait", s, oc) })
			wg.Wait()
		}
	}
}

// measure runs cmd to its end. Memory is the peak of its largest process, and
// comes from GNU time because a child of this process would inherit our own peak.
func (r *sideBySide) measure(name string, s *sandbox.Server, cmd *exec.Cmd) {
	report := cmd.Dir + "/" + strings.ReplaceAll(name, "/", "-")
	timed := exec.CommandContext(r.b.Context(), r.gnuTime, append([]string{"-o", report, "-f", "%M %U %S"}, cmd.Args...)...)
	timed.Dir, timed.Env = cmd.Dir, cmd.Env
	ocmBefore, awsBefore, began := s.Count("ocm"), s.Count("aws"), time.Now()
	output, err := timed.CombinedOutput()
	ended := time.Now()
	if err != nil {
		r.b.Errorf("%s: %v\n%s", name, err, output)
		return
	}
	var kib, user, system float64
	usage, _ := os.ReadFile(report)
	if _, err := fmt.Sscan(string(usage), &kib, &user, &system); err != nil {
		r.b.Errorf("%s: time wrote %q: %v", name, usage, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	line := name
	for _, figure := range []struct {
		value float64
		unit  string
	}{
		{ended.Sub(began).Seconds(), "s"},
		{ended.Sub(s.OCM.Clusters()[0].Healthy).Seconds(), "s-after-healthy"},
		{float64(s.Count("ocm") - ocmBefore), "ocm-calls"},
		{float64(s.Count("aws") - awsBefore), "aws-calls"},
		{kib / 1024, "MiB"},
		{user + system, "cpu-s"},
	} {
		r.b.ReportMetric(figure.value, name+"-"+figure.unit)
		line += fmt.Sprintf("\t%.1f %s", figure.value, figure.unit)
	}
	fmt.Println(line) // The benchmark's own log keeps only ten lines, and shows them last.
}
