package readers

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// This file holds the small tests and splits of text that all readers share.

// pattern compiles a regular expression when it is first used.
func pattern(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}

func containsAny(b []byte, marks []string) bool {
	return slices.ContainsFunc(marks, func(m string) bool { return bytes.Contains(b, []byte(m)) })
}

func hasAny(s string, parts []string) bool {
	return slices.ContainsFunc(parts, func(p string) bool { return strings.Contains(s, p) })
}

func isBlank(c byte) bool  { return c == ' ' || c == '\t' }
func isUpper(c byte) bool  { return 'A' <= c && c <= 'Z' }
func isLower(c byte) bool  { return 'a' <= c && c <= 'z' }
func isLetter(c byte) bool { return isLower(c) || isUpper(c) }
func isDigit(c byte) bool  { return '0' <= c && c <= '9' }

// word splits off the first word of s.
func word(s string) (first, rest string) {
	s = withoutBlanks(s)
	end := 0
	for end < len(s) && !isBlank(s[end]) {
		end++
	}
	return s[:end], withoutBlanks(s[end:])
}

// withoutBlanks trims the start of s. strings.TrimLeft would build its set of bytes anew for each word.
func withoutBlanks(s string) string {
	for s != "" && isBlank(s[0]) {
		s = s[1:]
	}
	return s
}

// In a shape, 9 stands for any digit.
const (
	stampShape     = "9999-99-99T99:99:99"
	conditionShape = "9999-99-99 99:99:99 +9999 "
)

func hasShape(s, shape string) bool {
	if len(s) < len(shape) {
		return false
	}
	for i := range len(shape) {
		if fits := s[i] == shape[i] || shape[i] == '9' && isDigit(s[i]); !fits {
			return false
		}
	}
	return true
}

func indentOf[Text string | []byte](line Text) int {
	n := 0
	for n < len(line) && line[n] == ' ' {
		n++
	}
	return n
}

func number(s string) int32 {
	n, _ := strconv.ParseInt(s, 10, 32) // What is not a number counts as none.
	return int32(n)
}

func isName(w string) bool {
	for _, c := range []byte(w) {
		if !isLower(c) && !isDigit(c) && c != '-' && c != '.' {
			return false
		}
	}
	return w != "" && isLower(w[0]) && w[len(w)-1] != '.'
}

// shortName drops the kind that kubectl puts before a name when it lists several.
func shortName(w string) string { return w[strings.LastIndexByte(w, '/')+1:] }

func isVersion(w string) bool {
	return w != "" && isDigit(w[0]) && strings.Contains(w, ".")
}

// parseAge reads an age as kubectl prints it, such as 47s, 3m53s or 2y45d.
func parseAge(s string) (time.Duration, bool) {
	if s == "<unknown>" || s == "<invalid>" {
		return 0, true
	}
	const day = 24 * time.Hour
	units := [...]time.Duration{time.Second, time.Minute, time.Hour, day, 365 * day}
	var age time.Duration
	n, digits := 0, 0
	for i := range len(s) {
		unit := strings.IndexByte("smhdy", s[i])
		switch {
		case isDigit(s[i]) && digits < 4:
			n, digits = n*10+int(s[i]-'0'), digits+1
		case unit < 0, digits == 0:
			return 0, false
		case s[i] == 'y' && n > 99, i > 8:
			// No real age is this long, and the sum could overflow.
			return 0, false
		default:
			age, n, digits = age+time.Duration(n)*units[unit], 0, 0
		}
	}
	return age, s != "" && digits == 0
}
