package store

import (
	"path/filepath"
	"testing"

	"golang.org/x/sys/unix"
)

// A test cannot mount NFS, so this one lists the file system of its own folder as a network one.
func TestANetworkFileSystemIsRecognisedByItsType(t *testing.T) {
	folder := t.TempDir()
	var stat unix.Statfs_t
	if err := unix.Statfs(folder, &stat); err != nil {
		t.Fatal(err)
	}
	original := networkFileSystems
	t.Cleanup(func() { networkFileSystems = original })
	networkFileSystems = map[uint32]string{uint32(stat.Type): "NFS"}
	t.Chdir(folder)

	for location, want := range map[string]string{
		filepath.Join(folder, "not-made-yet.db"): "NFS",
		"dibs.db":                                "NFS",
		"/proc/version":                          "",
		"postgres://db.example.com/dibs":         "",
	} {
		if got := NetworkFileSystem(location); got != want {
			t.Errorf("%s is on %q, want %q", location, got, want)
		}
	}
}
