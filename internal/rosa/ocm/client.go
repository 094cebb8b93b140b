// Package ocm is a thin client for OpenShift Cluster Manager and its SSO. No
// other package knows OCM's wire format.
package ocm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/rosebed/rosebed/internal/buildinfo"
	"github.com/rosebed/rosebed/internal/cluster"
	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/retry"
)

const (
	clustersAPI = "/api/clusters_mgmt/v1"
	accountsAPI = "/api/accounts_mgmt/v1"

	maxReply = 64 << 20
	// maxRenewals is how many fresh tokens OCM may refuse before the login is
	// taken for dead.
	maxRenewals = 4
	// quietFailures is how often one call may fail before the user is told.
	quietFailures = 3
	// idlePing is how long a connection may be silent. Without pings, a dead one would swallow every retry.
	idlePing = 15 * time.Second
)

// Config is what a Client needs.
type Config struct {
	Credentials Credentials
	Retry       retry.Policy
	// WrapTransport, if set, sees every request, those to SSO too.
	WrapTransport func(http.RoundTripper) http.RoundTripper
	// Warn, if set, hears of calls that keep failing and of deprecations.
	Warn func(message string)
}

// Client is safe for concurrent use. Every request has a deadline, and is
// retried when that is both safe and useful. Refusals that a retry cannot cure
// have a fail.Kind.
type Client struct {
	config Config
	http   *http.Client
	tokens *tokens
	warned sync.Map
	clock  cluster.Clock
}

// New makes a client, and calls nothing yet.
func New(config Config) *Client {
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.MaxIdleConnsPerHost = 16
	base.HTTP2 = &http.HTTP2Config{SendPingTimeout: idlePing}
	var transport http.RoundTripper = base
	if config.WrapTransport != nil {
		transport = config.WrapTransport(transport)
	}
	client := &http.Client{
		Transport: transport, Timeout: config.Retry.Request,
		// A redirect leads to a maintenance or login page, and would turn a POST into a GET.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &Client{config: config, http: client, tokens: newTokens(config.Credentials, client)}
}

// Now is the time by OCM's clock, once it has answered.
func (c *Client) Now() time.Time { return c.clock.Now() }

// Environment names the OCM that the client talks to.
func (c *Client) Environment() string { return c.config.Credentials.Environment() }

// Credentials are those that the client was made with.
func (c *Client) Credentials() Credentials { return c.config.Credentials }

// Retry is the policy that the client follows.
func (c *Client) Retry() retry.Policy { return c.config.Retry }

// LoginEnds is when the login stops working: the end of a bare access token, or of the refresh token of a login through the
// browser. It is zero for a service account and an offline token, which go on, and for credentials that hide their end.
func (c *Client) LoginEnds() time.Time { return c.tokens.loginEnds() }

// call is one request. A non-nil in is sent as JSON, and out receives the reply.
type call struct {
	method, path string
	query        url.Values
	in, out      any
	// once marks a request that must not be repeated after a failure that may have hidden its success.
	once bool
}

func (c *Client) get(ctx context.Context, path string, query url.Values, out any) error {
	return c.do(ctx, call{method: http.MethodGet, path: path, query: query, out: out})
}

func (c *Client) do(ctx context.Context, req call) error {
	return c.retry(ctx, func() error { return c.authorized(ctx, req) })
}

// retry applies the policy, and speaks up once when a failure persists.
func (c *Client) retry(ctx context.Context, f func() error) error {
	var last error
	attempt := 0
	return c.config.Retry.Do(ctx, func() error {
		attempt++
		if attempt == quietFailures+1 {
			c.warn(fmt.Sprintf("%v; still trying", last))
		}
		last = f()
		return last
	})
}

func (c *Client) warn(message string) {
	if c.config.Warn != nil {
		c.config.Warn(message)
	}
}

// authorized sends req, renewing the token when OCM answers 401.
func (c *Client) authorized(ctx context.Context, req call) error {
	rejected := ""
	for renewals := 0; ; renewals++ {
		token, err := c.tokens.get(ctx, rejected)
		if err != nil {
			return err
		}
		err = c.send(ctx, req, token)
		unauthorized := isError(err, func(e *Error) bool { return e.Status == http.StatusUnauthorized })
		if !unauthorized || errors.Is(err, fail.NoRoom) {
			return err
		}
		if renewals == maxRenewals {
			creds := c.config.Credentials
			return fail.Denied.Errorf("%w", err).WithRemedy("Check that the credentials in %s are for %s.", creds.Source, creds.URL)
		}
		rejected = token
	}
}

func (c *Client) send(ctx context.Context, req call, token string) error {
	var body []byte
	if req.in != nil {
		var err error
		if body, err = json.Marshal(req.in); err != nil {
			return err
		}
	}
	target := c.config.Credentials.URL + req.path
	if len(req.query) > 0 {
		target += "?" + req.query.Encode()
	}
	r, err := http.NewRequestWithContext(ctx, req.method, target, bytes.NewReader(body))
	if err != nil {
		return err
	}
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("Accept", "application/json")
	r.Header.Set("User-Agent", buildinfo.UserAgent())
	if body != nil {
		r.Header.Set("Content-Type", "application/json")
	}

	name := req.method + " " + strings.TrimPrefix(req.path, clustersAPI)
	sent := time.Now()
	resp, err := c.http.Do(r)
	if err != nil {
		// Unwrapping drops the URL, whose search would bury the cause.
		return networkError(fmt.Errorf("%s: reach OCM: %w", name, errors.Unwrap(err)), !req.once)
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(resp.Body, maxReply))
	if err != nil {
		return inconclusive(fmt.Errorf("%s: read OCM's reply: %w", name, err), !req.once, 0)
	}
	// A failure may come from something in between, whose clock is not OCM's.
	if resp.StatusCode/100 == 2 {
		c.clock.Observe(sent, resp.Header)
	}
	if notice := resp.Header.Get("X-OCM-Deprecation-Message"); notice != "" {
		if _, seen := c.warned.LoadOrStore(notice, true); !seen {
			c.warn("OCM deprecation: " + notice)
		}
	}
	return interpret(name, req, resp, reply)
}

// interpret decodes a success, or decides whether a failure is worth a retry.
func interpret(name string, req call, resp *http.Response, reply []byte) error {
	status := resp.StatusCode
	// A request that was turned away has had no effect, so any may be sent again.
	turnedAway := status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable
	if status/100 == 2 {
		// Even a reply that nobody reads must be OCM's, and not the page of something in between.
		if req.out == nil && (len(reply) == 0 || json.Valid(reply)) {
			return nil
		}
		if err := json.Unmarshal(reply, req.out); err != nil {
			return inconclusive(fmt.Errorf("%s: OCM's reply is not the JSON expected: %w", name, err), !req.once, 0)
		}
		return nil
	}

	e := &Error{Status: status}
	if inOCMsForm := json.Unmarshal(reply, e) == nil && (e.Code != "" || e.Reason != ""); !inOCMsForm {
		if status != http.StatusUnauthorized {
			err := fmt.Errorf("%s: something other than OCM answered %s", name, resp.Status)
			return inconclusive(err, !req.once || turnedAway, retry.After(resp.Header))
		}
		e.Reason = http.StatusText(status)
	}
	err := fmt.Errorf("%s: %w", name, e)
	switch {
	case turnedAway || status >= 500 || status == http.StatusRequestTimeout:
		return inconclusive(err, !req.once || turnedAway, retry.After(resp.Header))
	case status == http.StatusNotFound:
		return err
	}
	return e.classify(name, req)
}
