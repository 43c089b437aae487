//go:build !linux

package dibstest

import "syscall"

// dieWithParent is for Linux. Elsewhere, a server outlives a test binary that is killed.
func dieWithParent() *syscall.SysProcAttr { return nil }
