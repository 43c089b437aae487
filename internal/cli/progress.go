package cli

import (
	"fmt"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
)

// eraseLine moves a terminal's cursor to the start of its line, and clears the line.
const eraseLine = "\r\x1b[K"

// queueProgress tells someone at a terminal where a waiting claim stands. It prints the reason
// whenever that changes. Below it, one line with the position is written over at each update.
type queueProgress struct {
	app        *app
	lastReason string
	// lineShown says that the line with the position is on the screen.
	lineShown bool
}

func (p *queueProgress) show(standing api.Standing) {
	if !p.app.Terminal || p.app.json {
		return
	}
	p.clear()
	reason := hint.CommandLine.Standing(standing)
	if reason != p.lastReason {
		p.lastReason = reason
		p.app.notef("%s", reason)
	}
	fmt.Fprintf(p.app.Stderr, "Waiting at position %d, for up to %s more.",
		standing.Position, output.TimeLeft(standing))
	p.lineShown = true
}

func (p *queueProgress) clear() {
	if p.lineShown {
		fmt.Fprint(p.app.Stderr, eraseLine)
	}
	p.lineShown = false
}
