package forecast_test

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

const (
	mayLose     = "Unless create_before_destroy is set, replacing this claim may lose its hardware"
	failsFirst  = "If create_before_destroy is set, this replacement fails"
	takeOverOwn = "the new claim takes over the old one's hardware"
)

func takingOver(r *api.Reservation) { r.IfExists, r.Origin = new(api.IfExistsTakeOver), new("here") }

func previewOf(fleet *dibstest.Fleet) *forecast.Preview {
	preview := forecast.NewPreview(fleet.Client.Fleet)
	preview.ReadClaimsWith(forecast.ClaimReaderOf(fleet.Client))
	return preview
}

func textOf(findings []forecast.Finding) string {
	var text strings.Builder
	for _, finding := range findings {
		text.WriteString(finding.Summary + "\n" + finding.Detail + "\n")
	}
	return text.String()
}

// ifReplaced is what a plan says of a claim when -replace names a resource of its kind, labelled train.
func ifReplaced[T api.Object](t *testing.T, fleet *dibstest.Fleet, before, after T) string {
	preview := previewOf(fleet)
	preview.ExpectReplacements([]string{"dibs_" + string(before.Kind()) + ".train"})
	return textOf(preview.IfReplaced(t.Context(), forecast.Read(before, nil), forecast.Read(after, nil)))
}

func creating(r api.Reservation) forecast.Change {
	return forecast.Change{Action: forecast.Create, After: forecast.Read(r, nil)}
}

func TestATaintedClaimThatIsTakenOverIsJudgedAsAReplacement(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("a", "H100", 8))
	wanted := dibstest.GPUs("H100:8", dibstest.Named("train"), takingOver)
	old := dibstest.Create(fleet, wanted)
	fleet.MustReserve("H100:8", dibstest.Detached("1h"))
	if findings := previewOf(fleet).Add(t.Context(), creating(wanted)); findings != nil {
		t.Errorf("a killed apply's own leftover gets %v", findings)
	}

	preview := previewOf(fleet)
	preview.Refreshed(api.KindReservation, old.ID, "train")
	expectSays(t, textOf(preview.Add(t.Context(), creating(wanted))), mayLose+" (busy)", takeOverOwn)
}

func TestAnotherClaimsNameDoesNotHideAForcedReplacement(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("a", "H100", 8))
	fleet.MustReserve("H100:1", dibstest.Named("train"))
	wanted := dibstest.GPUs("H100:7", dibstest.Named("train-prod"))
	old := dibstest.Create(fleet, wanted)
	fleet.MustReserve("H100:7", dibstest.Detached("1h"))
	expectSays(t, ifReplaced(t, fleet, old, wanted), mayLose, "under a name that it already has", failsFirst)
}

func TestCreatingFirstIsTriedWhateverTheName(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("a", "H100", 8))
	dibstest.Create(fleet, api.Project{Name: "ml"})
	old := fleet.MustReserve("H100:8", dibstest.Named("train"))
	inOtherProject := dibstest.GPUs("H100:8", dibstest.Named("train"), takingOver, dibstest.InProject("ml"))
	for _, wanted := range []api.Reservation{
		dibstest.GPUs("H100:8"), dibstest.GPUs("H100:8", dibstest.Named("renamed"), takingOver), inOtherProject,
	} {
		change := creating(wanted)
		change.Action, change.Before = forecast.Replace, forecast.Read(old, nil)
		text := textOf(previewOf(fleet).Add(t.Context(), change))
		expectSays(t, text, failsFirst+" (busy)")
		expectNo(t, text, mayLose)
	}
	fleet.MustReserve("H100:8", dibstest.Detached("1h"))
	expectSays(t, ifReplaced(t, fleet, old, inOtherProject), mayLose, "cannot take over the old one")
}

func TestNoTakeOverIsPromisedToAGroupWithReservationsInside(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("a", "H100", 8))
	wanted := api.ResourceGroup{
		Claim:   api.Claim{Name: new("train"), IfExists: new(api.IfExistsTakeOver)},
		Bundles: []api.Bundle{{"GPU/H100/count": 8}},
	}
	old := dibstest.Create(fleet, wanted)
	fleet.MustReserve("H100:1", func(r *api.Reservation) { r.ResourceGroup = &old.ID })
	fleet.MustReserve("H100:8", dibstest.Detached("1h"))
	expectSays(t, ifReplaced(t, fleet, old, wanted), mayLose, "cannot take over the old one", failsFirst+" (in_use)")
}

func TestAReplacementThatLeavesItsHardwareToAWaiterIsWarnedOf(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("a", "H100", 8))
	old := fleet.MustReserve("H100:4")
	dibstest.Create(fleet, dibstest.Node("b", "H100", 4))
	if text := ifReplaced(t, fleet, old, dibstest.GPUs("H100:4")); text != "" {
		t.Errorf("with no waiter, got %s", text)
	}
	fleet.MustReserve("H100:8", dibstest.Named("rival"), dibstest.Detached("1h"))
	expectSays(t, ifReplaced(t, fleet, old, dibstest.GPUs("H100:4")),
		mayLose, `goes to the waiting reservation "rival"`)
}

func TestOnlyItsOwnerIsPromisedAClaim(t *testing.T) {
	t.Parallel()
	fleet := dibstest.Mode{Engine: dibstest.LocalFile.Engine, Network: true}.New(t, dibstest.Node("a", "H100", 8))
	fleet.MustReserve("H100:8", dibstest.Named("granted"))
	fleet.MustReserve("H100:8", dibstest.Named("waiting"), dibstest.Detached("1h"))
	as := func(role api.Role) *client.Client {
		settings := fleet.Settings
		settings.Token = dibstest.Create(fleet, api.Token{Name: string(role), Role: role}).Secret
		connection := must(connect.Open(settings, connect.Hooks{}))
		t.Cleanup(func() { _ = connection.Close() })
		return connection.Client
	}
	checkAs := func(dibs *client.Client, name string) forecast.Outcome {
		changes := []forecast.Change{creating(dibstest.GPUs("H100:8", dibstest.Named(name), takingOver))}
		changes[0].Address = "new"
		snapshot := must(dibs.Fleet(t.Context()))
		if err := forecast.ReadExisting(t.Context(), snapshot, changes, forecast.ClaimReaderOf(dibs)); err != nil {
			t.Fatal(err)
		}
		return must(forecast.Check(t.Context(), snapshot, changes, 10)).Changes[0]
	}

	other := as(api.Admin)
	for _, name := range []string{"granted", "waiting"} {
		_, err := client.Create(t.Context(), other, dibstest.GPUs("H100:8", dibstest.Named(name), takingOver))
		dibstest.ExpectError(t, err, api.Conflict, "Use a token with the same owner")
		if got := checkAs(other, name).Refusal; got == nil || got.Detail != api.ErrorOf(err).Detail {
			t.Errorf("%s: the forecast is %v, and the service says %v", name, got, err)
		}
	}
	asViewer := checkAs(as(api.Viewer), "granted")
	expectSays(t, string(asViewer.Verdict)+" "+strings.Join(asViewer.Notes, " "), "fits", "any other owner is refused")
}
