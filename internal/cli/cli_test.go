package cli_test

import (
	"regexp"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/clitest"
)

func TestVersionIsPrintedAsJSON(t *testing.T) {
	printed := clitest.Decode[map[string]string](t, clitest.Shell{}.Must(t, "version", "--json"))
	if printed["version"] != "test" {
		t.Errorf("got %v", printed)
	}
}

func TestMistakesInUsageSayWhatToDo(t *testing.T) {
	clitest.Shell{}.Run(t, "versin").Expect(t, 1, "Did you mean", "version")
	clitest.Shell{}.Run(t, "version", "--long").Expect(t, 1, "--long", "dibs version --help")
	clitest.Shell{}.Run(t, "serve", "--database", "").Expect(t, 1, "--database is empty")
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
	if !regexp.MustCompile(`(?s)Describe a fleet.*\n  discover .*Use hardware:\n  run .*Run a service:\n  serve `).MatchString(help) {
		t.Errorf("got\n%s", help)
	}
}
