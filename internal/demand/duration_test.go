package demand_test

import (
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

func TestDurationsHaveUnitsUpToWeeks(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0":     0,
		"0s":    0,
		"250ms": 250 * time.Millisecond,
		"1800s": 30 * time.Minute,
		"1h30m": 90 * time.Minute,
		"0.1h":  6 * time.Minute,
		"7d":    168 * time.Hour,
		"1w":    168 * time.Hour,
		"1d12h": 36 * time.Hour,
		"3650d": 87600 * time.Hour,
	} {
		if got, problems := demand.Duration(api.Root, text); got != want || problems != nil {
			t.Errorf("%s: got %v, %v; want %v", text, got, problems, want)
		}
	}
}

func TestAMisspeltDurationGetsItsRightSpelling(t *testing.T) {
	const general = "a number and a unit"
	for text, want := range map[string]string{
		"30 minutes":             `Write "30m"`,
		"1 Hour 30 min":          `Write "1h30m"`,
		"2 days":                 `Write "2d"`,
		"5S":                     `Write "5s"`,
		" 5s":                    `Write "5s"`,
		"30":                     general,
		"":                       general,
		"1,5h":                   general,
		"P1M":                    general,
		"2 months":               general,
		"1e3s":                   general,
		"-5s":                    "negative",
		"3651d":                  "limit of 3650d",
		strings.Repeat("1s", 17): "limit of 32 bytes",
	} {
		_, problems := demand.Duration(api.Root, text)
		if len(problems) != 1 || !strings.Contains(problems[0].Detail, want) {
			t.Errorf("%q: got %v, want %q", text, problems, want)
		}
	}
}

func FuzzDuration(f *testing.F) {
	f.Add("1h30m")
	f.Add("30 minutes")
	f.Fuzz(func(t *testing.T, text string) {
		got, problems := demand.Duration(api.Root, text)
		want, err := time.ParseDuration(text)
		if len(problems) == 0 && (got < 0 || err == nil && (got-want).Abs() > time.Millisecond) {
			t.Errorf("%q: got %v, and Go reads %v", text, got, want)
		}
	})
}
