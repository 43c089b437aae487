package dashboard_test

import (
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

var (
	filledInputs = regexp.MustCompile(`<input name="(\w+)" value="([^"]+)"[^>]* aria-describedby`)
	// fieldProblems finds each field that has a problem, and the first of them.
	fieldProblems = regexp.MustCompile(`<div id="(\w+)-notes"><p class="refusal" role="alert">([^<]*)`)
)

func TestTheFormAnswersEveryRoleAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := newLab(t)
	viewer, member := s.viewer().Secret, s.member("speech").Secret
	events := s.get("events").text()

	s.getAs(viewer, "find?gpu=L4:1&ttl=2h").is(http.StatusOK).shows(
		"You can have it now", "infer-01 1 × L4", "dibs reserve --gpu L4:1 --project default --ttl 2h")
	answer := s.getAs(member, "find?gpu=H100:8&quantity=2&ttl=1d&cpu=8&tz=Europe/Berlin").is(http.StatusOK).shows(
		"You can have it from Thu 25 Mar 2027, 22:40 CET", "gpu-01 8 × H100, 8 cores gpu-02 8 × H100, 8 cores",
		"--quantity 2 --project speech --starts-at 2027-03-25T22:40:00+01:00 --ttl 1d",
		`starts_at = "2027-03-25T22:40:00+01:00"`)
	expectNone(t, "the answer", answer.source, s.secretsKeptFrom("speech"))
	const timeline = "timeline?date=2027-03-25&model=H100&span=7d&tz=Europe%2FBerlin"
	if !slices.Contains(answer.links(), timeline) {
		t.Errorf("no link to %s among %q", timeline, answer.links())
	}
	s.getAs(member, "find?type=oscilloscope&ttl=2h").
		shows("from Tue 23 Mar 2027, 18:00 UTC", "scope-1 the whole instance", "dibs reserve --type oscilloscope")
	s.getAs(member, "find?gpu=1&ttl=1h&for=vision").shows(`reach the project "vision"`).lacks("You can have it")
	expectEqual(t, "the events", []string{s.get("events").text()}, events)
}

func TestAnAddressMeansTheSameStartInAnotherZone(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8))
	const asked = "find?gpu=H100:8&ttl=1h&from_tz=Europe/Berlin&from="
	s.get(asked + "2027-03-30T09:00").shows("from Tue 30 Mar 2027, 07:00 UTC")
	s.get(asked + "2027-03-30+09:00:01").shows("from Tue 30 Mar 2027, 07:01 UTC")
	inTokyo := s.get(asked + "2027-03-30T09:00&tz=Asia/Tokyo").shows("from Tue 30 Mar 2027, 16:00 JST")
	if inputs := inTokyo.all(filledInputs); !slices.Contains(inputs, "from 2027-03-30T16:00") {
		t.Errorf("the form has %q", inputs)
	}
	s.get(asked + "2027-03-01").shows("You can have it now")
}

func TestTheFormSaysWhyNothingCanBePromised(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8), dibstest.Node("gpu-02", "A100", 8))
	s.projects("vision")
	dibstest.Create(s.Fleet, api.Project{
		Name: "small", MaxTTL: new("8h"), MaxAdvance: new("1d"),
		Quota: &api.Quota{Devices: map[string]float64{"H100": 8, "A100": 4}},
	})
	s.reserve("vision", "for-good", "H100:1")
	s.reserve("vision", "brief", "H100:1", dibstest.TTL("1h"))
	s.reserve("vision", "three-days", "A100:8", dibstest.TTL("3d"))

	for query, says := range map[string][]string{
		"gpu=H100:8&ttl=1h":            {"No start can be promised", "for-good", "Join the queue"},
		"gpu=H100:8&quantity=2&ttl=1h": {"It does not fit at any time", "Ask for less"},
		"gpu=A100:8&ttl=1h&for=small":  {"quota", "ask an administrator"},
		"gpu=H100:1&ttl=9h&for=small":  {"max_ttl of 8h"},
		"gpu=A100:1&ttl=1h&for=small":  {"It fits from Fri 26 Mar 2027, 09:40 UTC, but", "max_advance of 1d"},

		"gpu=H100:1&ttl=1h&for=small&from=2027-04-01": {"max_advance of 1d"},
	} {
		s.get("find?"+query).shows(append(says, "What to try")...).lacks("dibs reserve --gpu", "brief")
	}
	toMember := s.getAs(s.member("small").Secret, "find?gpu=H100:8&ttl=1h").shows(`project "vision"`)
	expectNone(t, "the refusal", toMember.source, s.secretsKeptFrom("small"))
}

func TestBadInputGetsItsErrorBesideItsField(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8))
	for _, c := range []struct{ key, value, field, says string }{
		{"gpu", "H10O:8", "gpu", "H100"},
		{"gpu", "", "gpu", "Say what you need"},
		{"quantity", "two", "quantity", "is not a count"},
		{"quantity", "0", "quantity", "0"},
		{"quantity", "9999999", "quantity", "limit"},
		{"ttl", "", "ttl", "Say how long"},
		{"ttl", "2 weeks", "ttl", "is not a duration"},
		{"from", "tuesday", "from", "is not a time"},
		{"from", "9999-01-01", "from", "out of range"},
		{"cpu", "lots", "cpu", "lots"},
		{"memory", "64 GB of it", "memory", "64 GB of it"},
		{"type", "servre", "type", `Did you mean "server"?`},
		{"where", "rack = r1", "where0", "rack == r1"},
		{"where", "racks == r1", "where0", `Did you mean "rack"?`},
		{"for", "defaulk", "for", `Did you mean "default"?`},
	} {
		query := url.Values{"gpu": {"H100:8"}, "ttl": {"1h"}}
		query.Set(c.key, c.value)
		answer := s.get("find?" + query.Encode())
		problems := answer.all(fieldProblems)
		isBesideField := len(problems) == 1 && strings.HasPrefix(problems[0], c.field+" ")
		if !isBesideField || !strings.Contains(problems[0], c.says) {
			t.Errorf("%s=%s has the problems %q: %s", c.key, c.value, problems, answer.text())
		}
		answer.lacks("You can have it")
	}
	expectEqual(t, "a form that has not been sent", s.get("find?type=server").all(fieldProblems))
	s.get("find?gpu=H100:8&ttl=1h&memory=64").shows("You can have it now", "64 bytes")
}

func TestTheFormWarnsThatABookingWouldEndARunningJob(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8))
	job := s.reserve("default", "train", "H100:8", dibstest.TTL("2m"))
	s.Clock.Advance(time.Minute)
	_, err := client.KeepAlive(t.Context(), s.Client, job.ID)
	must(t, err)
	s.get("find?gpu=H100:8&ttl=1h").shows("You can have it from", "A job of train (default) is running there")
}
