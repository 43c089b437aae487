package replica

import "github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"

// ClockReset is the reset that would bring the transaction's time back to the real one.
func (t *Txn) ClockReset() state.ClockReset {
	return state.ClockReset{From: t.Now, To: t.tx.Current().RealTime()}
}

// SetClockBack gives the real time to the rest of the transaction. The write that calls it must not fail afterwards,
// and must return the changes that correct the times of claims and tokens.
func (t *Txn) SetClockBack() {
	t.tx.SetClockBack()
	t.Now = t.tx.Current().Clock
}
