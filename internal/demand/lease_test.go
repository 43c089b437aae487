package demand_test

import (
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

func TestATimeIsTheSameInAnyZone(t *testing.T) {
	want := time.Date(2027, time.January, 5, 14, 0, 0, 0, time.UTC)
	for _, text := range []string{
		"2027-01-05T14:00:00Z", "2027-01-05t14:00:00z", "2027-01-05T19:30:00+05:30", "2027-01-05T14:00:00.000Z",
	} {
		if got, problems := demand.Instant(api.Root, text); !got.Equal(want) || problems != nil {
			t.Errorf("%s: got %v, %v", text, got, problems)
		}
	}
}

func TestAMisspeltTimeGetsItsRightSpelling(t *testing.T) {
	for text, want := range map[string]string{
		"2027-01-05T14:00:00":      `no zone. Write "2027-01-05T14:00:00Z"`,
		"2027-01-05":               `no zone. Write "2027-01-05T00:00:00Z"`,
		"2027-01-05 14:00 UTC":     `Write "2027-01-05T14:00:00Z".`,
		"2027-01-05T14:00:00+0100": `Write "2027-01-05T14:00:00+01:00".`,
		"2027-02-30T14:00:00Z":     "no such date",
		"05/01/2027":               "a date, a time and a zone",
		"":                         "a date, a time and a zone",
		"0001-01-01T00:00:00Z":     "out of range",
	} {
		_, problems := demand.Instant(api.Root, text)
		if len(problems) != 1 || !strings.Contains(problems[0].Detail, want) {
			t.Errorf("%q: got %v, want %q", text, problems, want)
		}
	}
}

func TestTheFieldsOfALeaseNeedEachOther(t *testing.T) {
	group := func(fields string) string { return `{"bundles": [{}], ` + fields + `}` }
	checkRefusals(t, groups, []refusal{
		{"no length", group(`"ttl": "0s"`), "/ttl", "omit it for no end"},
		{
			"booking with no end", group(`"starts_at": "2027-01-05T14:00:00Z"`), "/starts_at",
			`Set ttl, for example to "4h".`,
		},
		{"detached with no wait", group(`"detached": true, "wait": "0s"`), "/detached", "Set wait"},
	})
	checkRefusals(t, projects, []refusal{
		{"max_ttl in words", `{"name": "p", "max_ttl": "1 week"}`, "/max_ttl", `Write "1w"`},
	})
}
