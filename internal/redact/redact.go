// Package redact removes credentials from text that is about to be printed or
// saved.
package redact

import (
	"bytes"
	"regexp"
	"sync"
)

// Mask stands in for a secret.
const Mask = "REDACTED"

// rule replaces group 1 of its pattern. The pattern runs only on text that holds
// a hint, in lower case, which keeps large logs quick.
type rule struct {
	hints   []string
	pattern *regexp.Regexp
}

var rules = sync.OnceValue(func() []rule {
	r := func(pattern string, hints ...string) rule { return rule{hints, regexp.MustCompile(pattern)} }
	const key = `(?i)(?:password|passwd|token|secret|secret_?access_?key|access-key-secret|api[_-]?key|client-key-data)`
	keyHints := []string{"passw", "token", "secret", "api_key", "api-key", "apikey", "key-data"}
	return []rule{
		r(`(eyJ[\w-]{5,}\.[\w-]{5,}\.[\w-]*)`, "eyj"),
		r(`(sha256~[\w-]{20,})`, "sha256~"),
		r(`(\$2[aby]\$\d\d\$[./A-Za-z0-9]{53})`, "$2"),
		r(`\b((?:AKIA|ASIA)[A-Z0-9]{16})\b`, "akia", "asia"),
		r(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$))`, "private key-----"),
		r(`(?i)authorization\\?"?[:=] ?\[?\\?"?(?:bearer|basic) ([\w.~+/=-]+)`, "authorization"),
		r(`://[^/\s:@"]+:([^/\s@"]+)@`, "@"),
		r(key+`"\s*:\s*"((?:[^"\\]|\\.)+)"`, keyHints...),
		r(key+`=([^\s&"'\\,;]+)`, keyHints...),
		r(`(?i)<(?:SecretAccessKey|SessionToken)>([^<]+)`, "<secretaccesskey", "<sessiontoken"),
		r(`oc login [^\n]*?(?:--password|-p) +([^\s"\\]+)`, "oc login "),
	}
})

var known struct {
	sync.RWMutex
	secrets [][]byte
}

// Add registers secrets that have no shape to be known by. Values too short to
// be credentials are ignored, since masking them would garble ordinary words.
func Add(secrets ...string) {
	known.Lock()
	defer known.Unlock()
	for _, s := range secrets {
		if len(s) >= 12 {
			known.secrets = append(known.secrets, []byte(s))
		}
	}
}

// Bytes masks registered secrets and anything shaped like a credential. It may
// return b itself, and never changes it.
func Bytes(b []byte) []byte {
	known.RLock()
	for _, s := range known.secrets {
		if bytes.Contains(b, s) {
			b = bytes.ReplaceAll(b, s, []byte(Mask))
		}
	}
	known.RUnlock()

	lower := bytes.ToLower(b)
	for _, r := range rules() {
		for _, hint := range r.hints {
			if bytes.Contains(lower, []byte(hint)) {
				b = r.mask(b)
				break
			}
		}
	}
	return b
}

// String is Bytes for a string.
func String(s string) string { return string(Bytes([]byte(s))) }

func (r rule) mask(b []byte) []byte {
	matches := r.pattern.FindAllSubmatchIndex(b, -1)
	if matches == nil {
		return b
	}
	var out []byte
	from := 0
	for _, m := range matches {
		out = append(append(out, b[from:m[2]]...), Mask...)
		from = m[3]
	}
	return append(out, b[from:]...)
}
