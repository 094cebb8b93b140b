package guest_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/rosebed/rosebed/internal/sandbox/guest"
	"github.com/rosebed/rosebed/internal/sandbox/scenario"
)

const (
	password  = "A-sandbox-password-1"
	authorize = "/oauth/authorize?client_id=openshift-challenging-client&response_type="
)

// client talks plain HTTP to one guest.
type client struct {
	*guest.Guest
	t             testing.TB
	http          *http.Client
	authorization string
}

func newHost(t testing.TB) *guest.Host {
	t.Helper()
	host, err := guest.NewHost(guest.Options{Logf: t.Errorf})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(host.Close)
	return host
}

// load takes a built-in name, or a file's keys on top of the quick scenario.
func load(t testing.TB, source string) *scenario.Scenario {
	t.Helper()
	if strings.Contains(source, ":") {
		path := filepath.Join(t.TempDir(), "scenario.yaml")
		if err := os.WriteFile(path, []byte("format: 1\nbase: quick\n"+source), 0o600); err != nil {
			t.Fatal(err)
		}
		source = path
	}
	s, err := scenario.Load(source)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// start returns an anonymous client of a cluster that was created age ago, and
// has the users root, an admin, and visitor.
func start(t testing.TB, host *guest.Host, s *scenario.Scenario, age time.Duration) client {
	t.Helper()
	g, err := host.Start(scenario.Run{Scenario: s, Start: time.Now().Add(-age),
		Cluster: scenario.Cluster{Name: "demo", Version: "4.19.9", Region: "us-east-1", Replicas: 3}})
	if err != nil {
		t.Fatal(err)
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	g.SetUsers(map[string]string{"root": string(hash), "visitor": string(hash)}, []string{"root"})
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(host.CA())
	return client{Guest: g, t: t, http: &http.Client{
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (c client) bearer(token string) client {
	c.authorization = "Bearer " + token
	return c
}

func (c client) basic(user, password string) client {
	c.authorization = "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
	return c
}

// as logs in by the implicit flow.
func (c client) as(user string) client {
	c.t.Helper()
	_, fragment, _ := strings.Cut(c.basic(user, password).expect(302, "GET "+authorize+"token"), "#")
	reply, _ := url.ParseQuery(fragment)
	return c.bearer(reply.Get("access_token"))
}

// send makes the request "METHOD PATH [BODY]".
func (c client) send(request string) (*http.Response, error) {
	parts := append(strings.SplitN(request, " ", 3), "")
	r, err := http.NewRequest(parts[0], c.URL()+parts[1], strings.NewReader(parts[2]))
	if err != nil {
		return nil, err
	}
	r.Header = http.Header{"Authorization": {c.authorization}, "X-Csrf-Token": {"1"}, "Content-Type": {"application/json"}}
	if parts[1] == "/oauth/token" {
		r.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	return c.http.Do(r)
}

// expect checks a reply's status and texts, and returns its body or location.
func (c client) expect(code int, request string, texts ...string) string {
	c.t.Helper()
	response, err := c.send(request)
	if err != nil {
		c.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != code {
		c.t.Fatalf("%s: %s, want %d: %s %v", request, response.Status, code, body, err)
	}
	for _, text := range texts {
		if !strings.Contains(string(body), text) {
			c.t.Fatalf("%s: no %s in %s", request, text, body)
		}
	}
	return string(body) + response.Header.Get("Location")
}
