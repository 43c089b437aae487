package ownership_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ownership"
)

func TestAClaimWithNoOwnerIsOpenToItsProject(t *testing.T) {
	t.Parallel()
	ada := api.Caller{Role: api.Member, Project: "ml", Owner: "ada", OwnersOnly: true}
	old := ownership.Claim{Kind: api.KindReservation, Name: "train", Project: "ml"}
	if err := ownership.CheckChange(ada, old); err != nil {
		t.Errorf("changing it: %v", err)
	}
	if err := ownership.CheckNewOwner(ada, old, "ada"); err != nil {
		t.Errorf("making it one's own: %v", err)
	}
	if err := ownership.CheckNewOwner(ada, old, "grace"); !api.HasCode(err, api.Forbidden) {
		t.Errorf("giving it away: %v", err)
	}
}

func TestWhomToAskNamesEachOtherOwnerOnce(t *testing.T) {
	t.Parallel()
	holders := []api.Holder{
		{Name: "a", Owner: "ada"}, {Name: "mine", Owner: "me"}, {Project: "hidden"},
		{Name: "g", Owner: "grace"}, {Name: "b", Owner: "ada"},
	}
	const want = `You can ask "ada" (owner of "a" and "b") and "grace" (owner of "g").`
	if got := ownership.WhomToAsk(holders, "me"); got != want {
		t.Errorf("got %s", got)
	}
}
