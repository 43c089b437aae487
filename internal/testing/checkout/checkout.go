// Package checkout finds the project's files from a test.
package checkout

import (
	"os"
	"path/filepath"
	"testing"
)

// Root is the folder that has go.mod.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			t.Fatal("No folder above this test has a go.mod.")
		}
		dir = parent
	}
}
