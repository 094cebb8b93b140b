// Package buildinfo says which rosebed this is.
package buildinfo

import (
	"runtime/debug"
	"strings"
)

// version is set by the release build's linker flags.
var version string

// Version is the release's version, else the module's, else "devel".
func Version() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "devel"
}

// UserAgent identifies rosebed to the services that it calls.
func UserAgent() string { return "rosebed/" + Version() }
