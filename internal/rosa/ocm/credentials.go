package ocm

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/golang-jwt/jwt/v5"

	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/text"
)

const (
	defaultTokenURL = "https://sso.redhat.com/auth/realms/redhat-external/protocol/openid-connect/token"
	defaultClientID = "cloud-services"
)

// environments maps the aliases that the rosa CLI accepts to their URLs.
var environments = map[string]string{
	"production":  "https://api.openshift.com",
	"staging":     "https://api.stage.openshift.com",
	"integration": "https://api.integration.openshift.com",
}

// Credentials say where OCM is and how to log in. The JSON form is ocm.json.
type Credentials struct {
	URL          string   `json:"url"`
	TokenURL     string   `json:"token_url"`
	AccessToken  string   `json:"access_token"`
	RefreshToken string   `json:"refresh_token"`
	ClientID     string   `json:"client_id"`
	ClientSecret string   `json:"client_secret"`
	Scopes       []string `json:"scopes"`
	// Source names where they came from, for errors.
	Source string `json:"-"`
}

// Renewable reports whether the credentials can get a new access token.
func (c Credentials) Renewable() bool { return c.ClientSecret != "" || c.RefreshToken != "" }

// HidesItsEnd reports whether the login depends on a refresh token that does not say how long it lasts, as an encrypted one.
func (c Credentials) HidesItsEnd() bool {
	_, readable := readClaims(c.RefreshToken)
	return c.ClientSecret == "" && c.RefreshToken != "" && !readable
}

// LoadCredentials uses the first of: token (which came from source), ROSA_TOKEN,
// OCM_TOKEN, a service account's variables, and the file of `rosa login`.
func LoadCredentials(token, source string) (Credentials, error) {
	env := func(key string) string { return strings.TrimSpace(os.Getenv(key)) }
	for _, key := range []string{"ROSA_TOKEN", "OCM_TOKEN"} {
		if token == "" {
			token, source = env(key), key
		}
	}

	var c Credentials
	var err error
	switch id, secret := env("OCM_CLIENT_ID"), env("OCM_CLIENT_SECRET"); {
	case token != "":
		c, err = fromToken(token, source)
	case id != "" && secret != "":
		c = Credentials{ClientID: id, ClientSecret: secret, Source: "OCM_CLIENT_ID and OCM_CLIENT_SECRET"}
	case id != "" || secret != "":
		err = errors.New("a service account needs both OCM_CLIENT_ID and OCM_CLIENT_SECRET")
	default:
		c, err = fromFile(configPath())
	}
	if err != nil {
		return c, fail.Denied.Wrap(err)
	}

	c.URL = cmp.Or(env("OCM_URL"), c.URL, "production")
	c.URL = strings.TrimRight(cmp.Or(environments[c.URL], c.URL), "/")
	c.TokenURL = cmp.Or(env("OCM_TOKEN_URL"), c.TokenURL, defaultTokenURL)
	c.ClientID = cmp.Or(c.ClientID, defaultClientID)
	return c, errors.Join(checkEndpoint("OCM_URL", c.URL), checkEndpoint("OCM_TOKEN_URL", c.TokenURL))
}

type claims struct {
	jwt.RegisteredClaims
	Type string `json:"typ"`
}

// readClaims does not check the signature: only the service needs to trust it.
func readClaims(token string) (claims, bool) {
	var c claims
	_, _, err := jwt.NewParser().ParseUnverified(token, &c)
	return c, err == nil || errors.Is(err, jwt.ErrTokenUnverifiable)
}

func fromToken(token, source string) (Credentials, error) {
	token = strings.TrimSpace(token)
	c, isJWT := readClaims(token)
	// An encrypted refresh token has five parts and no readable claims.
	encrypted := strings.Count(token, ".") == 4
	switch {
	case encrypted || strings.EqualFold(c.Type, "Offline") || strings.EqualFold(c.Type, "Refresh"):
		return Credentials{RefreshToken: token, Source: source}, nil
	case isJWT:
		return Credentials{AccessToken: token, Source: source}, nil
	}
	return Credentials{}, fail.Denied.Errorf("%s does not hold an OCM token", source).
		WithRemedy("Copy one whole from https://console.redhat.com/openshift/token")
}

// configPath follows the rosa CLI.
func configPath() string {
	if path := os.Getenv("OCM_CONFIG"); path != "" {
		return path
	}
	if home, err := os.UserHomeDir(); err == nil {
		path := filepath.Join(home, ".ocm.json")
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	dir, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "ocm", "ocm.json")
}

var errNoCredentials = fail.Denied.Errorf("no OCM credentials").WithRemedy(
	"Set ROSA_TOKEN, or OCM_CLIENT_ID and OCM_CLIENT_SECRET, or run `rosa login`.\n" +
		"To try rosebed without an account: rosebed run --sandbox")

func fromFile(path string) (Credentials, error) {
	c := Credentials{Source: path}
	data, err := text.ReadFile(path, 1<<20)
	if errors.Is(err, fs.ErrNotExist) {
		return c, errNoCredentials
	}
	if err != nil {
		return c, err
	}
	if err := json.Unmarshal(data, &c); err != nil {
		return c, fail.Damaged.Errorf("%s is not valid JSON: %w", path, err).WithRemedy("Run `rosa login` again.")
	}
	if c.AccessToken == "" && !c.Renewable() {
		return c, errNoCredentials
	}
	return c, nil
}

// checkEndpoint refuses to send credentials across a network in the clear.
func checkEndpoint(name, raw string) error {
	u, err := url.Parse(raw)
	if err == nil && u.Host != "" {
		loopback := u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
		if u.Scheme == "https" || (u.Scheme == "http" && loopback) {
			return nil
		}
	}
	return fail.Invalid.Errorf("%s: %q must be an https:// URL (http:// is for loopback only)", name, raw)
}

// Environment names the OCM that the credentials are for.
func (c Credentials) Environment() string {
	for name, u := range environments {
		if u == c.URL {
			return name
		}
	}
	_, host, _ := strings.Cut(c.URL, "://")
	return strings.Replace(host, "localhost:", "127.0.0.1:", 1)
}
