package kube

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/rosebed/rosebed/internal/fail"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestKubeconfigIsPrivateAndKnownAgain(t *testing.T) {
	target := Target{Server: "https://api.example:443", Token: "true", CA: []byte("pem")}
	data, err := Kubeconfig("demo", target)
	must(t, err)
	dir := t.TempDir()
	path, link := filepath.Join(dir, "config"), filepath.Join(dir, "link")
	must(t, os.WriteFile(path, []byte("kind: Config\n"), 0o644))
	must(t, os.Symlink(path, link))
	if IsOurKubeconfig(path) || IsOurKubeconfig(filepath.Join(dir, "none")) {
		t.Error("a user's file passed for ours")
	}

	must(t, WriteKubeconfig(link, data))
	info, err := os.Stat(path)
	must(t, err)
	if info.Mode() != 0o600 || !IsOurKubeconfig(path) {
		t.Errorf("mode %v, ours %t", info.Mode(), IsOurKubeconfig(path))
	}
	got, err := ParseKubeconfig(data)
	if err != nil || got.Server != target.Server || got.Token != target.Token || string(got.CA) != "pem" {
		t.Errorf("read back %+v, %v", got, err)
	}

	config, err := clientcmd.LoadFromFile(path)
	must(t, err)
	config.Clusters["production"] = &api.Cluster{Server: "https://production.example"}
	must(t, clientcmd.WriteToFile(*config, path))
	if IsOurKubeconfig(path) {
		t.Error("a file to which the user added a cluster passed for ours")
	}
	if err := WriteKubeconfig(dir, data); !fail.IsPermanent(err) {
		t.Errorf("writing over a folder: %v", err)
	}
}

func TestLoadKubeconfig(t *testing.T) {
	dir := t.TempDir()
	save := func(name string) string {
		data, err := Kubeconfig(name, Target{Server: "https://" + name + ".example", Token: "t"})
		must(t, err)
		must(t, WriteKubeconfig(filepath.Join(dir, name), data))
		return filepath.Join(dir, name)
	}
	t.Setenv("KUBECONFIG", save("a")+string(os.PathListSeparator)+save("b"))
	for _, test := range []struct{ path, context, want string }{
		{"", "", "https://a.example"},
		{"", "b", "https://b.example"},
		{save("c"), "", "https://c.example"},
		{"", "z", `"z"`},
		{filepath.Join(dir, "none"), "", "no such file"},
	} {
		got, err := LoadKubeconfig(test.path, test.context)
		if got.Server != test.want && (!fail.IsPermanent(err) || !strings.Contains(err.Error(), test.want)) {
			t.Errorf("%+v: got %q, %v", test, got.Server, err)
		}
	}
}
