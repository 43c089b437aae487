package cli

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

func TestTheExpectedStartIsPrintedAgainOnlyWhenItMovesNoticeably(t *testing.T) {
	var printed strings.Builder
	progress := queueProgress{app: &app{Process: Process{Stderr: &printed, Terminal: true}}}
	now := time.Date(2027, time.January, 5, 9, 0, 0, 0, time.UTC)
	const unknown = -1
	for _, seconds := range []int{unknown, 3600, 3600, 3900, 4200, 90, 40, unknown, unknown, 40} {
		standing := api.Standing{Code: api.Busy, GivesUpAt: now.Add(2 * time.Hour), SecondsLeft: 7200}
		if seconds != unknown {
			standing.ExpectedStart = now.Add(time.Duration(seconds) * time.Second)
		}
		progress.show(standing)
	}
	got := regexp.MustCompile(`\(in \w+\)|no longer expected`).FindAllString(printed.String(), -1)
	want := []string{"(in 1h)", "(in 1h10m)", "(in 1m30s)", "no longer expected", "(in 40s)"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALogGetsTheExpectedStartAndOneWarningOfAClockThatIsAhead(t *testing.T) {
	for ahead, wantWarnings := range map[time.Duration]int{0: 0, 24 * time.Hour: 1} {
		var printed strings.Builder
		progress := queueProgress{app: &app{Process: Process{Stderr: &printed}}}
		now := time.Now().Add(ahead)
		standing := api.Standing{
			Code: api.Busy, GivesUpAt: now.Add(2 * time.Hour), SecondsLeft: 7200, ExpectedStart: now.Add(time.Hour),
		}
		progress.show(standing)
		progress.show(standing)
		log := printed.String()
		if strings.Count(log, "Expected to start") != 1 || strings.Count(log, "Warning") != wantWarnings {
			t.Errorf("with a clock %v ahead, the log has:\n%s", ahead, log)
		}
	}
}
