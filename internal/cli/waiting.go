package cli

import (
	"fmt"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// queueProgress tells someone at a terminal where a claim stands: its reason
// whenever that changes, above one line that is written over.
type queueProgress struct {
	app    *app
	reason string
	shown  bool
}

const eraseLine = "\r\x1b[K"

func (a *app) queueProgress() *queueProgress { return &queueProgress{app: a} }

func (p *queueProgress) show(standing api.Standing) {
	if !p.app.Terminal || p.app.json {
		return
	}
	p.clear()
	if standing.Reason != p.reason {
		p.reason = standing.Reason
		p.app.notef("%s", p.reason)
	}
	fmt.Fprintf(p.app.Stderr, "Waiting at position %d, for up to %s more.", standing.Position, timeLeft(standing))
	p.shown = true
}

func (p *queueProgress) clear() {
	if p.shown {
		fmt.Fprint(p.app.Stderr, eraseLine)
	}
	p.shown = false
}

func timeLeft(standing api.Standing) string {
	return spell.Duration(time.Duration(standing.SecondsLeft * float64(time.Second)).Round(time.Second))
}
