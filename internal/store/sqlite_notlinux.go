//go:build !linux

package store

import (
	"context"
	"os"
)

// preventLogRemoval does nothing here. It needs a lock that is independent of SQLite's own, which Linux has.
func preventLogRemoval(context.Context, *os.File) (release func()) { return func() {} }
