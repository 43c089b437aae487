package state_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func (f *fleet) down(instance string, cards ...int) {
	f.t.Helper()
	request := api.DownRequest{Reason: "Xid 79", Cards: refs(cards)}
	f.must(f.do(state.MarkDown{ID: instance, By: "ops", Request: request}))
}

func (f *fleet) up(instance string, cards ...int) {
	f.t.Helper()
	f.must(f.do(state.MarkUp{ID: instance, Request: api.UpRequest{Cards: refs(cards)}}))
}

func refs(indices []int) []api.CardRef {
	var cards []api.CardRef
	for _, index := range indices {
		cards = append(cards, api.CardRef{Index: index})
	}
	return cards
}

func (f *fleet) repair(id string) error { return f.do(state.RepairClaim{Claim: f.spec(id)}) }

func (f *fleet) maintain(name string, start time.Time, length, selector string) {
	f.t.Helper()
	const format = "'starts_at': '%s', 'duration': '%s', 'reason': 'PDU swap', 'selector': {%s}"
	put[api.Maintenance](f, name, fmt.Sprintf(format, start.Format(time.RFC3339), length, selector))
}

// lies says where each hold of a claim is, as in "n0:0,1 n1".
func (f *fleet) lies(id string) string {
	var places []string
	for _, h := range f.state.Ledger().HoldsOf(id) {
		var cards []string
		for _, d := range h.Devices {
			cards = append(cards, strconv.Itoa(d.Index))
		}
		if h.Whole || cards == nil {
			places = append(places, h.Instance)
		} else {
			places = append(places, h.Instance+":"+strings.Join(cards, ","))
		}
	}
	return strings.Join(places, " ")
}

// problems lists a claim's problems, as in "default[1] n1 down".
func (f *fleet) problems(id string) string {
	var all []string
	for _, p := range f.state.Problems(id, f.spec(id).Claim.Demand, f.now) {
		all = append(all, fmt.Sprint(p.Part, " ", p.Instance, " ", p.Cause))
	}
	return strings.Join(all, "; ")
}

func wholeNodes(count int) string {
	return fmt.Sprintf("'requests': [{'selector': {'type': 'server', 'quantity': %d}}]", count)
}

func rack(name string) string { return "'attributes': {'rack': '" + name + "'}" }

const repairs = "'on_degraded': 'repair'"

func TestWhatIsDownKeepsItsHoldersAndGoesToAWaiterOnceItIsUp(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2)
	f.ask("job", gpus(1), ttl("1h"))
	f.down("n0", 1)
	coretest.WantSame(t, f.problems("job"), "")
	coretest.WantError(t, f.try("two", gpus(2)), api.Infeasible, "Hardware is down", `GPU card 1 of "n0"`, "Xid 79")

	coretest.WantError(t, f.try("one", gpus(1)), api.Busy, `GPU card 1 of "n0"`, `held by reservation "job"`)

	f.down("n0")
	f.server("n0", "H100", 2, rack("r1"))
	coretest.WantSame(t, f.problems("job"), "default[0] n0 down")
	f.must(f.renew("job", 2*time.Hour))
	f.must(f.release("job"))
	f.ask("waiter", gpus(1), waits)
	f.up("n0", 1)
	f.expect(api.ActionGranted)
	f.up("n0")
	f.expect(api.ActionGranted, "waiter")
}

func TestAPlanLeavesHardwareThatGoesDown(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1, 1)
	f.ask("short", gpus(1), ttl("10m"))
	f.ask("long", gpus(1), ttl("30m"))
	f.ask("waiter", gpus(1), waits)
	f.down("n0", 0)
	coretest.WantSame(t, f.standing("waiter").AssuredStart, minutes(30))
	f.advanceTo(minutes(40))
	coretest.WantSame(t, f.lies("waiter"), "n1:0")
}

func TestAHeldCardMayGetAnotherUUIDOnlyWhileItIsDown(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	withUUID := func(uuid string) error {
		fields := "'type': 'server', 'devices': [{'model': 'H100', 'uuids': ['" + uuid + "']}]"
		return f.do(state.Put{Object: parse[api.ResourceInstance](f, "n0", fields)})
	}
	f.must(withUUID("GPU-old"))
	f.ask("job", gpus(1))
	coretest.WantError(t, withUUID("GPU-new"), api.InUse, "change the UUID")
	f.down("n0", 0)
	f.must(withUUID("GPU-new"))
	coretest.WantSame(t, f.problems("job"), "default[0] n0 down")
}

func TestRepairSwapsOnlyTheBrokenCardIfItsNodeHasAnother(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 4, 3)
	f.ask("job", onInstance("n0", 3))
	f.down("n0", 1)
	f.must(f.repair("job"))
	coretest.WantSame(t, f.lies("job"), "n0:0,2,3")
}

func TestTwoGangsThatEachNeedTheOthersSurvivorKeepWhatTheyHave(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1, 1, 1, 1)
	f.ask("a", wholeNodes(2))
	f.ask("b", wholeNodes(2))
	f.down("n1")
	f.down("n3")
	for _, gang := range []string{"a", "b"} {
		coretest.WantError(t, f.repair(gang), api.Busy, "keeps all that it has", "part 1 of the request")
	}
	coretest.WantSame(t, f.lies("a")+" "+f.lies("b"), "n0 n1 n2 n3")
	f.must(f.release("a"))
	f.must(f.repair("b"))
	coretest.WantSame(t, f.lies("b"), "n2 n0")
}

func TestShrinkingGivesUpADegradedPartAndKeepsTheOtherRanks(t *testing.T) {
	t.Parallel()
	bundles := func(count int) string {
		return "'bundles': [" + strings.Repeat("{'GPU/H100/count': 1}, ", count-1) + "{'GPU/H100/count': 1}]"
	}
	for want, hardware := range map[string]func(int) string{"n0 n3 n2": wholeNodes, "n0:0 n3:0 n2:0": bundles} {
		f := newFleet(t, 1, 1, 1, 1)
		f.ask("gang", hardware(4))
		f.down("n1")
		promised := f.fork()
		f.must(f.edit("gang", hardware(3), "'allow_move': false"))
		coretest.WantSame(t, f.lies("gang"), want)

		smaller := promised.newClaim("gang", hardware(3))
		keepsAll := state.EditClaim{Before: promised.spec("gang"), After: smaller, DegradedParts: []string{}}
		promised.must(promised.do(keepsAll))
		coretest.WantSame(t, strings.ReplaceAll(promised.lies("gang"), ":0", ""), "n0 n1 n2")
	}
}

func TestANodeThatLeavesItsRackOrItsSelectorDegradesItsPart(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	for _, name := range []string{"a", "b", "c"} {
		f.server(name, "H100", 1, rack("r1"))
	}
	f.server("0", "H100", 1, rack("r2"))
	f.ask("gang", wholeNodes(2), "'colocate_by': 'rack'")
	f.spec("gang").Claim.Demand.GrantedWith = map[string]map[string]string{"a": {"rack": "r1"}, "b": {"rack": "r1"}}
	f.server("a", "H100", 1, rack("r2"))
	coretest.WantSame(t, f.problems("gang"), "default[0] a colocate_by")
	f.must(f.repair("gang"))
	coretest.WantSame(t, f.lies("gang"), "c b")

	f.ask("picky", "'requests': [{'selector': {"+rack("r2")+"}}]")
	f.server("0", "H100", 1, rack("r3"))
	coretest.WantSame(t, f.problems("picky"), "default[0] 0 selector")
	f.must(f.repair("picky"))
	coretest.WantSame(t, f.lies("picky")+f.problems("picky"), "a")
}

func TestAReservationFollowsItsBundleToCardsOfTheSameModel(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 2)
	f.ask("group", "'bundles': [{'GPU/.+/count': 2, 'CPU': 4000}]")
	f.ask("first", "'resource_group': 'group'", "'requests': [{'resources': {'gpu': 'H100:1', 'cpu': 2}}]")
	f.ask("second", "'resource_group': 'group'", gpus(1))
	f.server("n1", "A100", 2)
	f.down("n0", 0)
	coretest.WantSame(t, f.problems("first")+"/"+f.problems("second"), "default[0] n0 down/")
	coretest.WantError(t, f.repair("group"), api.Infeasible)

	f.server("n2", "H100", 4)
	f.ask("neighbour", "'requests': [{'selector': {'instance': 'n2'}, 'resources': {'gpu': 2, 'cpu': 8}}]")
	f.must(f.repair("group"))
	coretest.WantSame(t, f.lies("group")+" "+f.lies("first")+" "+f.lies("second"), "n2:2,3 n2:2 n2:3")
	coretest.WantSame(t, f.state.Ledger().HoldsOf("first")[0].Cores, []int{8, 9})
}

func TestARepairPassesWaitersOfItsPriorityButNotHigherOnes(t *testing.T) {
	t.Parallel()
	for level, fits := range map[int]bool{0: true, 1: false} {
		f := newFleet(t, 1, 1, 1)
		f.ask("job", wholeNodes(1))
		f.ask("other", wholeNodes(1), ttl("1h"))
		f.ask("large", wholeNodes(2), priority(level), waits)
		f.down("n0")
		if err := f.repair("job"); (err == nil) != fits {
			t.Errorf("behind a waiter of priority %d, got %v", level, err)
		}
	}
}

func TestABookingMovesByItselfOnceThereIsRoomButNeverOnceItHasBegun(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1, 1, 1)
	f.ask("moves", wholeNodes(1), startsAt(60), repairs)
	f.ask("stays", wholeNodes(1), startsAt(60))
	f.ask("other", wholeNodes(1))
	f.down("n0")
	f.maintain("pdu", minutes(90), "1h", "'instance': 'n1'")
	f.expect(api.ActionRepaired)

	f.reload()
	f.must(f.release("other"))
	coretest.WantSame(t, f.lies("moves")+" "+f.problems("stays"), "n2 default[0] n1 maintenance")
	f.advanceTo(minutes(60))
	f.up("n0")
	f.down("n2")
	coretest.WantSame(t, f.problems("moves"), "default[0] n2 down")
}

func TestMaintenanceEndsNoLeaseAndKeepsGrantsAndExtensionsOut(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 4)
	f.ask("open", gpus(2))
	f.ask("short", gpus(1), ttl("30m"))
	f.maintain("pdu", minutes(60), "1h", "")
	coretest.WantSame(t, f.problems("open")+f.problems("short"), "default[0] n0 maintenance")

	err := f.try("late", gpus(1), ttl("61m"))
	coretest.WantError(t, err, api.Busy, "Hardware is in maintenance", `"pdu" for "PDU swap"`)
	coretest.WantSame(t, api.ErrorOf(err).Facts.FitsFrom, minutes(120))
	coretest.WantError(t, f.renew("short", 61*time.Minute), api.Busy, `"pdu" for "PDU swap"`)
	f.must(f.renew("short", time.Hour))
	coretest.WantError(t, f.edit("open", gpus(3)), api.Busy, "PDU swap")
	f.must(f.edit("open", gpus(1)))

	f.ask("waiter", gpus(1), ttl("2h"), waits)
	f.advanceTo(minutes(500))
	coretest.WantSame(t, f.lastEvent("waiter", api.ActionGranted).At, minutes(120))
	coretest.WantSame(t, f.problems("open"), "")
}

func TestMaintenanceCoversLaterInstancesAndTheBundlesOfGroups(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	f.server("n0", "H100", 2, rack("r1"))
	f.ask("group", "'bundles': [{'GPU/H100/count': 2}]")
	f.maintain("pdu", noon, "1h", rack("r1"))
	coretest.WantError(t, f.try("inner", "'resource_group': 'group'", gpus(1)), api.Busy, "PDU swap")
	f.server("n1", "H100", 1, rack("r1"))
	f.ask("waiter", gpus(1), waits)
	f.expect(api.ActionGranted)
	f.server("n1", "H100", 1, rack("r2"))
	f.expect(api.ActionGranted, "waiter")
	f.must(f.release("pdu"))
	f.ask("inner", "'resource_group': 'group'", gpus(1))
}

func TestARepairOfAGroupObeysTheRulesOfTheReservationsInside(t *testing.T) {
	t.Parallel()
	const oneCard = "'resources': {'gpu': 1}"
	for rules, want := range map[string]string{
		"'requests': [{'selector': {'quantity': 2}, " + oneCard + "}]":                              "a a",
		"'requests': [{'selector': {'quantity': 2}, " + oneCard + "}], 'strategy': 'STRICT_SPREAD'": "a c",
		"'requests': [{'selector': {'quantity': 2, " + rack("r1") + "}, " + oneCard + "}]":          "a a",
		"'requests': [{'selector': {'instance': 'b'}, " + oneCard + "}]":                            "",
	} {
		f := newFleet(t)
		f.server("a", "H100", 1, rack("r1"))
		f.server("b", "H100", 1, rack("r1"))
		f.ask("group", "'bundles': [{'GPU/H100/count': 1}, {'GPU/H100/count': 1}]")
		f.ask("inner", "'resource_group': 'group'", rules)
		f.server("a", "H100", 2, rack("r1"))
		f.server("c", "H100", 1, rack("r2"))
		f.down("b")
		f.reload()
		var got []string
		if f.repair("group") == nil {
			for _, h := range f.state.Ledger().HoldsOf("inner") {
				got = append(got, h.Instance)
			}
		}
		coretest.WantSame(t, strings.Join(got, " "), want)
	}
}

func TestABundleMovesWithinTheRackOfAReservationInside(t *testing.T) {
	t.Parallel()
	for _, rules := range []string{
		"'requests': [{'selector': {'quantity': 2, " + rack("r1") + "}, 'resources': {'gpu': 1}}]",
		"'requests': [{'selector': {'quantity': 2}, 'resources': {'gpu': 1}}], 'colocate_by': 'rack'",
	} {
		f := newFleet(t)
		f.server("a", "H100", 1, rack("r1"))
		f.server("b", "H100", 1, rack("r1"))
		f.ask("group", "'bundles': [{'GPU/H100/count': 1}, {'GPU/H100/count': 1}]")
		f.ask("inner", "'resource_group': 'group'", rules)
		f.server("c", "H100", 1, rack("r2"))
		f.server("d", "H100", 1, rack("r1"))
		f.down("b")
		f.must(f.repair("group"))
		coretest.WantSame(t, f.lies("inner")+f.problems("inner"), "a:0 d:0")
	}
}

func TestABookingMovesWhenItIsToldToOrWhenAWaiterLeavesTheSpare(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 1, 1, 1)
	f.ask("booking", wholeNodes(1), startsAt(60))
	f.ask("other", wholeNodes(1))
	f.down("n0")
	told := f.fork()
	told.must(told.edit("booking", wholeNodes(1), startsAt(60), repairs))
	coretest.WantSame(t, told.lies("booking"), "n2")

	f.ask("urgent", wholeNodes(2), priority(5), waits)
	f.must(f.edit("booking", wholeNodes(1), startsAt(60), repairs))
	f.expect(api.ActionRepaired)
	f.must(f.release("urgent"))
	coretest.WantSame(t, f.lies("booking"), "n2")
}
