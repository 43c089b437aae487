package cli_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

var terraformWords = regexp.MustCompile(`depends_on|apply|device block|starts_at|colocate_by|\w = \S+ and|[Ss]et (wait|ttl|class|cpu)`)

func TestHintsNameFlags(t *testing.T) {
	d := oneNode(t)
	dibstest.Create(d.Fleet, api.Project{Name: "strict", MaxTTL: new("1h"), MaxWait: new("1m"), MaxAdvance: new("1d")})
	d.MustReserve("H100:4", dibstest.Named("set wait to"))
	for flags, want := range map[string]string{
		"H100:8":                              `held by reservation "set wait to".` + "\nAsk for less, release what is held, or set --wait to try for longer.",
		"H100:8 --wait 500ms":                 "The wait ran out. Ask again with a longer --wait",
		"H200:1":                              "There are H100.",
		"1 --type sever":                      `Did you mean "server"? Create it`,
		"L40:1":                               `use dibs reserve --device "L40" with a --class such as "GPU"`,
		"V5P:4":                               `Use dibs reserve --device "V5P" with a --partition such as`,
		"H100:9":                              `use dibs reserve --device "H100:9" --class "GPU". For several instances, use dibs reserve --quantity`,
		"H100:0":                              "For no cards, omit --gpu.",
		"0.5":                                 "(dibs reserve --device with --partition)",
		"0":                                   "Set --cpu, --memory, --disk or --gpu above 0.",
		"--device A100:0":                     "For no device, remove --device.",
		"--device A100:9":                     `also set --class "GPU"`,
		"--device Z9":                         "also set --class GPU,",
		"--device V5P:64":                     "set --partition to a topology",
		"--device any":                        "set --gpu to a count",
		"1 --detach --wait 0s":                "Set --wait, or remove --detach.",
		"1 --project strict":                  "Set --ttl to that or less.",
		"--quantity 2 --strategy STRICT_PACK": "--colocate-by keeps",

		"1 --project strict --ttl 1h --wait 1h":                        "Set --wait to that or less.",
		"1 --project strict --ttl 1h --starts-at 2999-01-01T00:00:00Z": "Move --starts-at",
	} {
		if said := d.do("reserve " + flags).Stderr; !strings.Contains(said, want) || terraformWords.MatchString(strings.ReplaceAll(said, `"set wait to"`, "")) {
			t.Errorf("dibs reserve %s should say %q, in its own words:\n%s", flags, want, said)
		}
	}
	d.do("reserve 1 --ttl 1h --starts-at 2001-01-01T00:00:00Z").Expect(t, 1, "--ttl: The lease counts from", "Give it a --ttl above", "a later --starts-at")
	d.do("reserve 1 --ttl 1m --name short").Expect(t, 0)
	d.MustReserve("H100:8", dibstest.Detached("1h"))
	d.do("reserve H100:1").Expect(t, 2, "Ask for a --ttl that ends before the waiter can start, or set --wait to queue behind it.")
	d.do("renew short --ttl 1d").Expect(t, 2, "make a new claim with --wait.")
}

func TestAWaitersReasonDoesNotAdviseToWait(t *testing.T) {
	d := oneNode(t)
	d.MustReserve("H100:4", dibstest.Named("first"))
	for _, waiter := range []struct{ gpu, ending string }{
		{"H100:8", `the rest is held by reservation "first".`},
		{"H100:1", `ahead of it in the queue: reservation "H100:8".`},
	} {
		if got := d.MustReserve(waiter.gpu, dibstest.Named(waiter.gpu), dibstest.Detached("1h")).Queue.Reason; !strings.HasSuffix(got, waiter.ending) {
			t.Errorf("the reason of %s should end with %s:\n%s", waiter.gpu, waiter.ending, got)
		}
	}
}
