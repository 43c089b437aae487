package cli_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
)

func TestVersionIsPrintedAsJSON(t *testing.T) {
	printed := clitest.Decode[map[string]string](t, clitest.Shell{}.Must(t, "version", "--json"))
	if printed["version"] != "test" {
		t.Errorf("got %v", printed)
	}
}

func TestMistakesInUsageSayWhatToDo(t *testing.T) {
	clitest.Shell{}.Run(t, "versin", "--long").Expect(t, 1, `There is no command "versin". Did you mean version?`)
	clitest.Shell{}.Run(t, "--json=false", "frobnicate").Expect(t, 1, `There is no command "frobnicate". See`)
	clitest.Shell{}.Run(t, "status", "gpu-01").Expect(t, 1, `takes no argument, but got "gpu-01"`, "dibs status --help")
	clitest.Shell{}.Run(t, "help", "versin").Expect(t, 1, `There is no command "versin". Did you mean version?`)
	clitest.Shell{}.Run(t, "help", "token", "make").Expect(t, 1, `There is no command "make"`, "dibs token --help")
	clitest.Shell{}.Must(t, "help", "token", "create")
	clitest.Shell{}.Must(t, "help")
	clitest.Shell{}.Run(t, "completion", "bsh").
		Expect(t, 1, `There is no command "bsh". Choose bash, zsh, fish or powershell.`)
	clitest.Shell{}.Run(t, "version", "--long").Expect(t, 1, "--long", "dibs version --help")
	clitest.Shell{}.Run(t, "serve", "--database", "").Expect(t, 1, "--database is empty")
}

func TestAMissingDatabaseSaysHowToGetOne(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "dibs.db")
	clitest.Shell{}.Run(t, "status", "--database", missing).Expect(t, 1, "Terraform makes one", "DIBS_DATABASE")
}

func TestCompletionScriptsGoToStandardOutput(t *testing.T) {
	for _, name := range []string{"bash", "zsh", "fish", "powershell"} {
		if script := (clitest.Shell{}).Must(t, "completion", name); !strings.Contains(script, "__complete") {
			t.Errorf("%s: got\n%s", name, script)
		}
	}
}

func TestErrorsAreProblemsUnderJSON(t *testing.T) {
	result := clitest.Shell{}.Run(t, "serve", "--json", "--endpoint", "http://127.0.0.1:1").Expect(t, 1)
	if problem := clitest.Decode[api.Error](t, result.Stderr); problem.Code != api.Invalid || result.Stdout != "" {
		t.Errorf("got %+v", result)
	}
}

func TestVersionFlagIsTheVersionCommand(t *testing.T) {
	var shell clitest.Shell
	for _, format := range []string{"--json=false", "--json"} {
		if got, want := shell.Must(t, "--version", format), shell.Must(t, "version", format); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestHelpLeadsFromAFleetToAService(t *testing.T) {
	help := clitest.Shell{}.Must(t)
	order := regexp.MustCompile(`(?s)Describe a fleet.*\n  discover .*Use hardware:\n  run .*Run a service:\n  serve `)
	if !order.MatchString(help) {
		t.Errorf("got\n%s", help)
	}
}
