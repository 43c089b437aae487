package service_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// quarter is the step of the clock. Every lease, notice and offset of a zone below is a multiple of it, so the holds
// never change within a step.
const quarter = 15 * time.Minute

// heldSample is something that the ledger showed as held during one quarter of an hour.
type heldSample struct {
	at   time.Time
	keys map[string]string
	// amounts has the cards, the CPUs and the whole instances.
	amounts [3]float64
}

// usageHistory makes random requests of a fleet, and samples its holds. The samples owe nothing to events.
type usageHistory struct {
	t       *testing.T
	fleet   *dibstest.Fleet
	random  *rand.Rand
	samples []heldSample
	// done counts the kinds of request that have succeeded.
	done map[string]int
}

// The history begins on SQLite, and goes on in a backup that is restored to PostgreSQL.
func TestUsageEqualsAnIndependentSumOverTheHolds(t *testing.T) {
	t.Parallel()
	const usualSeed = 6
	seed := uint64(usualSeed)
	if os.Getenv("DIBS_TEST_SOAK") != "" {
		seed = rand.Uint64()
		t.Logf("the seed is %d", seed)
	}
	h := newUsageHistory(t, seed)
	const steps = 150
	for step := range steps {
		h.act()
		h.act()
		h.sample()
		h.fleet.Clock.Advance(quarter)
		if step%10 == 9 {
			h.compare()
		}
		if step%40 == 25 {
			storeUsage(h.fleet)
		}
		if step == steps/2 {
			h.restoreInto(dibstest.Postgres)
		}
	}
	for range 20 {
		h.compare()
	}

	for event, err := range h.fleet.Client.Events(t.Context(), api.EventQuery{Limit: 1000}) {
		succeed(t, err)
		h.done[event.Action]++
	}
	for kind := range strings.FieldsSeq("inside edit take-over hand-over rename " +
		"granted renewed expiring preempted degraded repaired expired deleted") {
		if h.done[kind] == 0 && seed == usualSeed {
			t.Errorf("the history has no %s: %v", kind, h.done)
		}
	}
}

// newUsageHistory begins shortly before a day of 23 hours in Berlin, which is the last of its month.
func newUsageHistory(t *testing.T, seed uint64) *usageHistory {
	fleet := dibstest.LocalFile.New(t)
	fleet.Clock.Set(time.Date(2030, time.March, 30, 17, 0, 0, 0, time.UTC))
	dibstest.Create(fleet, dibstest.Server())
	dibstest.Create(fleet, api.ResourceType{Name: "desk"})
	shared, desk := dibstest.Node("s", "T4", 2), dibstest.Node("d", "L4", 2)
	shared.Devices[0].Shares = new(int64(4))
	desk.Type = "desk"
	nodes := []api.ResourceInstance{dibstest.Node("a", "H100", 8), dibstest.Node("b", "H100", 4), shared, desk}
	for _, node := range nodes {
		dibstest.Create(fleet, node)
	}
	for _, name := range []string{"ml", "vision"} {
		dibstest.Create(fleet, api.Project{Name: name, Grace: new("15m")})
	}
	return &usageHistory{t: t, fleet: fleet, random: rand.New(rand.NewPCG(seed, 1)), done: map[string]int{}}
}

func (h *usageHistory) oneOf(choices ...string) string { return choices[h.random.IntN(len(choices))] }

func (h *usageHistory) length() *string { return new(fmt.Sprint(15*(1+h.random.IntN(16)), "m")) }

// note counts a request that has succeeded. Many are refused, which is no fault.
func (h *usageHistory) note(kind string, err error) {
	if err == nil {
		h.done[kind]++
	} else if api.HasCode(err, api.Internal) {
		h.t.Fatal(err)
	}
}

func (h *usageHistory) newClaim() api.Claim {
	claim := api.Claim{
		Project: new(h.oneOf("ml", "vision")), Owner: h.oneOf("ada", "bo", "cy"), TTL: h.length(),
		Labels: map[string]string{h.oneOf("team", "team", "other"): h.oneOf("x", "y")},
	}
	switch h.random.IntN(5) {
	case 0:
		start := h.fleet.Clock.Now().Add(time.Duration(h.random.IntN(9)-2) * quarter)
		claim.StartsAt = new(start.Format(time.RFC3339))
	case 1:
		claim.Wait, claim.Detached, claim.Priority = h.length(), true, new(int64(5))
	default:
		claim.Preemptible = new(true)
	}
	return claim
}

func (h *usageHistory) newRequests() []api.Request {
	var requests []api.Request
	for i := range 1 + h.random.IntN(2) {
		request := api.Request{Name: new(fmt.Sprint("r", i)), Resources: &api.Resources{
			GPU: new(api.Quantity(h.oneOf("H100:1", "H100:2", "H100:4", "T4 shared:1"))),
			CPU: new(api.Quantity(h.oneOf("250m", "2"))),
		}}
		switch h.random.IntN(6) {
		case 0:
			request.Resources, request.Selector = nil, &api.Selector{Type: new("desk")}
		case 1:
			request.Resources.GPU = nil
		}
		requests = append(requests, request)
	}
	return requests
}

func (h *usageHistory) act() {
	ctx, dibs := h.t.Context(), h.fleet.Client
	live := liveClaims[api.Reservation](h)
	choice := h.random.IntN(16)
	switch {
	case choice < 6 || len(live) == 0:
		_, err := client.Create(ctx, dibs, api.Reservation{Claim: h.newClaim(), Requests: h.newRequests()})
		h.note("create", err)
	case choice == 6:
		bundles := []api.Bundle{{"GPU/H100/count": 1, "CPU": 1000}, {"GPU/H100/count": 0.25}}
		group, err := client.Create(ctx, dibs, api.ResourceGroup{Claim: h.newClaim(), Bundles: bundles})
		if err == nil {
			inside := dibstest.GPUs("H100:1", dibstest.InProject(*group.Project))
			inside.ResourceGroup = &group.ID
			_, err = client.Create(ctx, dibs, inside)
		}
		h.note("inside", err)
	default:
		h.change(live[h.random.IntN(len(live))])
	}
}

func (h *usageHistory) change(claim api.Reservation) {
	ctx, dibs := h.t.Context(), h.fleet.Client
	var err error
	kind := h.oneOf("edit", "edit", "take-over", "hand-over", "renew", "release", "repair", "rename")
	switch kind {
	case "edit":
		other := h.newClaim()
		claim.Labels, claim.TTL, claim.StartsAt = other.Labels, other.TTL, other.StartsAt
		if h.random.IntN(2) == 0 {
			claim.Requests = h.newRequests()
		}
		_, err = client.Update(ctx, dibs, claim)
	case "take-over":
		claim.IfExists, claim.Labels = new(api.IfExistsTakeOver), h.newClaim().Labels
		_, err = client.Create(ctx, dibs, claim)
	case "hand-over":
		_, err = client.HandOver[api.Reservation](ctx, dibs, claim.ID, api.HandOver{Owner: h.oneOf("ada", "dee")})
	case "renew":
		_, err = client.Renew[api.Reservation](ctx, dibs, claim.ID, h.length())
	case "release":
		err = client.Delete[api.Reservation](ctx, dibs, claim.ID)
	default:
		allocations := api.AllocationsOf(claim)
		if len(allocations) == 0 {
			return
		}
		err = h.changeInstance(kind, dibstest.Find[api.ResourceInstance](h.fleet, allocations[0].Instance), claim.ID)
	}
	h.note(kind, err)
}

// changeInstance renames an instance, or has a claim repaired while the instance is down.
func (h *usageHistory) changeInstance(kind string, instance api.ResourceInstance, claimID string) error {
	ctx, dibs := h.t.Context(), h.fleet.Client
	if kind == "rename" {
		instance.Name += "x"
		_, err := client.Update(ctx, dibs, instance)
		return err
	}
	_, err := dibs.MarkDown(ctx, instance.ID, api.DownRequest{Reason: "It smokes."})
	succeed(h.t, err)
	_, refusal := client.Repair[api.Reservation](ctx, dibs, claimID, api.Repair{})
	_, err = dibs.MarkUp(ctx, instance.ID, api.UpRequest{})
	succeed(h.t, err)
	return refusal
}

func liveClaims[T api.Object](h *usageHistory) []T {
	claims, err := client.List[T](h.t.Context(), h.fleet.Client, api.Query{Live: true})
	succeed(h.t, err)
	return claims
}

// sample records what the ledger holds now.
func (h *usageHistory) sample() {
	fleet, err := h.fleet.Client.Fleet(h.t.Context())
	succeed(h.t, err)
	claims := map[string]api.Claim{}
	for _, reservation := range liveClaims[api.Reservation](h) {
		claims[reservation.ID] = reservation.Claim
	}
	for _, group := range liveClaims[api.ResourceGroup](h) {
		claims[group.ID] = group.Claim
	}
	for _, held := range fleet.Claims {
		if held.HeldFrom.After(fleet.Now) || held.ResourceGroup != "" {
			continue
		}
		for _, hold := range held.Holds {
			isHost := func(instance api.ResourceInstance) bool { return instance.Name == hold.Instance }
			host := fleet.Instances[slices.IndexFunc(fleet.Instances, isHost)]
			claim := claims[held.ID]
			sample := heldSample{at: fleet.Now, keys: map[string]string{
				"project": held.Project, "owner": claim.Owner, "type": host.Type, "label:team": claim.Labels["team"],
			}}
			for _, device := range hold.Devices {
				sample.keys["model"] = host.Devices[0].Model
				sample.amounts[0] += float64(device.Fraction) / api.WholeCard
			}
			sample.amounts[1] = float64(hold.CPUMillis) / 1000
			if hold.Whole {
				sample.amounts[2] = 1
			}
			h.samples = append(h.samples, sample)
		}
	}
}

// compare checks one random query against the samples.
func (h *usageHistory) compare() {
	keys := []string{"project", "owner", "model", "type", "day", "month", "label:team"}
	h.random.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
	zone, err := time.LoadLocation(h.oneOf("UTC", "Europe/Berlin", "Asia/Kathmandu", "America/St_Johns"))
	succeed(h.t, err)
	query := api.UsageQuery{
		TimeZone: zone.String(), GroupBy: keys[:1+h.random.IntN(len(keys))],
		Project: h.oneOf("", "", "", "ml"), Owner: h.oneOf("", "", "", "ada"),
	}
	isInPeriod := h.choosePeriod(&query, zone)

	want := map[string][3]float64{}
	for _, sample := range h.samples {
		isLeftOut := query.Project != "" && sample.keys["project"] != query.Project ||
			query.Owner != "" && sample.keys["owner"] != query.Owner
		if isLeftOut || !isInPeriod(sample.at) {
			continue
		}
		sample.keys["day"] = sample.at.In(zone).Format("2006-01-02")
		sample.keys["month"] = sample.at.In(zone).Format("2006-01")
		name := joinedKeys(query, sample.keys)
		hours := want[name]
		for i, amount := range sample.amounts {
			hours[i] += amount * quarter.Hours()
		}
		want[name] = hours
	}

	report, err := h.fleet.Client.Usage(h.t.Context(), query)
	succeed(h.t, err)
	got := map[string][3]float64{}
	for _, item := range report.Items {
		got[joinedKeys(query, item.Keys)] = [3]float64{item.CardHours, item.CPUHours, item.InstanceHours}
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(1e-12, 0)); diff != "" {
		h.t.Fatalf("at %s, %+v: -holds +usage\n%s", h.fleet.Clock.Now(), query, diff)
	}
}

// choosePeriod gives a query a period, and returns the test of whether a moment lies in it.
func (h *usageHistory) choosePeriod(query *api.UsageQuery, zone *time.Location) func(time.Time) bool {
	switch h.random.IntN(3) {
	case 0:
		query.Month = h.oneOf("2030-03", "2030-04")
		return func(at time.Time) bool { return at.In(zone).Format("2006-01") == query.Month }
	case 1:
		query.From = h.oneOf("2030-01-01", "2030-03-31")
		return func(at time.Time) bool { return at.In(zone).Format("2006-01-02") >= query.From }
	default:
		from := h.fleet.Clock.Now().Add(-time.Duration(h.random.IntN(100)) * quarter)
		to := from.Add(time.Duration(1+h.random.IntN(100)) * quarter)
		query.From, query.To = from.In(zone).Format(time.RFC3339), to.Format(time.RFC3339)
		return func(at time.Time) bool { return !at.Before(from) && at.Before(to) }
	}
}

func joinedKeys(query api.UsageQuery, keys map[string]string) string {
	var values []string
	for _, key := range query.GroupBy {
		values = append(values, keys[key])
	}
	return strings.Join(values, "/")
}

// restoreInto goes on with a restored backup.
func (h *usageHistory) restoreInto(engine dibstest.Engine) {
	var backup bytes.Buffer
	_, err := store.Backup(h.t.Context(), h.fleet.Database, &backup)
	succeed(h.t, err)
	location := engine.Database(h.t)
	_, err = store.Restore(h.t.Context(), location, bytes.NewReader(backup.Bytes()))
	succeed(h.t, err)
	now := h.fleet.Clock.Now()
	h.fleet = dibstest.Mode{Engine: engine}.Open(h.t, location)
	h.fleet.Clock.Set(now)
}
