package cli_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// terraformWords matches advice that only makes sense in HCL or JSON.
var terraformWords = regexp.MustCompile(
	`depends_on|apply|device block|starts_at|colocate_by|\w = \S+ and|[Ss]et (wait|ttl|class|cpu)`)

// expectAdvice checks that a command's error has each phrase, and none of Terraform's words outside quoted names.
func (d daily) expectAdvice(line string, phrases ...string) {
	d.t.Helper()
	said := d.do(line).Stderr
	for _, phrase := range phrases {
		if !strings.Contains(said, phrase) {
			d.t.Errorf("dibs %s should say %q:\n%s", line, phrase, said)
		}
	}
	if word := terraformWords.FindString(strings.ReplaceAll(said, `"set wait to"`, "")); word != "" {
		d.t.Errorf("dibs %s says %q:\n%s", line, word, said)
	}
}

func TestHintsOfAnInvalidRequestNameFlags(t *testing.T) {
	d := oneNode(t)
	d.expectAdvice("reserve Wormhole:1", `use --device "Wormhole" with a --class such as "GPU"`)
	d.expectAdvice("reserve V5P:4", `Use --device "V5P" with a --partition such as`)
	d.expectAdvice("reserve H100:32",
		`use --device "H100:32" --class "GPU". For several instances, use dibs reserve --quantity`)
	d.expectAdvice("reserve H100:0", "For no cards, omit --gpu.")
	d.expectAdvice("reserve 0.5", "(--device with --partition)")
	d.expectAdvice("reserve 0", "Set --cpu, --memory, --disk or --gpu above 0.")
	d.expectAdvice("reserve --device A100:0", "For no device, remove --device.")
	d.expectAdvice("reserve --device A100:9", `also set --class "GPU"`)
	d.expectAdvice("reserve --device Z9", "also set --class GPU,")
	d.expectAdvice("reserve --device V5P:64", "set --partition to a topology")
	d.expectAdvice("reserve --device any", "set --gpu to a count")
	d.expectAdvice("reserve 1 --detach --wait 0s", "Set --wait, or remove --detach.")
	d.expectAdvice("reserve --quantity 2 --strategy STRICT_PACK", "--colocate-by keeps")
}

func TestHintsOfARefusalNameFlags(t *testing.T) {
	d := oneNode(t)
	dibstest.Create(d.Fleet, api.Project{Name: "strict", MaxTTL: new("1h"), MaxWait: new("1m"), MaxAdvance: new("1d")})
	d.MustReserve("H100:4", dibstest.Named("set wait to"))
	d.expectAdvice("reserve H100:8", `held by reservation "set wait to".`, "To queue until there is room, set --wait.")
	d.expectAdvice("reserve H200:1", "There are H100.")
	d.expectAdvice("reserve 1 --type sever", `Did you mean "server"?`, "Create it")
	d.expectAdvice("reserve 1 --project strict", "Set --ttl to 1h or less.")
	d.expectAdvice("reserve 1 --project strict --ttl 1h --wait 1h", "Set --wait to 1m or less.")
	d.expectAdvice("reserve 1 --project strict --ttl 1h --starts-at 2999-01-01T00:00:00Z", "Move --starts-at")
	d.expectAdvice("reserve 1 --ttl 1h --starts-at 2001-01-01T00:00:00Z",
		"--ttl: ", "Set --ttl to more than", "move --starts-at to a later time")

	d.do("reserve 1 --ttl 1m --name short").Expect(t, 0)
	d.MustReserve("H100:8", dibstest.Detached("1h"))
	d.expectAdvice("reserve H100:1", "Ask for a --ttl that ends before the waiter can start.", "set --wait")
	d.expectAdvice("renew short --ttl 1d", "make a new claim with --wait.")
}

func TestARefusalHasFactsAndHintsUnderJSON(t *testing.T) {
	d := oneNode(t)
	first := d.MustReserve("H100:8", dibstest.TTL("1h"))
	for _, line := range []string{"reserve H100:1 --json", "reserve H100:1 --wait 500ms --json"} {
		refusal := clitest.Decode[api.Error](t, d.do(line).Expect(t, 2).Stderr)
		if blockers := refusal.Facts.Blockers; len(blockers) != 1 || blockers[0].ID != first.ID {
			t.Errorf("dibs %s gives the facts %+v", line, refusal.Facts)
		}
		namesWait := func(h api.Hint) bool { return strings.Contains(h.Text, "--wait") }
		if !slices.ContainsFunc(refusal.Hints, namesWait) {
			t.Errorf("dibs %s gives the hints %+v", line, refusal.Hints)
		}
	}
}

func TestJSONWordsEveryHintWithFlags(t *testing.T) {
	result := clitest.Shell{}.Run(t, "reserve", "H100:0", "--json").Expect(t, 1)
	invalid := clitest.Decode[api.Error](t, result.Stderr)
	want := []api.Hint{{ID: api.HintOmitGPU, Text: "For no cards, omit --gpu."}}
	if len(invalid.Problems) != 1 || !slices.Equal(invalid.Hints, want) {
		t.Fatalf("got %s", result.Stderr)
	}
	if problem := invalid.Problems[0]; problem.Field != "/requests/0/resources/gpu" || problem.Hints[0] != want[0] {
		t.Errorf("got the problem %+v", problem)
	}
	if !strings.HasPrefix(invalid.Detail, "--gpu: ") || !strings.HasSuffix(invalid.Detail, want[0].Text) {
		t.Errorf("got the detail %q", invalid.Detail)
	}
}

func TestAWaitThatRunsOutAdvisesALongerOne(t *testing.T) {
	d := oneNode(t)
	d.MustReserve("H100:4")
	d.expectAdvice("reserve H100:8 --wait 500ms", "The wait ran out.", "Ask again with a longer --wait")
}

func TestErrorsNameOnlyFlagsThatTheCommandHas(t *testing.T) {
	d := oneNode(t)
	d.expectAdvice("token create ci --role membr", "--role: ")
	d.expectAdvice("status --endpoint nowhere", "--endpoint: ")
	said := d.Run(t, "token", "create", "", "--role", "viewer").Expect(t, 1, "(invalid)").Stderr
	if strings.Contains(said, "--name") {
		t.Errorf("a token's name is an argument:\n%s", said)
	}
}

func TestAWaitersReasonDoesNotAdviseToWait(t *testing.T) {
	d := oneNode(t)
	d.MustReserve("H100:4", dibstest.Named("first"))
	for _, waiter := range []struct{ gpu, ending string }{
		{"H100:8", `the rest is held by reservation "first".`},
		{"H100:1", `ahead of it in the queue: reservation "H100:8".`},
	} {
		reason := d.MustReserve(waiter.gpu, dibstest.Named(waiter.gpu), dibstest.Detached("1h")).Queue.Reason
		reason = regexp.MustCompile(`\nIt fits from \S+$`).ReplaceAllString(reason, "")
		if !strings.HasSuffix(reason, waiter.ending) {
			t.Errorf("the reason of %s should end with %s:\n%s", waiter.gpu, waiter.ending, reason)
		}
	}
	if printed := d.Must(t, "queue"); strings.Contains(printed, "--wait") {
		t.Errorf("got\n%s", printed)
	}
}

func TestAModelAndCountThatNoGPUStringHasIsReserved(t *testing.T) {
	t.Parallel()
	d := dailyOn(t, dibstest.New(t, dibstest.Node("amd", "MI300X", 8), dibstest.Node("new", "B300", 8)))
	d.prints("reserve MI300X:8", "amd")
	d.prints("reserve --gpu B300:8", "new")
}
