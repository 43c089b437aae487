package dashboard_test

import (
	"net/http"
	"testing"
	"time"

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
