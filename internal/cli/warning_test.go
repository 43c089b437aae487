package cli_test

import (
	"path/filepath"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestADatabaseOnANetworkFileSystemGetsAWarning(t *testing.T) {
	t.Parallel()
	const warning = "is on a network file system (NFS)"
	local := clitest.Shell{Env: dibstest.LocalFile.New(t, dibstest.Node("gpu-01", "H100", 8)).Env()}
	nfs := local
	nfs.Hooks.NetworkFileSystem = func(string) string { return "NFS" }

	for _, args := range [][]string{{"list"}, {"list", "--json"}} {
		want := local.Run(t, args...).Expect(t, 0)
		got := nfs.Run(t, args...).Expect(t, 0, warning)
		if got.Stdout != want.Stdout {
			t.Errorf("%v printed %q, want %q", args, got.Stdout, want.Stdout)
		}
	}
	// With --json, the standard error of a failure is still one JSON value.
	clitest.Decode[api.Error](t, nfs.Run(t, "reserve", "H100:0", "--json").Expect(t, 1).Stderr)
	clitest.Decode[api.Error](t, nfs.Run(t, "show", "absent", "--json").Stderr)

	backup := filepath.Join(t.TempDir(), "fleet.gz")
	nfs.Run(t, "backup", backup).Expect(t, 0, warning)
	nfs.Run(t, "restore", backup, "--database", dibstest.SQLite.Database(t)).Expect(t, 0, warning)

	for command, want := range map[string]string{"serve": "level=WARN", "ui": "Warning: "} {
		running := nfs.Start(t, command, "--listen", "127.0.0.1:0")
		running.Line()
		running.Interrupt().Expect(t, 0, want, warning)
	}
}
