// Package checkout finds the project's files from a test.
package checkout

import (
	"os"
	"path/filepath"
)

// root is found from the folder in which tests start, before any of them can leave it. The path of this source file
// would not do, since -trimpath keeps it out of the program.
var root = findRoot()

// Root is the folder that has go.mod.
func Root() string { return root }

func findRoot() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}
