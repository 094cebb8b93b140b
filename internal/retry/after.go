package retry

import (
	"net/http"
	"strconv"
	"time"
)

// After is the pause that a reply's Retry-After header asks for, or zero.
func After(h http.Header) time.Duration {
	value := h.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(time.Until(at), 0)
	}
	return 0
}
