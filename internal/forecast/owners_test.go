package forecast_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestAPlanIsWarnedOfWhatTheRulesForOwnersRefuse(t *testing.T) {
	t.Parallel()
	fleet := dibstest.Mode{Engine: dibstest.SQLite, Network: true}.New(t, dibstest.Node("a", "H100", 8))
	dibstest.Create(fleet, api.Project{Name: "ml", OwnersOnly: new(true)})
	settings := fleet.Settings
	settings.Token = dibstest.Create(fleet, api.Token{Name: "grace", Role: api.Member, Project: new("ml")}).Secret
	grace := must(connect.Open(settings, connect.Hooks{}))
	t.Cleanup(func() { _ = grace.Close() })
	of := func(owner string) api.Reservation {
		return dibstest.GPUs("H100:1", dibstest.InProject("ml"), func(r *api.Reservation) { r.Owner = owner })
	}
	read := func(claim api.Reservation) *forecast.Object { return forecast.Read(claim, nil) }
	adas, own := read(dibstest.Create(fleet, of("ada"))), read(dibstest.Create(fleet, of("grace")))

	const notOwn, notAdmin = "Another owner's claim", "Only an administrator sets another owner"
	for name, c := range map[string]struct {
		change  forecast.Change
		refusal string
	}{
		"create for another": {creating(of("ada")), notAdmin},
		"give away":          {forecast.Change{Action: forecast.Update, Before: own, After: read(of("ada"))}, notAdmin},
		"edit another's":     {forecast.Change{Action: forecast.Update, Before: adas, After: read(of(""))}, notOwn},
		"replace another's":  {forecast.Change{Action: forecast.Replace, Before: adas, After: read(of(""))}, notOwn},
		"release another's":  {forecast.Change{Action: forecast.Delete, Before: adas}, notOwn},
		"edit one's own":     {forecast.Change{Action: forecast.Update, Before: own, After: read(of("grace"))}, ""},
		"release one's own":  {forecast.Change{Action: forecast.Delete, Before: own}, ""},
	} {
		preview := forecast.NewPreview(grace.Client.Fleet)
		preview.ReadCallerWith(grace.Client.Caller)
		warned := textOf(preview.Add(t.Context(), c.change))
		c.change.Address = "claim"
		snapshot := must(grace.Client.Fleet(t.Context()))
		checked := must(forecast.Check(t.Context(), snapshot, []forecast.Change{c.change}, 10)).Changes[0].Refusal
		switch {
		case c.refusal == "" && (warned != "" || checked != nil):
			t.Errorf("%s: the plan says %q, and the check %v", name, warned, checked)
		case c.refusal != "" && (checked == nil || checked.Title != c.refusal):
			t.Errorf("%s: the check says %v", name, checked)
		case c.refusal != "":
			expectSays(t, warned, c.refusal, checked.Detail)
		}
	}
}

func TestTerraformHandsAClaimOverAndWarnsWhenItsOwnersTokenGoes(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t, dibstest.Node("gpu-01", "H100", 8))
	w := fleet.Workspace(claim("a", 8, `name = "train"`, `owner = "LAB\\ada"`))
	w.Write("token.tf", `resource "dibs_token" "ada" {
		name  = "ada"
		role  = "viewer"
		owner = "LAB\\ada"
	}`)
	w.Apply()
	created := dibstest.Find[api.Reservation](fleet.Fleet, "train")
	w.Write("token.tf", "")
	expectSays(t, w.Apply(), "Warning", `reservation "train" of project "default"`, `--owner 'LAB\ada'`)

	w.Write("owner_override.tf", `resource "dibs_reservation" "a" { owner = "grace" }`)
	w.Apply()
	if got := dibstest.Find[api.Reservation](fleet.Fleet, "train"); got.ID != created.ID || got.Owner != "grace" {
		t.Errorf("got %+v", got)
	}
}
