package cli

import (
	"strings"
	"testing"
)

func TestACommandMayChooseItsExitStatus(t *testing.T) {
	var stderr strings.Builder
	a := &app{Process: Process{Stderr: &stderr}}
	if status := a.report(a.rootCommand(), &exitError{status: 2}); status != 2 || stderr.Len() > 0 {
		t.Errorf("got %d and %q", status, &stderr)
	}
}
