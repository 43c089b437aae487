package forecast_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast/planjson"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/provider"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

func eightCards(t *testing.T) *acctest.Fleet {
	return acctest.New(t, dibstest.Node("gpu-01", "H100", 8))
}

func claim(label string, cards int, lines ...string) string {
	const block = "resource \"dibs_reservation\" %q {\n%s\nrequest {\nresources { gpu = \"H100:%d\" }\n}\n}\n"
	return fmt.Sprintf(block, label, strings.Join(lines, "\n"), cards)
}

// planned is a saved plan: what Terraform printed, and a shell with its JSON as input.
type planned struct {
	clitest.Shell
	t      *testing.T
	output string
}

func plan(t *testing.T, w *acctest.Workspace, args ...string) planned {
	t.Helper()
	output := w.Run("plan", append(args, "-out=plan.out")...)
	return planned{clitest.Shell{Env: w.Env, Stdin: w.Run("show", "-json", "plan.out")}, t, output}
}

func (p planned) warns(phrases ...string) planned {
	p.t.Helper()
	expectSays(p.t, p.output, append([]string{"Warning"}, phrases...)...)
	return p
}

func (p planned) isQuiet() planned {
	p.t.Helper()
	expectNo(p.t, p.output, "Warning")
	return p
}

func (p planned) checks(status int, phrases ...string) {
	p.t.Helper()
	result := p.Run(p.t, "check", "-").Expect(p.t, status)
	expectSays(p.t, result.Stdout+result.Stderr, phrases...)
}

func expectSays(t *testing.T, output string, phrases ...string) {
	t.Helper()
	if !acctest.Says(phrases...).MatchString(output) {
		t.Errorf("want %q in:\n%s", phrases, output)
	}
}

func expectNo(t *testing.T, output, text string) {
	t.Helper()
	if strings.Contains(output, text) {
		t.Errorf("want no %q in:\n%s", text, output)
	}
}

func TestTwoClaimsThatEachFitAloneDoNotFitTogether(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	w := fleet.Workspace(claim("a", 6, `wait = "1h"`) + claim("b", 6, `wait = "1h"`))
	plan(t, w, "-target=dibs_reservation.a").checks(0)
	both := plan(t, w).warns("(busy)", "2 H100 cards free", "wait in the queue for up to 1h")
	both.checks(2, "H100 8 0 12 -4", "dibs_reservation.b (create) would be refused", "does not fit, in any order")

	report := clitest.Decode[forecast.Report](t, both.Run(t, "check", "-", "--json").Expect(t, 2).Stdout)
	firstFits, secondBusy := report.Changes[0].Verdict == forecast.Fits, report.Changes[1].Refusal.Code == api.Busy
	if !firstFits || !secondBusy || fleet.Held("H100") != 0 {
		t.Errorf("got %+v", report)
	}
	text := both.Stdin
	utf16 := must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
	for _, saved := range []string{"\ufeff" + text + "\r\n", utf16} {
		both.Stdin = saved
		both.checks(2, "H100 8 0 12 -4")
	}
	both.Stdin = strings.ReplaceAll(text, provider.Address, "example.com/fork/renamed")
	both.checks(2, "H100 8 0 12 -4")
	for given, says := range map[string]string{
		w.Read("plan.out"):                     "binary plan",
		`{"format_version":"1.0","values":{}}`: "a state",
		`{"version":4,"lineage":"x"}`:          "a state",
		`{"@level":"info"}`:                    "the log",
		text[:100]:                             "cut short",
		"":                                     "empty",
		both.output:                            "begins",
		text + text:                            "More follows",
	} {
		both.Stdin = given
		both.checks(1, says, "terraform show -json plan.out")
	}
	w.Write("provider.tf", `provider "dibs" { capacity_check = "off" }`)
	expectNo(t, w.Run("plan"), "Warning")
	w.Write("provider.tf", `provider "dibs" { capacity_check = "error" }`)
	w.Fail(acctest.Says("Unknown capacity_check", "warn or off"), "validate")
}

func TestAPlanPastTheLimitIsRefusedUnread(t *testing.T) {
	t.Parallel()
	file := must(os.Create(filepath.Join(t.TempDir(), "plan.json")))
	if err := errors.Join(file.Truncate(planjson.MaxBytes+1), file.Close()); err != nil {
		t.Fatal(err)
	}
	clitest.Shell{}.Run(t, "check", file.Name()).Expect(t, 1, "256 MiB")
}

func TestASwapOnAFullFleetFits(t *testing.T) {
	t.Parallel()
	w := eightCards(t).Workspace(claim("a", 8))
	w.Apply()
	w.Write("main.tf", claim("b", 8))
	swap := plan(t, w).isQuiet()
	swap.checks(0, "H100 0 8 8 0", "fits")
	swap.Env = eightCards(t).Env
	swap.checks(1, "another database", "dibs_reservation.a")
	expectNo(t, w.Apply("plan.out"), "Warning")
}

func TestReplacementsCountOnceAndWhatLeavesTheStateStaysHeld(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	dibstest.Create(fleet.Fleet, api.Project{Name: "ml"})
	w := fleet.Workspace(claim("a", 3, `name = "a"`))
	w.Apply()
	w.Write("main.tf", claim("a", 4, `name = "a"`, `project = "ml"`)+claim("b", 4, "depends_on = [dibs_reservation.a]"))
	plan(t, w).isQuiet().checks(0, "H100 5 3 8 0")

	w.Write("main.tf", claim("a", 6, "lifecycle { create_before_destroy = true }"))
	plan(t, w, "-replace=dibs_reservation.a").checks(2, "(busy)", "create_before_destroy")

	w.Write("main.tf", claim("b", 6)+"removed {\nfrom = dibs_reservation.a\nlifecycle { destroy = false }\n}")
	plan(t, w).warns("(busy)").checks(2, "H100 5 0 6 -1")

	outside := fleet.MustReserve("H100:2")
	moved := "moved {\nfrom = dibs_reservation.a\nto = dibs_reservation.b\n}\n"
	imported := fmt.Sprintf("import {\nto = dibs_reservation.c\nid = %q\n}", outside.ID)
	w.Write("main.tf", claim("b", 3)+claim("c", 5)+moved+imported)
	plan(t, w).isQuiet().checks(0, "H100 3 0 3 0")

	w.Write("main.tf", claim("a", 6, `name = "a"`))
	w.Run("taint", "dibs_reservation.a")
	plan(t, w).isQuiet().checks(0, "H100 3 3 6 0")
}

func TestWhatIsTaintedGivesUpItsNameAndHardwareButNoMore(t *testing.T) {
	t.Parallel()
	const after = "depends_on = [dibs_resource_instance.i]"
	config := inventory + claim("a", 4, after) + claim("b", 4, after, `name = "b"`)
	w := acctest.New(t).Workspace(config)
	w.Apply()
	w.Run("taint", "dibs_reservation.a")
	plan(t, w).isQuiet()
	w.Write("main.tf", config+claim("c", 1, after))
	plan(t, w).warns("(busy)")
	w.Write("main.tf", inventory+claim("b", 4, after, `name = "b"`)+claim("a", 1, after, `name = "b"`))
	plan(t, w).warns("Name already taken")
}

const inventory = `
resource "dibs_resource_type" "t" {
  name = "server"
  attribute { name = "rack" }
}
resource "dibs_resource_instance" "i" {
  name       = "gpu-01"
  type       = dibs_resource_type.t.name
  attributes = { rack = "r1" }
  cpu        = 8
  memory     = "8Gi"
  device {
    model = "H100"
    count = 8
  }
}
`

func TestAGroupItsReservationAndTheirInventoryFitInOnePlanWithNoDatabase(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(inventory + `
		resource "dibs_resource_group" "g" {
		  bundles = [{ "GPU/H100/count" = 4 }]
		  selector { type = "server" }
		}
		variable "cards" { default = 4 }
		module "job" {
		  source   = "./job"
		  for_each = toset(["x"])
		  group    = dibs_resource_group.g.id
		  cards    = var.cards
		}`)
	inGroup := strings.Replace(claim("r", 0, "resource_group = var.group"), ":0", ":${var.cards}", 1)
	w.Write("job/main.tf", acctest.Requirements+"variable \"group\" {}\nvariable \"cards\" {}\n"+inGroup)
	database := filepath.Join(w.Dir, "new.db")
	w.Env = map[string]string{"DIBS_DATABASE": database}
	plan(t, w).isQuiet().checks(0, "does not exist yet")
	plan(t, w, "-var=cards=5").checks(2, `module.job["x"].dibs_reservation.r`, "(infeasible)")
	if _, err := os.Stat(database); err == nil {
		t.Error("a plan or a check made the database")
	}
}

func TestAnInstanceIsAnErrorOnlyAgainstATypeThatThePlanHasReached(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(strings.Replace(inventory, "{ rack =", "{ rak =", 1))
	w.Fail(acctest.Says("Error: Unknown attribute", `Did you mean "rack"?`), "plan")

	w = eightCards(t).Workspace(`
		resource "dibs_resource_instance" "i" {
		  name       = "gpu-02"
		  type       = "server"
		  attributes = { row = "1" }
		}`)
	plan(t, w).warns(`no attribute "row"`, "reached so far").checks(2, `no attribute "row"`)
}

func TestAMisspeltSelectorAndAQuotaWarnAndUsersTextStaysText(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	dibstest.Create(fleet.Fleet, api.Project{Name: "ml", Quota: &api.Quota{Devices: map[string]float64{"H100": 2}}})
	p := plan(t, fleet.Workspace(claim("a", 4, `project = "ml"`)+`
		resource "dibs_reservation" "b" {
		  for_each = toset(["<b>@all"])
		  request {
		    selector { type = "sever" }
		  }
		}`)).warns("(over_quota)", "the quota is 2").warns(`Did you mean "server"?`)
	comment := p.Run(t, "check", "-", "--markdown").Expect(t, 2).Stdout
	expectSays(t, comment, "| `H100` | 8 | 0 | 4 | 4 |", "<b>@all")
	for line := range strings.Lines(comment) {
		if !strings.HasPrefix(line, "    ") {
			expectNo(t, line, "@all")
		}
	}
}

func TestUnknownValuesAndOtherProvidersAreNotGuessedAt(t *testing.T) {
	t.Parallel()
	fleet, east := eightCards(t), dibstest.LocalFile.New(t, dibstest.Node("gpu-01", "H100", 2))
	eastProvider := fmt.Sprintf("provider \"dibs\" {\nalias = \"east\"\ndatabase = %q\n}\n", east.Database)
	p := plan(t, fleet.Workspace(eastProvider+`resource "terraform_data" "ttl" { input = "1h" }`+"\n"+
		claim("a", 8, "ttl = terraform_data.ttl.output")+claim("b", 4, "provider = dibs.east")))
	p.checks(1, "Several provider configurations", "--provider")
	undecided := p.Run(t, "check", "-", "--provider=dibs").Expect(t, 3)
	expectSays(t, undecided.Stdout, "dibs_reservation.a", "Known only after apply: ttl")
	p.Run(t, "check", "-", "--provider=dibs.east").Expect(t, 1, "names another database")
	p.Run(t, "check", "-", "--provider=dibs.east", "--database", east.Database).Expect(t, 2)
}

func TestAPlanThatCannotReadTheFleetWarnsOnce(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(claim("a", 1, "count = 3"))
	w.Write("notes.txt", "not a database")
	w.Env = map[string]string{"DIBS_DATABASE": "notes.txt"}
	if output := w.Run("plan", "-json"); strings.Count(output, `"summary":"Capacity was not checked"`) != 1 {
		t.Errorf("got\n%s", output)
	}
}

func TestCheckAgreesWithARealApplyOnRandomConfigurations(t *testing.T) {
	t.Parallel()
	random, statuses := rand.New(rand.NewPCG(7, 0)), map[int]int{}
	w := acctest.New(t, dibstest.Node("a", "H100", 8), dibstest.Node("b", "H100", 4)).Workspace("")
	for range 6 {
		var config strings.Builder
		for _, i := range random.Perm(4)[:2+random.IntN(2)] {
			config.WriteString(claim(fmt.Sprint("r", i), 1+random.IntN(7), `wait = "1s"`))
		}
		w.Write("main.tf", config.String())
		result := plan(t, w).Run(t, "check", "-")
		output, err := w.Command("apply", "plan.out").CombinedOutput()
		statuses[result.Status]++
		if result.Status == 1 || result.Status == 0 && err != nil || result.Status == 2 && err == nil {
			t.Errorf("check said %+v, and apply:\n%s", result, output)
		}
	}
	if t.Log(statuses); statuses[0] == 0 || statuses[2] == 0 {
		t.Errorf("the statuses were only %v", statuses)
	}
}

func TestAMembersTokenSufficesAndRevealsOnlyAProject(t *testing.T) {
	t.Parallel()
	fleet := dibstest.Mode{Engine: dibstest.LocalFile.Engine, Network: true}.New(t, dibstest.Node("gpu-01", "H100", 8))
	fleet.MustReserve("H100:4", dibstest.Named("skunkworks"))
	dibstest.Create(fleet, api.Project{Name: "ml"})
	w := acctest.Of(t, fleet).Workspace(claim("a", 6))
	w.Env["DIBS_TOKEN"] = dibstest.Create(fleet, api.Token{Name: "ci", Role: api.Member, Project: new("ml")}).Secret
	p := plan(t, w).warns("(busy)", `project "default"`)
	p.checks(2, "H100 4 0 6 -2", `project "default"`)
	expectNo(t, p.output+p.Run(t, "check", "-", "--json").Stdout, "skunkworks")
}

func TestMovingAClaimOffAnInstanceThatTheSameApplyDeletesIsNotPromised(t *testing.T) {
	t.Parallel()
	config := func(instances, on int) string {
		return strings.Replace(inventory, `"gpu-01"`, fmt.Sprintf("\"gpu-${count.index}\"\ncount = %d", instances), 1) +
			strings.Replace(claim("a", 8, "depends_on = [dibs_resource_instance.i]"),
				"request {", fmt.Sprintf("request {\nselector { instance = \"gpu-%d\" }", on), 1)
	}
	w := acctest.New(t).Workspace(config(2, 1))
	w.Apply()
	w.Write("main.tf", config(1, 0))
	plan(t, w).checks(3, "dibs_resource_instance.i[1]", "(in_use)",
		"deletes what a resource depends on before it updates")
	w.Write("main.tf", config(1, 1))
	plan(t, w).checks(2, "(in_use)")
}

func TestTheTableCountsAModelThatIsAllHeldAndThenRemoved(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(inventory + claim("a", 8, "depends_on = [dibs_resource_instance.i]"))
	w.Apply()
	plan(t, w, "-destroy").checks(0, "H100 0 8 0 0")
}
