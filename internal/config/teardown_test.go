package config

import (
	"os"
	"strings"
	"testing"

	"github.com/spf13/pflag"
)

func TestATeardownIsStoppedOnlyByTheSettingsThatItUses(t *testing.T) {
	for file, refusal := range map[string]string{
		"ttl: 100h\n":                   "",
		"replicas: many\n":              "",
		"cluster-ca: missing.pem\n":     "",
		"colour: green\n":               "",
		"konflux-secret: no-aws.json\n": "",
		"ownr: nightly\n":               `did you mean "owner"`,
		"down-timeout: soon\n":          "",
		"region: us_east_1\n":           "",
		"regoin: us-east-1\n":           "",
		"poll: 5\n":                     "",
		"retry-for: [1m]\n":             "",
		"request-timeout: 0s\n":         "",
		"time-scale: fast\n":            "",
		"owner: a b\n":                  "owner",
		"grace: two days\n":             "grace",
	} {
		if _, err := load(t, file, nil); err == nil {
			t.Errorf("%q: a command that creates clusters took it", file)
		}
		if err := os.WriteFile("no-aws.json", []byte(`{"aws": {"rosa-hcp": {"rosa-token": "token-of-the-test"}}}`), 0o600); err != nil {
			t.Fatal(err)
		}
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		Bind(flags, Account, Group{"down-timeout", "grace"})
		if _, _, err := LoadForTeardown(flags); (err != nil) != (refusal != "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%q: got %v, want %q", file, err, refusal)
		}
	}
}
