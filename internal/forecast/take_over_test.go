package forecast_test

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestTakingOverAClaimOfTheSameStateIsWarnedOfOnceInEitherOrder(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("a", "H100", 8))
	wanted := dibstest.GPUs("H100:8", dibstest.Named("train"), takingOver)
	old := dibstest.Create(fleet, wanted)
	for _, newIsPlannedFirst := range []bool{true, false} {
		preview := previewOf(fleet)
		var text string
		if newIsPlannedFirst {
			text = textOf(preview.Add(t.Context(), creating(wanted)))
		}
		preview.Refreshed(api.KindReservation, old.ID, "train")
		preview.Planned(old.ID)
		text += textOf(preview.KeepClaim(old.ID))
		if !newIsPlannedFirst {
			text += textOf(preview.Add(t.Context(), creating(wanted)))
		}
		if strings.Count(text, "give one of them another name") != 1 {
			t.Errorf("with the new one first (%v), got %q", newIsPlannedFirst, text)
		}
	}
}
