package dashboard_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// maintain plans maintenance from some hours after the full hour. With no instance, it covers the fleet.
func (s site) maintain(name, reason, instance string, inHours int, duration string) {
	start := morning.Truncate(time.Hour).Add(time.Duration(inHours) * time.Hour)
	m := api.Maintenance{Name: name, Reason: &reason, StartsAt: start.Format(time.RFC3339), Duration: duration}
	if instance != "" {
		m.Selector = &api.Selector{Instance: &instance}
	}
	dibstest.Create(s.Fleet, m)
}

// newFaultySite has hardware that is out of service in every way, both held and idle. Its clock shows 09:50.
func newFaultySite(t testing.TB) site {
	t.Helper()
	s := newSite(t)
	s.projects("speech", "vision")
	dibstest.Create(s.Fleet, api.ResourceType{Name: "board", NeedsCleaning: new(true), CleaningTime: new("10m")})
	for _, name := range []string{"gpu-01", "gpu-02"} {
		dibstest.Create(s.Fleet, dibstest.Node(name, "H100", 8))
	}
	s.group("speech", "gang", "12h", api.Bundle{"GPU/H100/count": 8}, api.Bundle{"GPU/H100/count": 8})
	for _, name := range []string{"gpu-03", "gpu-04", "gpu-05", "gpu-06"} {
		dibstest.Create(s.Fleet, dibstest.Node(name, "H100", 8))
	}
	s.reserve("vision", "segmenter", "H100:2", on("gpu-03"), dibstest.TTL("2h"))
	s.reserve("vision", "marathon", "H100:4", on("gpu-06"))
	for _, name := range []string{"board-1", "board-2"} {
		dibstest.Create(s.Fleet, api.ResourceInstance{Name: name, Type: "board"})
		s.reserve("vision", "flash-"+name, "1", whole(name), dibstest.TTL("5m"))
	}

	s.Down("gpu-02")
	s.Down("gpu-03", 7)
	s.Down("gpu-04")
	s.maintain("fans", "Two new fans", "gpu-05", 0, "4h")
	s.maintain("pdu", "PDU swap", "gpu-06", 6, "8h")
	s.Clock.Advance(10 * time.Minute)
	board := dibstest.Find[api.ResourceInstance](s.Fleet, "board-1")
	_, err := s.Client.Clean(t.Context(), board.ID, api.CleanRequest{Janitor: "first-try", TTL: "1m"})
	must(t, err)
	s.reserve("speech", "next-flash", "1", whole("board-2"), dibstest.Detached("1h"))
	s.reserve("speech", "after-fans", "H100:8", on("gpu-05"), dibstest.TTL("1h"), dibstest.Detached("1d"))
	return s
}

func (s site) gangAddress() string {
	return "claim?id=" + dibstest.Find[api.ResourceGroup](s.Fleet, "gang").ID
}

func TestTheFleetSaysWhatIsOutOfServiceAndAddsUp(t *testing.T) {
	t.Parallel()
	s := newFaultySite(t)
	s.get("fleet").shows(
		"H100 17 down (8 held), 8 in maintenance 9 22 25 48",
		"board 2 awaiting cleaning, the first since 09:45 UTC 0 0 2 2",
		"server 2 down (1 held), 1 in maintenance 0 4 3 6",
		"gpu-02 Down since 09:40 UTC (10m ago) DIBS_ADMIN_TOKEN Xid 79 gpu-03 GPU card 7 down since 09:40 UTC",
		"fans until 13:00 UTC 1 Two new fans pdu 15:00 – 23:00 UTC 1 PDU swap",
	)
	for status, want := range map[string]string{
		"down":        "gpu-02 gpu-04",
		"faulty":      "gpu-02 gpu-03 gpu-04",
		"maintenance": "gpu-05",
		"cleaning":    "board-1 board-2",
		"degraded":    "gpu-02 gpu-06",
	} {
		expectEqual(t, status, s.get("fleet?status="+status).all(tileNames), strings.Fields(want)...)
	}
	expectEqual(t, "gpu-03", s.get("fleet?q=gpu-03").all(cardLabels)[6:], "Card 6: free", "Card 7: down")
	s.get("fleet?q=gpu-01").lacks("Xid 79", "degraded", "PDU")
	s.get("fleet?q=gpu-02").shows("gang degraded speech")

	s.get("instance?name=gpu-02").shows("gang degraded down", "Down since 09:40 UTC (10m ago) DIBS_ADMIN_TOKEN Xid 79")
	s.get("instance?name=board-1").shows(
		"Awaits cleaning since 09:45 UTC (5m ago) A janitor, run by DIBS_ADMIN_TOKEN, began at 09:50 UTC",
		"Time kept for cleaning 10m")
	s.Clock.Advance(time.Minute)
	s.get("instance?name=board-1").shows("since 09:45 UTC (6m ago) No janitor is at work.")
}

func TestMaintenanceIsOnTheTimelineUntilItEnds(t *testing.T) {
	t.Parallel()
	s := newFaultySite(t)
	bars := regexp.MustCompile(`class="lease maintenance" style="left:([\d.]+)%[^>]* aria-label="([^"]*)"`)
	expectEqual(t, "the bars", s.get("timeline").all(bars),
		"0 Maintenance fans, 09:00 – 13:00 UTC: Two new fans", "21.528 Maintenance pdu, 15:00 – 23:00 UTC: PDU swap")
	expectEqual(t, "an idle instance's own", s.get("instance?name=gpu-05").all(bars),
		"0 Maintenance fans, 09:00 – 13:00 UTC: Two new fans")
	s.get("timeline").shows(
		"gang (degraded)", "gpu-04: 0 of 8 H100 cards free", "board-1: 0 of 1 board instance free", "Awaits cleaning")
	s.get("queue").shows(`the maintenance "fans" for "Two new fans"`, `"board-2" has awaited cleaning for 5m`)
	if events := s.get("events").shows("pdu maintenance created"); !strings.Contains(events.source, ">maintenance<") {
		t.Error("the events cannot be filtered by the kind maintenance")
	}
	s.Clock.Advance(5 * time.Hour)
	s.get("timeline").lacks("fans")
	s.get("fleet").lacks("fans")
}

func TestADegradedClaimNamesItsPartsAndTheWayOut(t *testing.T) {
	t.Parallel()
	s := newFaultySite(t)
	gang := dibstest.Find[api.ResourceGroup](s.Fleet, "gang")
	command := "dibs repair " + gang.ID + " --project speech"
	s.getAs(s.member("speech").Secret, s.gangAddress()).
		shows("This claim is degraded", "bundle 1 gpu-02 down", "Xid 79", `set on_degraded = "repair"`, command).
		lacks("bundle 0 gpu-01 down")
	s.getAs(s.viewer().Secret, s.gangAddress()).shows("This claim is degraded").lacks(command)

	dibstest.Edit(s.Fleet, "gang", func(g *api.ResourceGroup) { g.OnDegraded = new(api.OnDegradedRepair) })
	s.get(s.gangAddress()).shows("its next plan has the repair", "When degraded repair")
	s.Up("gpu-04")
	_, err := client.Repair[api.ResourceGroup](t.Context(), s.Client, gang.ID, api.Repair{})
	must(t, err)
	s.get(s.gangAddress()).shows("bundle 1 gpu-04").lacks("is degraded")
}

func TestTheRepairCommandKeepsAProjectsNameAsText(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8))
	s.projects("R&D $HOME")
	held := s.reserve("R&D $HOME", "train", "H100:1")
	s.Down("gpu-01")
	s.get("claim?id=" + held.ID).shows("--project 'R&D $HOME'")
}

func TestOutagesTellAMemberNothingOfOthersClaims(t *testing.T) {
	t.Parallel()
	s := newFaultySite(t)
	secrets, member := s.secretsKeptFrom("speech"), s.member("speech").Secret
	// A release makes an event about the instance too, which must not name who released it.
	dibstest.Create(s.Fleet, api.ResourceInstance{Name: "board-3", Type: "board"})
	held := s.reserve("vision", "last-flash", "1", whole("board-3"))
	release := s.Settings.Endpoint + "/v1/reservations/" + held.ID + "?reason=moonshot"
	rival := s.member("vision").Secret
	send(t, http.MethodDelete, release, "", "Authorization", "Bearer "+rival).is(http.StatusNoContent)

	for _, p := range s.crawl(member) {
		expectNone(t, p.url, p.source, append(secrets, "last-flash", "moonshot", "vision-ci"))
	}
	expectEqual(t, "degraded", s.getAs(member, "fleet?status=degraded").all(tileNames), "gpu-02")
}

func TestTheFleetListsOnlyTheFirstFaultsAndMaintenance(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8), dibstest.Node("gpu-02", "H100", 8))
	s.Down("gpu-01", 0, 1, 2, 3, 4, 5, 6, 7)
	s.Down("gpu-02", 0, 1)
	s.get("fleet").shows("gpu-02 GPU card 1 down").lacks("More are down")
	s.Down("gpu-02", 2)
	for i := range 12 {
		s.maintain(fmt.Sprint("window-", i), "Firmware", "", 1+i, "1h")
	}
	s.get("fleet").shows("Show the 2 instances with a fault", "window-9", "and 2 later", "and 17 more").
		lacks("gpu-02 GPU card 2 down", "window-10")
}
