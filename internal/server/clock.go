package server

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// clockLog writes one line when the ledger's clock is found to be ahead of the real one, and one when that is over.
type clockLog struct {
	log      *slog.Logger
	reported atomic.Bool
}

func (c *clockLog) observe(ahead time.Duration) {
	switch {
	case ahead > api.MaxClockAhead && c.reported.CompareAndSwap(false, true):
		c.log.Warn("the ledger's clock is ahead of the real one, so no lease ends and no wait runs out; "+
			"check that the database host's clock is right, and then run `dibs clock reset`",
			"ahead", ahead.Round(time.Second).String())
	case ahead == 0 && c.reported.CompareAndSwap(true, false):
		c.log.Info("the ledger's clock is running again")
	}
}
