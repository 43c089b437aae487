package replica_test

import (
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/replica"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

func TestARecordThatIsNewerThanTheViewIsNotShownPastItsEnd(t *testing.T) {
	now := time.Date(2027, time.January, 5, 9, 0, 0, 0, time.UTC)
	for end, want := range map[time.Time]api.ClaimState{
		now:                       api.StateExpired,
		now.Add(time.Microsecond): api.StateGranted,
		{}:                        api.StateGranted,
	} {
		shown, exists := replica.View{Now: now}.Current(store.Record{State: api.StateGranted, EndsAt: end})
		if !exists || shown.State != want {
			t.Errorf("a lease that ends at %v is shown as %q, want %q", end, shown.State, want)
		}
	}
}
