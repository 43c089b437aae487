package dashboard_test

import (
	"net/http"
	"net/url"
	"regexp"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestATimeZoneIsNamedRememberedAndTakenInAnyCase(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8))
	s.reserve("default", "train", "H100:1", dibstest.TTL("1h"))
	// Summer time begins during this booking.
	s.reserve("default", "night", "H100:1", dibstest.Booked(time.Date(2027, 3, 28, 0, 0, 0, 0, time.UTC), "3h"))
	remembering := func(cookie *http.Cookie, address string) page {
		return fetch(t, s.url(address), nil,
			"Authorization", "Bearer "+s.Settings.Token, "Cookie", cookie.Name+"="+cookie.Value)
	}

	s.get("fleet").shows("until 10:40 UTC")
	s.get("fleet?tz=asia/dubai").shows("until 14:40 UTC+04")
	chosen := s.get("fleet?tz=+europe/berlin").shows("until 11:40 CET", "Times in Europe/Berlin")
	berlin := chosen.cookies[0]
	if berlin.MaxAge < 30*24*60*60 {
		t.Errorf("the zone is remembered for %d seconds", berlin.MaxAge)
	}
	remembering(berlin, "instance?name=gpu-01").shows("11:40 CET (in 1h)", "28 Mar 01:00 CET – 05:00 CEST")
	remembering(berlin, "events").shows("10:40:00 CET")
	remembering(berlin, "fleet?tz=Asia/Tokyo").shows("until 19:40 JST")

	mistyped := remembering(berlin, "fleet?tz=Berlin").is(http.StatusUnprocessableEntity)
	mistyped.shows("not a time zone", "Times in Europe/Berlin")
	if len(mistyped.cookies) > 0 {
		t.Errorf("an unknown zone sets %v", mistyped.cookies)
	}
	emptied := remembering(berlin, "fleet?tz=").shows("until 10:40 UTC")
	remembering(emptied.cookies[0], "fleet").shows("until 10:40 UTC")
	remembering(&http.Cookie{Name: berlin.Name, Value: "Mars"}, "fleet").shows("until 10:40 UTC")
}

func TestTimesInsideReasonsAreInTheVisitorsZone(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8), dibstest.Node("l4", "L4", 1))
	dibstest.Create(s.Fleet, api.Project{Name: "near", MaxAdvance: new("1h")})
	const userText = "since 2027-03-01T00:00:00Z"
	s.reserve("default", "held "+userText, "H100:8", dibstest.TTL("2h"))
	waiter := s.reserve("default", "next", "H100:8", dibstest.TTL("1h"), dibstest.Detached("1d"))
	degraded := s.reserve("default", "serving", "L4:1")
	s.Down("l4")
	booking := s.MustReserve("H100:1", bookedIn(48, "1h"))
	s.person("ada", "default").releases(booking, "reason="+url.QueryEscape(userText))
	s.Clock.Advance(70 * time.Minute)

	inUTC := regexp.MustCompile(`2027-03-2\dT[\d:]+Z`)
	for address, says := range map[string][]string{
		"queue?":                           {"(until 20:40 JST)", userText},
		"claim?id=" + waiter.ID:            {"(until 20:40 JST)", userText},
		"claim?id=" + degraded.ID:          {"marked down at 18:40 JST"},
		"events?":                          {"1h, at 20:40 JST", "down at 18:40 JST", "deleted " + userText},
		"find?gpu=H100:8&ttl=1h&for=near":  {"20:50 JST"},
		"find?gpu=L4:1&ttl=1h&for=default": {"18:40 JST"},
	} {
		p := s.get(address + "&tz=Asia/Tokyo").shows(says...)
		if found := inUTC.FindString(p.text()); found != "" {
			t.Errorf("%s has the time %s: %s", address, found, p.text())
		}
	}
}
