package forecast

import (
	"context"
	"fmt"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const clockAheadTitle = "The ledger's clock is ahead"

// CheckClock warns if the ledger's clock is ahead of the real one. It is for a plan that changes nothing, and so
// never fetches the fleet. One preview reads the status at most once, and gives at most one such warning.
func (p *Preview) CheckClock(ctx context.Context, readStatus func(context.Context) (api.Status, error)) []Finding {
	if p == nil || p.clockChecked.Swap(true) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	status, _ := readStatus(ctx) // A plan can do without it, and its other calls report what is wrong.
	return clockFindings(secondsToDuration(status.ClockAheadSeconds))
}

// clockFindings has a warning unless the clock is ahead by nothing.
func clockFindings(ahead time.Duration) []Finding {
	if ahead == 0 {
		return nil
	}
	return []Finding{{Problem: api.Problem{Summary: clockAheadTitle, Detail: clockAheadNote(ahead)}}}
}

func clockAheadNote(ahead time.Duration) string {
	const format = "The ledger's clock is %s ahead of the real one, and stands still until that has caught up. " +
		"Meanwhile no lease ends, no booking starts and no wait runs out. " +
		"An administrator can bring it back with `dibs clock reset`."
	return fmt.Sprintf(format, spell.Duration(ahead.Round(time.Minute)))
}

func secondsToDuration(seconds float64) time.Duration {
	return time.Duration(seconds * float64(time.Second)).Round(time.Microsecond)
}
