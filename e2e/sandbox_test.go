package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/rosebed/rosebed/internal/testbed"
)

// sandboxServe runs `sandbox serve` on m, and returns m as it is once a shell has
// sourced the env file.
func sandboxServe(t testing.TB, m *testbed.Machine, args ...string) (*testbed.Machine, *testbed.Process) {
	t.Helper()
	server := m.Start(append([]string{"sandbox", "serve", "--env-file", "sandbox.env"}, args...)...).Await("listening")
	t.Cleanup(func() { server.Signal(syscall.SIGTERM).Wait() })
	env := testbed.Start(t, m.Command("sh", "-c", ". ./sandbox.env && env")).Wait().Expect(0).Stdout
	sourced := m.With()
	sourced.Env = strings.Split(strings.TrimSpace(env), "\n")
	return sourced, server
}

// sandboxGetenv returns the value that m's programs see.
func sandboxGetenv(m *testbed.Machine, key string) (value string) {
	for _, pair := range m.Env {
		if v, ok := strings.CutPrefix(pair, key+"="); ok {
			value = v
		}
	}
	return value
}

func sandboxExpectEmpty(t testing.TB, m *testbed.Machine) {
	t.Helper()
	if left := m.OK("sandbox", "inventory", "-o", "json").Stdout; left != "[]\n" {
		t.Errorf("the sandbox still holds %s", left)
	}
}

func TestSandboxServeHidesRealCredentialsAndCleansUp(t *testing.T) {
	t.Parallel()
	m, server := sandboxServe(t, testbed.NewMachine(t,
		"OCM_TOKEN=users-own", "OCM_CLIENT_SECRET=users-own", "OCM_CONFIG=users-own", "AWS_PROFILE=users-own",
		"AWS_SESSION_TOKEN=users-own", "AWS_ENDPOINT_URL_IAM=users-own", "ROSEBED_KONFLUX_SECRET=users-own", "ROSEBED_SUBNETS=users-own",
	), "--listen", "127.0.0.1:0", "--speed", "100", "--scenario", "quick", "--fault", "POST /clusters=drop-after,count=1")
	if env := strings.Join(m.Env, "\n"); strings.Contains(env, "users-own") {
		t.Errorf("a setting of the user's survives:\n%s", env)
	}
	config, err := os.ReadFile(sandboxGetenv(m, "ROSEBED_CONFIG"))
	if err != nil || !strings.Contains(string(config), "poll: 50ms\nsettle: 100ms\n") {
		t.Errorf("the waits do not follow the speed: %s, %v", config, err)
	}
	m.Run("sandbox", "inventory").Expect(0, "emulation", "as it started")
	kubeconfig := upOn(m, "demo").Kubeconfig
	m.Run("sandbox", "inventory").Expect(0, "KIND", "subnet-tag", "oidc-provider")
	m.OK("down", "demo")
	sandboxExpectEmpty(t, m)
	if strings.HasPrefix(kubeconfig, m.Home) {
		t.Errorf("%s is among the user's real state", kubeconfig)
	}

	server.Signal(syscall.SIGTERM).Wait().Expect(0, "emulation")
	for _, path := range []string{sandboxGetenv(m, "ROSEBED_CONFIG"), m.Path("sandbox.env")} {
		if _, err := os.Stat(path); !os.IsNotExist(err) {
			t.Errorf("%s outlives the sandbox: %v", path, err)
		}
	}
}

func TestSandboxRefusesBadUsage(t *testing.T) {
	t.Parallel()
	m := testbed.NewMachine(t)
	serve := func(args ...string) testbed.Result {
		return m.Run(append([]string{"sandbox", "serve", "--listen", "127.0.0.1:0", "--env-file", "env"}, args...)...)
	}
	serve("--fault", "ocm=explode", "--scenario", "nope").Expect(2, "explode", "drop-after", "nope", "install-error")
	serve("--speed", "0").Expect(2, "speed")
	serve("--env-file", "no/such/folder").Expect(2, "no/such/folder")
	m.Write("precious", "export SECRET=1\n")
	serve("--env-file", "precious").Expect(2, "precious", "not a sandbox's")
	m.Run("sandbox", "inventory").Expect(2, "no sandbox")
	m.Run("sandbox", "nope").Expect(2, "nope")
}
