package scheduler_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// equipment is a whole instance, or what a part asks of one. An empty field of a part matches any value.
type equipment struct{ kind, rack string }

func (part equipment) matches(instance equipment) bool {
	return (part.kind == "" || part.kind == instance.kind) && (part.rack == "" || part.rack == instance.rack)
}

// canAssign reports whether each part can have its own instance, with no more of a type than is left of it.
func canAssign(parts, instances []equipment, left map[string]int) bool {
	if len(parts) == 0 {
		return true
	}
	for i, instance := range instances {
		if !parts[0].matches(instance) || left[instance.kind] == 0 {
			continue
		}
		left[instance.kind]--
		fits := canAssign(parts[1:], slices.Delete(slices.Clone(instances), i, i+1), left)
		left[instance.kind]++
		if fits {
			return true
		}
	}
	return false
}

func equipmentLab(t coretest.Failer, instances []equipment) *coretest.Lab {
	l := coretest.NewLab(t)
	for _, name := range []string{"board", "scope"} {
		l.PutType(coretest.Parse(t, demand.ParseType, "{'name': '"+name+"', 'attributes': [{'name': 'rack'}]}"))
	}
	for i, instance := range instances {
		l.Put(coretest.Server(fmt.Sprint("n", i), "'type': '"+instance.kind+"'", coretest.InRack(instance.rack)))
	}
	return l
}

func wholeInstances(strategy demand.Strategy, parts []equipment) string {
	var requests []string
	for i, part := range parts {
		selector := coretest.InRack(part.rack)
		if part.kind != "" {
			selector += ", 'type': '" + part.kind + "'"
		}
		requests = append(requests, fmt.Sprintf("{'name': 'p%d', 'selector': {%s}}", i, selector))
	}
	return fmt.Sprintf("{'strategy': '%s', 'requests': [%s]}", strategy, strings.Join(requests, ", "))
}

func drawEquipment(t *rapid.T, count int, kinds, racks []string) []equipment {
	list := make([]equipment, count)
	for i := range list {
		list[i] = equipment{coretest.Pick(t, kinds...), coretest.Pick(t, racks...)}
	}
	return list
}

func TestWholeInstancesArePlacedExactlyWhenTheQuotaByTypeAllowsInAnyOrderOfParts(t *testing.T) {
	t.Parallel()
	overQuota := 0
	rapid.Check(t, func(t *rapid.T) {
		kinds := []string{"board", "board", "scope", "scope", "server"}
		instances := drawEquipment(t, coretest.Pick(t, 5, 6, 7), kinds, []string{"r1", "r1", "r2"})
		partKinds := []string{"", "", "", "", "board", "scope"}
		parts := drawEquipment(t, coretest.Pick(t, 1, 2, 3, 3, 4), partKinds, []string{"", "r1", "r2"})
		left := map[string]int{"board": coretest.Pick(t, 0, 1, 2), "scope": coretest.Pick(t, 1, 2), "server": 9}
		strategy := coretest.Pick(t, demand.Pack, demand.Spread, demand.StrictSpread, demand.None)
		t.Log(instances, parts, left, strategy)

		l := equipmentLab(t, instances)
		l.Limit(fmt.Sprintf("{'instances_by_type': {'board': %d, 'scope': %d}}", left["board"], left["scope"]))
		want := api.Infeasible
		if canAssign(parts, instances, left) {
			want = ""
		} else if canAssign(parts, instances, map[string]int{"board": 9, "scope": 9, "server": 9}) {
			want = api.OverQuota
			overQuota++
		}
		for range 2 {
			slices.Reverse(parts)
			holds, refusal := l.Try("new", l.Request(wholeInstances(strategy, parts)))
			if got := coretest.CodeOf(holds, refusal); got != want {
				t.Fatalf("got %q %s, want %q", got, coretest.Layout(holds), want)
			}
			taken := map[string]int{}
			for _, h := range holds {
				taken[l.State(h.Instance).Node.Instance.Type]++
			}
			if taken["board"] > left["board"] || taken["scope"] > left["scope"] {
				t.Fatalf("it took %v", taken)
			}
		}
	})
	if overQuota < 10 {
		t.Errorf("only %d cases were over the quota", overQuota)
	}
}

func TestALargeClaimOfAnyTypeIsDecidedUnderAQuotaByType(t *testing.T) {
	l := equipmentLab(t, slices.Repeat([]equipment{{"board", "r1"}, {"scope", "r1"}, {"server", "r1"}}, 300))
	l.Limit("{'instances_by_type': {'board': 200, 'scope': 200, 'server': 200}}")
	l.Refuses("new", coretest.Whole("'quantity': 601"), api.OverQuota)
	coretest.WantSame(t, len(l.Reserve(coretest.Whole(elastic(1, 900)))), 600)
}

func TestARefusalSaysWhichBoundOnInstancesIsPassed(t *testing.T) {
	l := equipmentLab(t, slices.Repeat([]equipment{{"board", "r1"}, {"scope", "r1"}}, 3))
	l.Limit("{'instances': 3, 'instances_by_type': {'board': 1}}")
	board := coretest.Whole("'type': 'board'")
	r := l.Request(board)
	second, _ := l.Try("second", r)
	l.Reserve(coretest.Whole("'instance': 'n4'"))
	coretest.WantError(t, l.Verify(r, second), api.Conflict, "over the project's quota")

	refusal := l.Refuses("new", board, api.OverQuota,
		`instances_by_type of "board": the quota is 1 whole instance, other claims hold 1 whole instance`)
	coretest.WantSame(t, refusal.Facts.Shortfall, []api.Shortfall{{Resource: "instances", Type: "board", Needed: 1}})
	l.Refuses("new", coretest.Whole("'type': 'scope', 'quantity': 3"), api.OverQuota,
		"instances: the quota is 3", "every type count against instances")
}

func TestAHeldInstanceChangesItsTypeOnlyWithinTheHoldersQuota(t *testing.T) {
	l := equipmentLab(t, []equipment{{"board", "r1"}, {"scope", "r1"}, {"scope", "r1"}})
	l.Limit("{'instances_by_type': {'board': 1, 'scope': 1}}")
	l.Reserve(coretest.Whole("'quantity': 2"))
	err := l.CheckInstance(l.ParseInstance(coretest.Server("n0", "'type': 'scope'")), coretest.Noon)
	coretest.WantError(t, err, api.InUse, `take the project "default" past its quota of the type "scope"`)

	l.Put(coretest.Server("n0"))
	l.Put(coretest.Server("n2", "'type': 'board'"))
	coretest.WantLayout(t, l.Reserve(coretest.Whole("'type': 'board'")), "n2")
}
