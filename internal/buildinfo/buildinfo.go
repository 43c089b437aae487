// Package buildinfo says which version of dibs a program is.
package buildinfo

import (
	"runtime/debug"
	"strings"
)

// Version is the one that the linker set, else the one that the go command took
// from the module's tag or commit, else "dev".
func Version(linked string) string {
	info, _ := debug.ReadBuildInfo()
	return versionOf(linked, info)
}

func versionOf(linked string, info *debug.BuildInfo) string {
	switch {
	case linked != "":
		return linked
	case info != nil && strings.HasPrefix(info.Main.Version, "v"):
		return info.Main.Version[1:]
	default:
		return "dev"
	}
}
