package hint_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
)

// declaredIDs reads the ids from the source of package api, so that a new one cannot be forgotten here.
func declaredIDs(t *testing.T) []api.HintID {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), "../api/hint.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	var ids []api.HintID
	for node := range ast.Preorder(file) {
		if literal, ok := node.(*ast.BasicLit); ok && strings.HasPrefix(literal.Value, `"`) {
			id, _ := strconv.Unquote(literal.Value)
			ids = append(ids, api.HintID(id))
		}
	}
	if len(ids) == 0 {
		t.Fatal("found no hint ids")
	}
	return ids
}

func TestEveryHintIsWordedForEveryAudience(t *testing.T) {
	const hcl = `\w = |\bblock\b|depends_on|\bapply\b`
	unfilled := regexp.MustCompile(`\{[\w/]*\}`)
	foreignWords := map[hint.Audience]*regexp.Regexp{
		hint.API:         regexp.MustCompile(hcl + `|--\w`),
		hint.Terraform:   regexp.MustCompile(`--\w`),
		hint.CommandLine: regexp.MustCompile(hcl + `|starts_at|colocate_by|selector`),
		hint.Dashboard:   regexp.MustCompile(hcl + `|--\w|starts_at|colocate_by|\bttl\b`),
	}
	for _, id := range declaredIDs(t) {
		for audience, foreign := range foreignWords {
			text := audience.Text(api.Hint{ID: id, Field: "/starts_at", Value: "H100:9"})
			if !strings.HasSuffix(text, ".") || unfilled.MatchString(text) {
				t.Errorf("%s has no whole sentence for audience %d: %q", id, audience, text)
			}
			if word := foreign.FindString(text); word != "" {
				t.Errorf("%s says %q to audience %d: %s", id, word, audience, text)
			}
		}
	}
}

func TestText(t *testing.T) {
	for _, test := range []struct {
		audience hint.Audience
		hint     api.Hint
		want     string
	}{
		{hint.API, api.Hint{ID: api.HintSetAtMost, Field: "/ttl", Value: "1h"}, "Set ttl to 1h or less."},
		{hint.CommandLine, api.Hint{ID: api.HintSetAtMost, Field: "/ttl", Value: "1h"}, "Set --ttl to 1h or less."},
		{hint.Dashboard, api.Hint{ID: api.HintRemoveField, Field: "/starts_at"}, "Remove the start time."},
		{hint.Terraform, api.Hint{ID: api.HintRemoveField, Field: "/devices/0/mig"}, "Remove mig."},
		{hint.API, api.Hint{ID: api.HintSetField, Field: "/name", Value: "{field}"}, `Set name to "{field}".`},
		{
			hint.CommandLine, api.Hint{ID: api.HintUseDeviceCount, Value: "H100:9"},
			`For 9 on one instance, use --device "H100:9" --class "GPU".`,
		},
		{
			hint.Terraform, api.Hint{ID: api.HintUseTPUDevice, Value: "V5P"},
			`Use a device block with name = "V5P" and a partition such as "2x2x1".`,
		},
		{hint.Terraform, api.Hint{ID: "from_a_later_version", Text: "Do this."}, "Do this."},
	} {
		if got := test.audience.Text(test.hint); got != test.want {
			t.Errorf("got %q, want %q", got, test.want)
		}
	}
}

func TestField(t *testing.T) {
	for _, test := range []struct {
		path                   api.Path
		terraform, commandLine string
	}{
		{"", "", ""},
		{"/starts_at", "starts_at", "--starts-at"},
		{"/detached", "detached", "--detach"},
		{"/labels/team", "labels.team", "--label"},
		{"/requests/0/resources", "request[0].resources", ""},
		{"/requests/0/resources/device/name", "request[0].resources.device.name", "--device"},
		{"/requests/0/resources/device/class", "request[0].resources.device.class", "--class"},
		{"/requests/0/selector/attributes/rack", "request[0].selector.attributes.rack", "--attribute"},
		{"/devices/1/count", "device[1].count", "devices[1].count"},
	} {
		if got := hint.Terraform.Field(test.path); got != test.terraform {
			t.Errorf("Terraform names %s %q, want %q", test.path, got, test.terraform)
		}
		if got := hint.CommandLine.Field(test.path); got != test.commandLine {
			t.Errorf("the command line names %s %q, want %q", test.path, got, test.commandLine)
		}
	}
}

func TestDetailWordsEachHintOnce(t *testing.T) {
	problems := api.Problems{
		{Field: "/detached", Detail: "It does not wait.", Hints: []api.Hint{{ID: api.HintWaitOrAttach}}},
		{Field: "/requests/0", Detail: "It is empty."},
	}
	invalid := api.ErrorOf(problems.Err())
	if len(invalid.Hints) != 1 {
		t.Errorf("the error has the hints %v, want that of its problem", invalid.Hints)
	}
	invalid = invalid.WithHints(api.Hint{ID: api.HintReadAgain})

	want := "--detach: It does not wait. Set --wait, or remove --detach.\nIt is empty.\nRun the command again."
	for _, e := range []*api.Error{invalid, hint.ErrorWithText(invalid)} {
		if got := hint.CommandLine.Detail(e); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	if invalid.Hints[0].Text != "" || problems[0].Hints[0].Text != "" {
		t.Error("ErrorWithText changed its argument")
	}
}

func TestAWaiterIsNotAdvisedToWait(t *testing.T) {
	hints := []api.Hint{{ID: api.HintWaitInQueue}, {ID: api.HintShareCores}}
	got := hint.API.Standing(api.Standing{Reason: "It is held.", Hints: hints})
	if want := "It is held. To share, set cpu_limit above cpu."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAConditionInAHintIsQuotedForItsAudience(t *testing.T) {
	h := api.Hint{ID: api.HintUseWhere, Value: `"${it's}" >= 5`}
	for audience, want := range map[hint.Audience]string{
		hint.API:         `"\"${it's}\" >= 5"`,
		hint.Terraform:   `where = ["\"$${it's}\" >= 5"]`,
		hint.CommandLine: `--where '"${it'\''s}" >= 5'`,
	} {
		if got := audience.Text(h); !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
