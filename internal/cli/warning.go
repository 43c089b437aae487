package cli

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
)

// warnOfDatabase prints a warning about the database, if there is one, on standard error.
//
// With --json, a program may read standard error as one JSON error. So the warning is kept for
// [app.printDeferredWarning], which [Run] calls only after a success.
func (a *app) warnOfDatabase(warning string) {
	switch {
	case warning == "":
	case a.json:
		a.deferredWarning = warning
	default:
		a.notef("Warning: %s", warning)
	}
}

func (a *app) printDeferredWarning() {
	if a.deferredWarning != "" {
		// There is nowhere left to report a failure.
		_ = output.WriteJSON(a.Stderr, map[string]string{"warning": a.deferredWarning})
	}
}

// healthWarner returns a function that is given each reading of one claim, and reports each change in its health.
// With --json it reports nothing, since the claim that is printed has its health.
func (a *app) healthWarner() func(claims.Claim) {
	var health claims.HealthWatch
	return func(c claims.Claim) {
		change := health.Change(c, claims.RepairAdvice)
		switch {
		case change == "" || a.json:
		case c.IsDegraded():
			a.notef("Warning: %s", change)
		default:
			a.notef("%s", change)
		}
	}
}
