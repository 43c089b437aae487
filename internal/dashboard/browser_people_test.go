//go:build browser

package dashboard_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestThePagesOfPeopleAreReadable(t *testing.T) {
	t.Parallel()
	o, b := newOffice(t), newBrowser(t)
	codec := dibstest.Find[api.Reservation](o.Fleet, "codec")
	o.Clock.Advance(5 * time.Minute)
	o.ada.releases(codec, "force=true&reason=The+job+hung")
	b.signIn(o.url("fleet?tz=europe/berlin"), o.ada.secret)
	for name, address := range map[string]string{
		"search": "fleet?q=ADA", "claims": "claims", "released": "claim?id=" + codec.ID, "events": "events",
	} {
		b.open(o.url(address))
		b.expect("header", "Times in Europe/Berlin")
		for width, scheme := range map[int64]string{320: "light", 760: "dark", 1440: "light"} {
			b.prefer(scheme)
			b.resize(width)
			b.expectReadable(fmt.Sprintf("people-%s-%d", name, width))
		}
	}
}

func TestTheUsagePageIsReadableAndWorksByKeyboard(t *testing.T) {
	t.Parallel()
	s, b := newSite(t, dibstest.Node("gpu-01", "H100", 64)), newBrowser(t)
	projects := []string{"biology", "climate", "language", "physics", "robotics", "search", "speech", "vision"}
	s.projects(projects...)
	s.Clock.Set(time.Date(2027, time.April, 1, 9, 0, 0, 0, time.UTC))
	for day := range 12 {
		for i, project := range projects {
			cards, ttl := fmt.Sprint("H100:", 1+i), dibstest.TTL(fmt.Sprint(5+(day*7+i*13)%43, "h"))
			s.MustReserve(cards, ttl, dibstest.InProject(project), with("2", "1Gi"))
		}
		s.Clock.Advance(48 * time.Hour)
	}
	b.signIn(s.url("usage"), s.viewer().Secret)
	for width, scheme := range map[int64]string{320: "light", 760: "dark", 1440: "light"} {
		b.prefer(scheme)
		b.resize(width)
		b.expectReadable(fmt.Sprint("usage-", width))
	}
	b.resize(1440)
	b.tabTo("by")
	b.choose("model")
	b.tabTo("Show")
	b.enter()
	b.expect("#ranking", "by model", "H100")
	b.tabTo("12 months")
	b.enter()
	b.expect("#numbers", "each month", "May 2026")
}
