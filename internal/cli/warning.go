package cli

import "github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"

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
