package cli_test

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
)

func TestDiscoverWritesTheGuidesYAMLFromItsSpreadsheet(t *testing.T) {
	const folder = "../../examples/guides/discovery/"
	want, err := os.ReadFile(folder + "fleet.yaml")
	result := clitest.Shell{}.Run(t, "discover", "--to", "yaml", folder+"machines.csv").
		Expect(t, 0, `kept as attributes: "rack"`, "Found 2 instances with 8 H100 and 2 RTX_4090.")
	if err != nil || result.Stdout != string(want) {
		t.Errorf("got %v and\n%s", err, result.Stdout)
	}
}

func TestDiscoverTakesItsOptionsFromFlags(t *testing.T) {
	shell := clitest.Shell{Stdin: "Asset;Karte;RAM\n\xe0;2x big;1.024 GB"}
	fleet := clitest.Decode[discover.Fleet](t, shell.Must(t, "discover", "--json", "--from", "csv",
		"--type", "node", "--encoding", "windows-1251",
		"--column", "asset=name", "--column", "Karte=gpu", "--model", "big=H200", "--decimal", ","))
	i := fleet.Instances[0]
	if i.Name != "а" || i.Type != "node" || *i.Memory != "1Ti" || i.Devices[0].Model != "H200" {
		t.Errorf("got %+v", i)
	}
	shell.Stdin = `{"metadata": {"name": "a", "labels": {"x/rack": "r1", "row": "2"}}}`
	fleet = clitest.Decode[discover.Fleet](t, shell.Must(t, "discover", "--json", "-",
		"--label", "x/rack=rack", "--label", "row"))
	if a := fleet.Instances[0].Attributes; a["rack"] != "r1" || a["row"] != "2" {
		t.Errorf("got %v", a)
	}
	shell.Stdin = "NVIDIA H200, Enabled"
	fleet = clitest.Decode[discover.Fleet](t, shell.Must(t, "discover", "--json", "-",
		"--name", "b", "--query", "name,mig.mode.current"))
	if i := fleet.Instances[0]; i.Name != "b" || i.Devices[0].MIG == nil {
		t.Errorf("got %+v", i)
	}
}

func TestDiscoverRequiresTheProviderUnlessTheFolderDoes(t *testing.T) {
	t.Chdir(t.TempDir())
	requires := func(args ...string) bool {
		hcl := clitest.Shell{Stdin: "name\na"}.Must(t, append(args, "discover", "-")...)
		return strings.HasPrefix(hcl, discover.Requirements)
	}
	if !requires() || requires("--standalone=false") {
		t.Error("wrong in an empty folder")
	}
	if err := os.WriteFile("main.tf", []byte(discover.Requirements), 0o600); err != nil {
		t.Fatal(err)
	}
	if requires() || !requires("--standalone=true") {
		t.Error("wrong beside other requirements")
	}
}

func TestDiscoverSaysWhenTheFoldersRequirementsLackTheProvider(t *testing.T) {
	t.Chdir(t.TempDir())
	beside := func(config string) clitest.Result {
		if err := os.WriteFile("main.tf", []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		return clitest.Shell{Stdin: "name\na"}.Run(t, "discover", "-")
	}
	beside(strings.ReplaceAll(discover.Requirements, "dibs", "other")).
		Expect(t, 0, `main.tf has required_providers without dibs. Add to it: dibs = {`)
	result := beside("# fleet.tf has required_providers.\n")
	if !strings.HasPrefix(result.Stdout, discover.Requirements) {
		t.Errorf("beside a comment, got\n%s", result.Stdout)
	}
}

func TestDiscoverWritesNothingOnAnError(t *testing.T) {
	for says, args := range map[string][]string{
		`standard input, row 3, column B ("cpu")`: {"-"},
		"absent.csv: It cannot be read":           {"absent.csv"},
		`Did you mean "slurm"?`:                   {"--from", "slurn"},
		"Choose hcl or yaml":                      {"--to", "toml"},
		"a name on each side":                     {"--model", "H100"},
		"--name is empty":                         {"--name", ""},
		"--encoding \"latin-99\" is not known":    {"--encoding", "latin-99", "-"},
	} {
		shell := clitest.Shell{Stdin: "name,cpu\na,1\nb,x"}
		result := shell.Run(t, append([]string{"discover"}, args...)...).Expect(t, 1, says)
		if result.Stdout != "" {
			t.Errorf("%v wrote %s", args, result.Stdout)
		}
	}
}

func TestDiscoverShowsProgressOnlyOnATerminal(t *testing.T) {
	shell := clitest.Shell{Stdin: "NodeName=a[1-600]\nNodeName=b[1-600]"}
	if result := shell.Run(t, "discover", "--to", "yaml", "-").Expect(t, 0); strings.Contains(result.Stderr, "\r") {
		t.Errorf("got %q", result.Stderr)
	}
	shell.Terminal = true
	shell.Run(t, "discover", "--to", "yaml", "-").
		Expect(t, 0, "\rReading standard input: 600 instances", "\rReading standard input: 1,200 instances", " \rNote:")
}

func TestDiscoverCanBeInterruptedWhileItWaitsForInput(t *testing.T) {
	stdin, silent := io.Pipe()
	defer silent.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	process := cli.Process{Stdin: stdin, Stdout: io.Discard, Stderr: io.Discard}
	if status := cli.Run(ctx, process, []string{"discover", "-"}); status != 130 {
		t.Errorf("exit status %d", status)
	}
}
