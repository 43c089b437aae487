package dashboard_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/dashboard"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// person is a member of a project, whose token has the name OWNER-laptop.
type person struct {
	site
	secret string
}

func (s site) person(owner, project string) person {
	token := api.Token{Name: owner + "-laptop", Owner: &owner, Role: api.Member, Project: &project}
	return person{site: s, secret: dibstest.Create(s.Fleet, token).Secret}
}

func (p person) takes(name, gpu string, options ...option) api.Reservation {
	p.t.Helper()
	body, err := json.Marshal(dibstest.GPUs(gpu, append(options, dibstest.Named(name))...))
	must(p.t, err)
	address := p.Settings.Endpoint + "/v1/reservations"
	reply := send(p.t, http.MethodPost, address, string(body), "Authorization", "Bearer "+p.secret)
	if reply.status >= http.StatusBadRequest {
		p.t.Fatal(reply.source)
	}
	var claim api.Reservation
	must(p.t, json.Unmarshal([]byte(reply.source), &claim))
	return claim
}

func (p person) opens(address string) page {
	p.t.Helper()
	return p.getAs(p.secret, address).is(http.StatusOK)
}

func (p person) releases(claim api.Reservation, query string) {
	p.t.Helper()
	address := p.Settings.Endpoint + "/v1/reservations/" + claim.ID + "?" + query
	send(p.t, http.MethodDelete, address, "", "Authorization", "Bearer "+p.secret).is(http.StatusNoContent)
}

func labelled(key, value string) option {
	return func(r *api.Reservation) { r.Labels = map[string]string{key: value} }
}

// office is a fleet on which ada and grace of speech and zoltan of vision have claims in every state.
type office struct {
	site
	ada, grace, zoltan person
}

func newOffice(t testing.TB) office {
	t.Helper()
	s := newSite(t,
		dibstest.Node("gpu-01", "H100", 8), dibstest.Node("gpu-02", "H100", 8), dibstest.Node("l4", "L4", 4))
	s.projects("speech", "vision")
	o := office{s, s.person("ada", "speech"), s.person("grace", "speech"), s.person("zoltan", "vision")}
	ttl := dibstest.TTL
	o.ada.takes("Whisper", "H100:4", on("gpu-01"), ttl("30h"), labelled("Team", "Größe"))
	o.ada.takes("quick-eval", "H100:1", on("gpu-01"), ttl("40m"))
	o.ada.takes("serving", "L4:1")
	o.ada.takes("next-week", "H100:8", bookedIn(7*24, "8h"))
	o.grace.takes("codec", "H100:2", on("gpu-01"), ttl("12h"), labelled("Team", "audio"))
	o.zoltan.takes("moonshot", "H100:7", on("gpu-02"), ttl("10h"), labelled("Team", "skunkworks"))
	o.ada.takes("big-run", "H100:8", ttl("2h"), dibstest.Detached("3d"), labelled("paper", "icassp"))
	o.zoltan.takes("starshot", "H100:8", ttl("1h"), dibstest.Detached("3d"), labelled("Team", "blacksite"))
	s.Down("l4")
	return o
}

var claimNames = regexp.MustCompile(`<td data-label="Claim"><a [^>]*>([^<]*)`)

func TestASearchFindsLabelsOwnersAndWaitersInAnyCase(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	for text, want := range map[string]struct{ tiles, waiters string }{
		"wHISP":      {"gpu-01", ""},
		"team=GRÖßE": {"gpu-01", ""},
		"SKUNK":      {"gpu-02", ""},
		"Zoltan":     {"gpu-02", "starshot"},
		"ICASSP":     {"", "big-run"},
		"BIG-":       {"", "big-run"},
		"%":          {"", ""},
	} {
		query := "?q=" + url.QueryEscape(text)
		found := o.get("fleet" + query)
		expectEqual(t, text, found.all(tileNames), strings.Fields(want.tiles)...)
		expectEqual(t, text, found.all(claimNames), strings.Fields(want.waiters)...)
		expectEqual(t, text+" in the queue", o.get("queue"+query).all(claimNames), strings.Fields(want.waiters)...)
	}

	dibstest.Edit(o.Fleet, "codec", func(r *api.Reservation) { r.Labels = map[string]string{"phase": "two"} })
	expectEqual(t, "a new label", o.get("fleet?q=phase").all(tileNames), "gpu-01")
	expectEqual(t, "an old label", o.get("fleet?q=audio").all(tileNames))
}

func TestOwnersAreShownWithTheirClaims(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	o.grace.opens("fleet").shows("Whisper speech until 24 Mar 15:40 UTC ada")
	o.grace.opens("instance?name=gpu-01").shows("(in 40m) ada", "(in 12h) grace")
	o.grace.opens("queue").shows("Expected start", "big-run speech ada 0 8 × H100 for 2h 19:40 UTC (in 10h)")
	o.grace.opens("events?object=codec").shows("speech grace token:grace-laptop")
	o.grace.opens("claim?id=" + dibstest.Find[api.Reservation](o.Fleet, "serving").ID).shows("Owner ada")
	if timeline := o.grace.opens("timeline"); !strings.Contains(timeline.source, "Owner: ada") {
		t.Error("the timeline names no owner")
	}
}

func TestOwnersAreShownAfterAHandOverAndInThePast(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	for _, name := range []string{"codec", "big-run"} {
		id := dibstest.Find[api.Reservation](o.Fleet, name).ID
		_, err := client.HandOver[api.Reservation](t.Context(), o.Client, id, api.HandOver{Owner: "heidi"})
		must(t, err)
	}
	o.ada.opens("timeline").shows("21:40 UTC. Owner: heidi", "19:40 – 21:40 UTC. Owner: heidi").lacks("grace")
	o.ada.opens("fleet?q=heidi").shows("big-run speech heidi", "codec speech until 21:40 UTC heidi")
	o.ada.opens("queue").shows("big-run speech heidi")

	gone := o.person("ivan", "speech").takes("scratch", "H100:1", on("gpu-01"), dibstest.TTL("1h"))
	o.Clock.Advance(5 * time.Minute)
	o.ada.releases(gone, "")
	o.ada.opens("timeline?date=2027-03-23&q=IVAN").shows("scratch 1 × H100, 09:40 – 09:45 UTC. Owner: ivan")
}

func TestTheRepairCommandIsOnlyForThoseWhoMayRunIt(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	serving := "claim?id=" + dibstest.Find[api.Reservation](o.Fleet, "serving").ID
	o.grace.opens(serving).shows("dibs repair")
	dibstest.Edit(o.Fleet, "speech", func(p *api.Project) { p.OwnersOnly = new(true) })
	o.grace.opens(serving).shows("This claim is degraded").lacks("dibs repair")
	o.ada.opens(serving).shows("dibs repair")
	o.get(serving).shows("dibs repair")
}

func TestMyClaimsPutsWhatNeedsAttentionFirst(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	o.ada.opens("claims").shows(
		"Claims of ada", "All 5 Held 3 Booked 1 Waiting 1 Ending soon 1 Degraded 1",
		"quick-eval active ending soon speech 1 × H100 gpu-01", "expected 19:40 UTC (in 10h)",
	)
	for query, want := range map[string]string{
		"":              "quick-eval serving Whisper next-week big-run",
		"show=held":     "quick-eval serving Whisper",
		"show=booked":   "next-week",
		"show=waiting":  "big-run",
		"show=ending":   "quick-eval",
		"show=degraded": "serving",
		"owner=grace":   "codec",
		"owner=zoltan":  "",
	} {
		expectEqual(t, query, o.ada.opens("claims?"+query).all(claimNames), strings.Fields(want)...)
	}
	expectEqual(t, "an admin's view", o.get("claims?owner=zoltan").all(claimNames), "moonshot", "starshot")
	dibstest.Edit(o.Fleet, "speech", func(p *api.Project) {
		p.ExpiryNotice = new("2d")
		p.OwnersOnly = new(true)
	})
	o.ada.opens("fleet?project=speech").shows("Members may change only their own claims", "Notice of expiry 2d")
	o.Clock.Advance(time.Hour)
	expectEqual(t, "with more notice", o.ada.opens("claims?show=ending").all(claimNames), "Whisper")
	o.ada.opens("claims?owner=Grace").shows("in its own case")
	o.person("heidi", "speech").opens("claims").shows("heidi holds nothing").lacks("in its own case")
	o.getAs(o.ada.secret, "claims?show=old").is(http.StatusUnprocessableEntity).shows("held, booked, waiting")
}

func TestALeaseThatAJobKeepsRenewingIsNotEndingSoon(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8))
	job := s.MustReserve("H100:1", dibstest.TTL("5m"))
	s.get("claims").shows("Ending soon 1")
	s.Clock.Advance(time.Minute)
	_, err := client.KeepAlive(t.Context(), s.Client, job.ID)
	must(t, err)
	s.get("claims").shows("Ending soon 0")
}

func TestAReleasedClaimShowsItsHistoryAndItsLastState(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	whisper := dibstest.Find[api.Reservation](o.Fleet, "Whisper")
	waiter := dibstest.Find[api.Reservation](o.Fleet, "big-run")
	o.Clock.Advance(10 * time.Minute)
	o.grace.releases(whisper, "force=true&reason=The+job+hung")
	o.ada.releases(waiter, "")

	address := "claim?id=" + whisper.ID
	if links := o.ada.opens("events?action=deleted").links(); !slices.Contains(links, address) {
		t.Errorf("the event of the release leads only to %q", links)
	}
	o.ada.opens(address).shows(
		"Whisper released", "When 09:50 UTC (now) By token:grace-laptop",
		"Force-released by token:grace-laptop: The job hung",
		"Owner ada", "Team Größe", "What it had", "gpu-01 H100: 0, 1, 2, 3", "Was to end 24 Mar 15:40 UTC",
		"09:40:00 UTC created token:ada-laptop",
	).lacks("when released")
	o.ada.opens("claim?id="+waiter.ID).shows("left the queue with nothing", "8 × H100 for 2h").lacks("Position")
	o.getAs(o.zoltan.secret, address).is(http.StatusNotFound).lacks("Whisper", "hung")

	// Neither an object of another kind nor a claim that has an id as its name stands in for the claim of that id.
	o.zoltan.releases(o.zoltan.takes(whisper.ID, "H100:1", dibstest.TTL("1m")), "")
	o.getAs(o.zoltan.secret, address).is(http.StatusNotFound)
	instance := dibstest.Create(o.Fleet, dibstest.Node("gone", "T4", 1))
	dibstest.Delete[api.ResourceInstance](o.Fleet, "gone")
	for _, id := range []string{instance.ID, "Whisper", ""} {
		o.getAs(o.Settings.Token, "claim?id="+id).is(http.StatusNotFound)
	}
}

func TestEventsSayWhatChangedAndFilterByActionAndActor(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	dibstest.Edit(o.Fleet, "gpu-02", func(n *api.ResourceInstance) { n.Drain = new(true) })
	o.grace.releases(dibstest.Find[api.Reservation](o.Fleet, "Whisper"), "force=true&reason=The+job+hung")

	o.get("events?action=updated").shows("gpu-02 resource instance updated Drained.").lacks("created")
	o.get("events?actor=grace-laptop").shows("codec", "Force-released", "The job hung").lacks("quick-eval")
	o.get("events?actor=grace-laptop&action=created").shows("codec").lacks("Whisper")
	o.get("events?q=wHISP").shows("Whisper reservation created").lacks("codec")
	o.get("events?q=HUNG").shows("Whisper reservation deleted").lacks("created")
	o.get("events?q=team%3DGRÖßE").shows("Whisper reservation created", "Whisper reservation deleted").lacks("codec")
	o.get("events?q=ICASSP").shows("big-run").lacks("Whisper")
	o.get("events?q=labels").shows("No event matches")
	o.getAs(o.Settings.Token, "events?action=drained").is(http.StatusUnprocessableEntity).shows("a drain is updated")
}

// probes fills in every parameter of every page with each of some values.
func probes(values []string) (addresses []string) {
	for page, keys := range dashboard.PageKeys {
		addresses = append(addresses, page)
		for _, key := range keys {
			if !slices.Contains([]string{"q", "id", "name", "object", "actor", "owner", "project", "label"}, key) {
				continue
			}
			for _, value := range values {
				addresses = append(addresses, page+"?"+key+"="+url.QueryEscape(value))
			}
		}
	}
	for _, key := range []string{"project", "owner", "model", "type", "label:Team"} {
		addresses = append(addresses, "usage?by="+key, "usage.csv?per=day&by="+key, "usage?owner=zoltan&by="+key)
	}
	for _, value := range values {
		addresses = append(addresses, "timeline?date=2027-03-23&q="+url.QueryEscape(value))
	}
	for _, question := range []string{
		"gpu=H100:8", "gpu=H100:1", "gpu=H100:8&quantity=2", "gpu=H100:8&quantity=3", "gpu=L4:1", "type=server",
		"gpu=H100:8&for=vision", "gpu=H100:8&from=2027-03-23T19:00",
	} {
		addresses = append(addresses, "find?ttl=1h&"+question, "find?ttl=30d&"+question)
	}
	return append(addresses, "instance?name=gpu-02", "events?action=deleted", "events?action=created",
		"timeline?date=2027-03-23&span=7d", "instance?name=gpu-02&date=2027-03-23&span=7d")
}

func TestNoPageShowsAMemberAnotherProjectsClaimsOwnersLabelsOrUsage(t *testing.T) {
	t.Parallel()
	o := newOffice(t)
	gone := o.zoltan.takes("sunshot", "H100:1", on("gpu-02"), dibstest.TTL("3h"), labelled("Team", "darkroom"))
	o.Clock.Advance(2 * time.Hour)
	o.zoltan.releases(gone, "reason=confidential")
	o.Clock.Advance(time.Hour)
	live := dibstest.Find[api.Reservation](o.Fleet, "moonshot")
	// The form names a running job that its answer would end, and a claim with no end that is in the way.
	dibstest.Create(o.Fleet, dibstest.Node("t4", "T4", 1))
	dibstest.Create(o.Fleet, dibstest.Node("a100", "A100", 1))
	o.zoltan.takes("longshot", "A100:1")
	job := o.zoltan.takes("hotshot", "T4:1", dibstest.TTL("2m"))
	o.Clock.Advance(time.Second)
	_, err := client.KeepAlive(t.Context(), o.Client, job.ID)
	must(t, err)
	secrets := append(o.secretsKeptFrom("speech"), "zoltan", "sunshot", "darkroom", "confidential", gone.ID)

	var forAdmin strings.Builder
	for _, address := range []string{"claims?owner=zoltan", "usage?by=label:Team", "events", "queue?q=blacksite"} {
		forAdmin.WriteString(o.get(address).source)
	}
	for _, secret := range secrets {
		if !strings.Contains(forAdmin.String(), secret) {
			t.Errorf("not even an admin finds %q", secret)
		}
	}

	for address, secret := range map[string]string{
		"find?gpu=T4:1&ttl=1h": "hotshot", "find?gpu=A100:1&ttl=1h": "longshot",
		"timeline": "starshot", "timeline?date=2027-03-23": "sunshot",
	} {
		o.get(address).shows(secret)
		expectNone(t, address, o.ada.opens(address).shows("vision").source, secrets)
	}
	for _, p := range o.crawl(o.ada.secret) {
		expectNone(t, p.url, p.source, secrets)
	}
	terms := []string{"vision", "zoltan", "zoltan-laptop", "moonshot", "blacksite", live.ID, gone.ID}
	for _, address := range probes(terms) {
		p := o.getAs(o.ada.secret, address)
		// A page may repeat what the visitor has typed.
		untyped := slices.DeleteFunc(slices.Clone(secrets), func(s string) bool { return strings.Contains(address, s) })
		expectNone(t, address, p.source, untyped)
		if p.status >= http.StatusInternalServerError {
			t.Errorf("%s is %d", address, p.status)
		}
	}

	// Nor does a page tell a right guess from a wrong one.
	for _, pattern := range []string{
		"fleet?q=%s", "timeline?q=%s", "queue?q=%s", "events?q=%s", "events?object=%s", "events?actor=%s-laptop",
		"claims?owner=%s", "usage?owner=%s", "usage.csv?owner=%s", "timeline?date=2027-03-23&q=%s",
	} {
		wrong := o.ada.opens(fmt.Sprintf(pattern, "nothing-at-all")).source
		for _, guess := range []string{"zoltan", "moonshot", "starshot", "sunshot", "skunkworks", live.ID} {
			right := o.ada.opens(fmt.Sprintf(pattern, guess)).source
			if strings.ReplaceAll(right, guess, "nothing-at-all") != wrong {
				t.Errorf("%s shows that %s exists", pattern, guess)
			}
		}
	}

	// In three hours, speech has used 21.67 card-hours, and vision 23.
	o.get("usage").shows("vision 23 ", "Total 44.67")
	for _, key := range []string{"project", "owner", "model", "type", "label:Team"} {
		o.ada.opens("usage?by="+key).shows("Total 21.67").lacks("vision", "44.67")
	}
	for _, address := range []string{"usage", "usage.csv", "claims", "events"} {
		o.getAs(o.ada.secret, address+"?project=vision").is(http.StatusForbidden)
	}
}
