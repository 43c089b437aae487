package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
)

func TestNoticesHaveEachLicenceAboveALinkedPackageOnce(t *testing.T) {
	root := t.TempDir()
	check(t, os.CopyFS(root, fstest.MapFS{
		"LICENSE":            {Data: []byte("of no module")},
		"a/LICENSE.md":       {Data: []byte("own")},
		"a/NOTICE":           {Data: []byte("credit")},
		"a/license.go":       {Data: []byte("code")},
		"a/fork/COPYING":     {Data: []byte("copied")},
		"a/unlinked/LICENSE": {Data: []byte("unused")},
		"bare/bare.go":       {},
	}))
	a, bare := filepath.Join(root, "a"), filepath.Join(root, "bare")

	got, err := notices([]dependency{{"a@v1", a, filepath.Join(a, "fork")}, {"a@v1", a, a}})
	check(t, err)
	want := noticesPreface + "\n======== a@v1/LICENSE.md\n\nown\n\n======== a@v1/NOTICE\n\ncredit\n\n======== a@v1/fork/COPYING\n\ncopied\n"
	if diff := cmp.Diff(want, string(got)); diff != "" {
		t.Error(diff)
	}
	if _, err := notices([]dependency{{"bare@v1", bare, bare}}); err == nil || !strings.Contains(err.Error(), "bare@v1 has no licence") {
		t.Errorf("got %v", err)
	}
}
