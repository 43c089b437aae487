package resources_test

import (
	"os"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

func TestValidateFindsEveryMistakeOnItsOwnLineInOneRun(t *testing.T) {
	t.Parallel()
	config, err := os.ReadFile("testdata/mistakes.hcl")
	if err != nil {
		t.Fatal(err)
	}
	wanted := map[int]string{}
	for i, line := range strings.Split(string(config), "\n") {
		if _, phrase, marked := strings.Cut(line, "# want: "); marked {
			wanted[i+1] = phrase
		}
	}
	// A provider that fails its own validation would keep Terraform from reaching the rest, so the file
	// is validated in two parts. Blank lines before the second part keep its line numbers.
	provider, rest, _ := strings.Cut(string(config), "\nvariable")
	parts := []string{
		provider + "\ndata \"dibs_accelerators\" \"a\" {}",
		strings.Repeat("\n", strings.Count(provider, "\n")) + "\nvariable" + rest,
	}
	for _, part := range parts {
		for _, d := range acctest.New(t).Workspace(part).Validate() {
			var phrase string
			if d.Range != nil {
				phrase = wanted[d.Range.Start.Line]
			}
			if phrase == "" || !strings.Contains(d.Detail, phrase) {
				t.Errorf("unexpected at %+v: %s: %s", d.Range, d.Summary, d.Detail)
				continue
			}
			delete(wanted, d.Range.Start.Line)
		}
	}
	for line, phrase := range wanted {
		t.Errorf("line %d: no error says %q", line, phrase)
	}
}

func TestAMisspeltKeyIsAnErrorAndNotAnEmptyRequest(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(reservation("cpu = 1\ngpus = \"H100:8\""))
	w.Fail(acctest.Says(`Did you mean "gpu"?`), "validate")
}
