//go:build !linux && !darwin && !windows

package store

// networkFileSystem cannot tell on the systems for which dibs has no release.
func networkFileSystem(string) string { return "" }
