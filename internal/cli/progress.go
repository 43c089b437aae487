package cli

import (
	"fmt"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
)

// eraseLine moves a terminal's cursor to the start of its line, and clears the line.
const eraseLine = "\r\x1b[K"

// queueProgress tells where a waiting claim stands. It prints the expected start whenever that changes noticeably.
// At a terminal it also prints the reason whenever that changes, and below them one line with the position, which
// is written over at each update.
type queueProgress struct {
	app        *app
	lastReason string
	// lastStart is the expected start that was last printed. It is zero if none was, or it was then withdrawn.
	lastStart time.Time
	// inOutage says that the user has been told of an outage, and not yet of its end.
	inOutage bool
	// clockWarned says that the user has been told that the ledger's clock is ahead.
	clockWarned bool
	// lineShown says that the line with the position is on the screen.
	lineShown bool
}

func (p *queueProgress) show(standing api.Standing) {
	if p.app.json {
		return
	}
	p.clear()
	if standing.Code == api.Unavailable {
		p.showOutage(standing)
		return
	}
	if p.inOutage {
		p.inOutage = false
		p.app.notef("dibs is back, and the claim is at position %d in the queue.", standing.Position)
	}
	p.warnOfClock(standing)
	if !p.app.Terminal {
		p.showExpectedStart(standing)
		return
	}
	reason := hint.CommandLine.Standing(standing)
	if reason != p.lastReason {
		p.lastReason = reason
		p.app.notef("%s", reason)
	}
	p.showExpectedStart(standing)
	fmt.Fprintf(p.app.Stderr, "Waiting at position %d, for up to %s more.",
		standing.Position, output.TimeLeft(standing))
	p.lineShown = true
}

// showOutage speaks once for each outage. It does so in a log too, where silence would look like an ordinary wait.
func (p *queueProgress) showOutage(standing api.Standing) {
	if p.inOutage {
		return
	}
	p.inOutage = true
	p.app.notef("%s. %s", standing.Title, standing.Reason)
}

// warnOfClock speaks once if the ledger's clock is ahead, since the wait would then go on with no sign of why.
func (p *queueProgress) warnOfClock(standing api.Standing) {
	ledgerNow := standing.GivesUpAt.Add(-time.Duration(standing.SecondsLeft * float64(time.Second)))
	if p.clockWarned || time.Until(ledgerNow) <= api.MaxClockAhead {
		return
	}
	p.clockWarned = true
	p.app.notef("Warning: The ledger's clock shows %s, which is ahead of this machine's. "+
		"If the ledger's is wrong, no lease ends and no wait runs out. Run dibs status to find out.",
		output.Time(ledgerNow))
}

func (p *queueProgress) showExpectedStart(standing api.Standing) {
	if !startHasMoved(p.lastStart, standing) {
		return
	}
	p.lastStart = standing.ExpectedStart
	if p.lastStart.IsZero() {
		p.app.notef("A start before the wait runs out is no longer expected.")
		return
	}
	p.app.notef("Expected to start at %s, if nobody else arrives, leaves or renews.", output.ExpectedStart(standing))
}

// startHasMoved reports whether an expected start has appeared, has gone, or differs from the one before
// by at least a minute and a tenth of the time until then.
func startHasMoved(before time.Time, standing api.Standing) bool {
	if before.IsZero() || standing.ExpectedStart.IsZero() {
		return !before.Equal(standing.ExpectedStart)
	}
	return standing.ExpectedStart.Sub(before).Abs() >= max(time.Minute, output.TimeToStart(standing)/10)
}

func (p *queueProgress) clear() {
	if p.lineShown {
		fmt.Fprint(p.app.Stderr, eraseLine)
	}
	p.lineShown = false
}
