package forecast_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// asMember makes a served fleet with the project "ml", and a workspace that has a member's token of it.
func asMember(t *testing.T, config string, instances ...api.ResourceInstance) (*dibstest.Fleet, *acctest.Workspace) {
	fleet := dibstest.Mode{Engine: dibstest.LocalFile.Engine, Network: true}.New(t, instances...)
	dibstest.Create(fleet, api.Project{Name: "ml"})
	w := acctest.Of(t, fleet).Workspace(config)
	w.Env["DIBS_TOKEN"] = dibstest.Create(fleet, api.Token{Name: "ci", Role: api.Member, Project: new("ml")}).Secret
	return fleet, w
}

func TestAMembersGangIsDecidedUnlessAnotherTeamWaitsForTheSameInstances(t *testing.T) {
	t.Parallel()
	fleet, w := asMember(t, `
		locals { jobs = { a = { gpu = "H100:4" } } }
		module "plain" {
		  source = "./gang"
		  nodes  = 1
		  gpu    = "H100:2"

		  depends_on = [module.each] # Otherwise its values could be in local.jobs.
		}
		module "each" {
		  source   = "./gang"
		  for_each = local.jobs
		  project  = try(each.value.project, null)
		  nodes    = 1
		  gpu      = each.value.gpu
		  wait     = "1h"
		}`, dibstest.Node("gpu-01", "H100", 8), dibstest.Node("small", "T4", 1))
	if err := os.CopyFS(filepath.Join(w.Dir, "gang"), os.DirFS(acctest.Root("modules", "gang"))); err != nil {
		t.Fatal(err)
	}
	fleet.MustReserve("T4:1")
	fleet.MustReserve("T4:1", dibstest.Detached("1h"))
	p := plan(t, w).isQuiet()
	p.checks(0, "H100 8 0 6 2", "The plan fits")

	fleet.MustReserve("H100:1")
	fleet.MustReserve("H100:8", dibstest.Detached("1h"))
	p.checks(3, "2 waiters of other projects, of whom at least one")
}

func TestOnlyAnExpressionThatMayBeUnknownLeavesAProjectOrAGroupUndecided(t *testing.T) {
	t.Parallel()
	p := plan(t, eightCards(t).Workspace(`
		resource "dibs_token" "t" {
		  name = "ci"
		  role = "viewer"
		}
		variable "inside" { default = true }
		variable "project" { default = null }
		resource "terraform_data" "late" { input = "ml" }
		locals { late = terraform_data.late.output }
		resource "dibs_resource_group" "g" { bundles = [{ "GPU/H100/count" = 8 }] }
		`+claim("a", 1, "project = var.project", "resource_group = var.inside ? dibs_resource_group.g.id : null")+
		claim("b", 1, "project = local.late")+
		claim("c", 1, `resource_group = dibs_resource_group.g.status == "" ? dibs_resource_group.g.id : null`)))
	report := clitest.Decode[forecast.Report](t, p.Run(t, "check", "-", "--json").Expect(t, 3).Stdout)
	for i, want := range []string{"fits []", "undecided [project]", "undecided [resource_group]", "fits []"} {
		if got := report.Changes[i]; fmt.Sprint(got.Verdict, " ", got.Unknown) != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestAllowQueuePassesAGroupThatQueuesWithWhatIsInsideIt(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	holder := fleet.MustReserve("H100:8")
	w := fleet.Workspace(`
		resource "dibs_resource_group" "g" {
		  bundles = [{ "GPU/H100/count" = 4 }]
		  wait    = "1h"
		}` + "\n" + claim("a", 4, "resource_group = dibs_resource_group.g.id"))
	p := plan(t, w)
	p.checks(2, "(busy)", "check with --allow-queue")
	allowed := p.Run(t, "check", "-", "--allow-queue").Expect(t, 0)
	expectSays(t, allowed.Stdout, "H100 0 0 4 -4", "dibs_resource_group.g (create) would wait in the queue",
		"for up to 1h", "The plan fits", "served in time")

	apply := w.Start("apply", "plan.out")
	apply.Await("Creating...")
	dibstest.Delete[api.Reservation](fleet.Fleet, holder.ID)
	if output, err := apply.Wait(); err != nil {
		t.Errorf("%v:\n%s", err, output)
	}
}

func TestAllowQueuePassesOnlyWhatOthersCanMakeRoomFor(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("a", "H100", 8), dibstest.Node("b", "T4", 1))
	dibstest.Create(fleet, api.Project{Name: "ml", Quota: &api.Quota{Devices: map[string]float64{"H100": 4}}})
	fleet.MustReserve("H100:4", dibstest.InProject("ml"))
	own := forecast.Read(fleet.MustReserve("T4:1"), nil)
	hour, ml := dibstest.Waiting("1h"), dibstest.InProject("ml")
	create := func(r api.Reservation) forecast.Change {
		return forecast.Change{Address: "r", Action: forecast.Create, After: forecast.Read(r, nil)}
	}
	waitsForItself := create(dibstest.GPUs("T4:1", hour))
	waitsForItself.Action, waitsForItself.Before = forecast.CreateFirst, own

	for name, c := range map[string]struct {
		change forecast.Change
		want   forecast.Verdict
	}{
		"busy":                   {create(dibstest.GPUs("H100:8", hour)), forecast.Fits},
		"quota that comes back":  {create(dibstest.GPUs("H100:2", hour, ml)), forecast.Fits},
		"the default wait":       {create(dibstest.GPUs("H100:8", dibstest.Waiting("5s"))), forecast.DoesNotFit},
		"infeasible":             {create(dibstest.GPUs("A100:1", hour)), forecast.DoesNotFit},
		"larger than its quota":  {create(dibstest.GPUs("H100:5", hour, ml)), forecast.DoesNotFit},
		"behind its predecessor": {waitsForItself, forecast.DoesNotFit},
	} {
		snapshot := must(fleet.Client.Fleet(t.Context()))
		got := must(forecast.CheckAllowingQueue(t.Context(), snapshot, []forecast.Change{c.change}, 10, nil))
		if got.Verdict != c.want || (got.Changes[0].Queues != nil) != (c.want == forecast.Fits) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAllowQueueDoesNotPassAPlanThatBlocksItself(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("a", "H100", 8), dibstest.Node("b", "T4", 8), dibstest.Node("c", "L4", 8))
	dibstest.Create(fleet, api.Project{Name: "ml", Quota: &api.Quota{Devices: map[string]float64{"H100": 4}}})
	held := fleet.MustReserve("T4:8")
	group := dibstest.Create(fleet, api.ResourceGroup{Bundles: []api.Bundle{{"GPU/L4/count": 4}}})
	inGroup := func(r *api.Reservation) { r.ResourceGroup = &group.ID }
	fleet.MustReserve("L4:4", inGroup)
	snapshot := must(fleet.Client.Fleet(t.Context()))
	hour, ml := dibstest.Waiting("1h"), dibstest.InProject("ml")

	const blocksItself = "other claims of this configuration"
	for name, c := range map[string]struct {
		count   int
		claim   api.Reservation
		kept    []string
		refused string
	}{
		"on free cards":              {3, dibstest.GPUs("H100:4", hour), nil, blocksItself},
		"with short leases":          {3, dibstest.GPUs("H100:4", hour, dibstest.TTL("10m")), nil, ""},
		"with long leases":           {3, dibstest.GPUs("H100:4", hour, dibstest.TTL("2h")), nil, blocksItself},
		"two behind another":         {2, dibstest.GPUs("T4:4", hour), nil, ""},
		"three behind another":       {3, dibstest.GPUs("T4:4", hour), nil, blocksItself},
		"behind one it keeps":        {1, dibstest.GPUs("T4:4", hour), []string{held.ID}, blocksItself},
		"two in a group":             {2, dibstest.GPUs("L4:2", hour, inGroup), nil, ""},
		"three in a group":           {3, dibstest.GPUs("L4:2", hour, inGroup), nil, blocksItself},
		"together over quota":        {2, dibstest.GPUs("H100:3", hour, ml), nil, blocksItself},
		"larger than its quota":      {1, dibstest.GPUs("H100:5", hour, ml), nil, "whole quota"},
		"of a model that is missing": {1, dibstest.GPUs("B200:1", hour), nil, "no release could make room"},
	} {
		changes := make([]forecast.Change, c.count)
		for i := range changes {
			after := forecast.Read(c.claim, nil)
			changes[i] = forecast.Change{Address: fmt.Sprint("r", i), Action: forecast.Create, After: after}
		}
		got := must(forecast.CheckAllowingQueue(t.Context(), snapshot, changes, 10, c.kept))
		want := forecast.DoesNotFit
		if c.refused == "" {
			want = forecast.Fits
		}
		if got.Verdict != want || !strings.Contains(fmt.Sprint(got.Changes), c.refused) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAPipelineChecksAProviderWithForEachOneSiteAtATime(t *testing.T) {
	t.Parallel()
	acctest.NeedsOpenTofu(t, "for_each on a provider")
	east := dibstest.LocalFile.New(t, dibstest.Node("gpu-01", "H100", 8))
	west := dibstest.LocalFile.New(t, dibstest.Node("gpu-01", "H100", 2))
	sites := fmt.Sprintf(`
		provider "dibs" {
		  alias    = "site"
		  for_each = { east = %q, west = %q }
		  database = each.value
		}`, east.Database, west.Database)
	job := claim("job", 4, `for_each = toset(["east", "west"])`, "provider = dibs.site[each.key]")
	p := plan(t, acctest.Of(t, east).Workspace(sites+"\n"+job))
	p.checks(1, `"dibs.site" has for_each`, "--target")
	p.Run(t, "check", "-", "--provider=dibs.site").Expect(t, 1, "has for_each")
	p.Run(t, "check", "-", `--target=dibs_reservation.job["east"]`).Expect(t, 0)
	p.Run(t, "check", "-", `--target=dibs_reservation.job["west"]`, "--database", west.Database).Expect(t, 2)
	p.Run(t, "check", "-", "--target=dibs_reservation.job[west]").Expect(t, 1, "Unknown target")
}
