package datasources_test

import (
	"slices"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestUsageHasAnAttributeForEachKey(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t)
	fleet.Clock.Set(time.Date(2020, time.March, 31, 20, 0, 0, 0, time.UTC))
	dibstest.Create(fleet.Fleet, dibstest.Server())
	dibstest.Create(fleet.Fleet, dibstest.Node("a", "H100", 8))
	fleet.MustReserve("H100:3", func(r *api.Reservation) { r.Labels = map[string]string{"team": "x"} })
	fleet.Clock.Resume()

	w := fleet.Workspace(`
		data "dibs_usage" "march" {
			month     = "2020-03"
			time_zone = "europe/berlin"
			group_by  = ["model", "label:team"]
		}
		locals { item = one(data.dibs_usage.march.items) }
		output "found" {
			value = [
				local.item.model, local.item.labels.team, tostring(local.item.project == null),
				tostring(local.item.card_hours), tostring(data.dibs_usage.march.total.card_hours),
				data.dibs_usage.march.to,
			]
		}`)
	w.Apply()
	want := []string{"H100", "x", "true", "6", "6", "2020-03-31T22:00:00Z"}
	if found := acctest.Output[[]string](w, "found"); !slices.Equal(found, want) {
		t.Errorf("found %q, want %q", found, want)
	}
}

func TestUsageIsValidatedOfflineAndSkipsUnknownValues(t *testing.T) {
	t.Parallel()
	diagnostics := acctest.New(t).Workspace(`
		variable "later" { type = string }
		data "dibs_usage" "unknown" {
			from      = var.later
			time_zone = var.later
			owner     = var.later
			group_by  = ["project", var.later, var.later]
		}
		data "dibs_usage" "wrong" {
			month    = "December"
			owner    = ""
			group_by = ["project", "onwer"]
		}
		data "dibs_usage" "unset" {
			month     = ""
			from      = ""
			to        = ""
			time_zone = ""
		}`).Validate()
	var summaries []string
	for _, diagnostic := range diagnostics {
		summaries = append(summaries, diagnostic.Summary)
	}
	slices.Sort(summaries)
	want := []string{
		"Empty from", "Empty month", "Empty owner", "Empty time_zone", "Empty to", "Invalid month", "Unknown key",
	}
	if !slices.Equal(summaries, want) {
		t.Errorf("got %q, want %q", summaries, want)
	}
}
