package buildinfo

import (
	"runtime/debug"
	"testing"
)

func TestVersionIsTheLinkersElseTheModules(t *testing.T) {
	for _, c := range []struct{ linked, module, want string }{
		{"1.2.3", "v0.9.0", "1.2.3"},
		{"", "v0.9.0", "0.9.0"},
		{"", "v0.9.1-0.20270105140000-0123456789ab+dirty", "0.9.1-0.20270105140000-0123456789ab+dirty"},
		{"", "(devel)", "dev"},
		{"", "", "dev"},
	} {
		if got := versionOf(c.linked, &debug.BuildInfo{Main: debug.Module{Version: c.module}}); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
