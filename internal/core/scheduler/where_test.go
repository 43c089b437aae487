package scheduler_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// rankedValues has values of each type, with ranks that say which are equal and which is the greater.
// With these, the tests evaluate conditions without the code that they check.
var rankedValues = map[string]map[string]int{
	"string":  {"2": 0, "2.0": 1, "2.9": 2, "2.10": 3, "10": 4, "v2": 5, "-1": 6, "true": 7, "TRUE": 8},
	"number":  {"-1": 0, "2": 1, "2.0": 1, "2.10": 2, "2.9": 3, "10": 4},
	"version": {"2": 0, "2.0": 0, "v2": 0, "2.9": 1, "2.10": 2, "10": 3},
	"bool":    {"true": 0, "TRUE": 0},
}

var (
	typeNames      = []string{"string", "number", "version", "bool"}
	orderedTexts   = []string{"2", "2.0", "2.9", "2.10", "10", "v2", "-1"}
	allTexts       = append([]string{"true", "TRUE"}, orderedTexts...)
	attributeNames = []string{"x", "y"}
)

// machine is an instance whose type declares its attributes all with one type of value, after which it is named.
type machine struct {
	name, valueType string
	values          map[string]string
}

type condition struct {
	name, operator string
	values         []string
}

func (c condition) String() string {
	switch c.operator {
	case "", "!":
		return c.operator + c.name
	case "in", "notin":
		return fmt.Sprintf("%s %s (%s)", c.name, c.operator, strings.Join(c.values, ","))
	default:
		return c.name + c.operator + c.values[0]
	}
}

func (c condition) isMetBy(m machine) bool {
	isNegative := c.operator == "!=" || c.operator == "notin" || c.operator == "!"
	if c.name == "@instance" {
		return slices.Contains(c.values, m.name) != isNegative
	}
	value, isSet := m.values[c.name]
	if !isSet || c.values == nil {
		return isSet != isNegative
	}
	ranks := rankedValues[m.valueType]
	comparesAs := func(orders ...int) bool {
		return slices.ContainsFunc(c.values, func(text string) bool {
			rank, suits := ranks[text]
			return suits && slices.Contains(orders, cmp.Compare(ranks[value], rank))
		})
	}
	orderings := map[string][]int{"<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}
	if orders, isOrdering := orderings[c.operator]; isOrdering {
		return (m.valueType == "number" || m.valueType == "version") && comparesAs(orders...)
	}
	return comparesAs(0) != isNegative
}

func drawMachine(t *rapid.T, name string) machine {
	m := machine{name: name, valueType: coretest.Pick(t, typeNames...), values: map[string]string{}}
	for _, attribute := range attributeNames {
		text := coretest.Pick(t, allTexts...)
		if _, suits := rankedValues[m.valueType][text]; suits {
			m.values[attribute] = text
		}
	}
	return m
}

func drawCondition(t *rapid.T) condition {
	c := condition{
		name:     coretest.Pick(t, "x", "x", "y", "y", "undeclared"),
		operator: coretest.Pick(t, "==", "!=", "in", "notin", "<", "<=", ">", ">=", "", "!"),
	}
	texts := allTexts
	if strings.ContainsAny(c.operator, "<>") {
		texts = orderedTexts
	} else if len(c.operator) > 1 && coretest.Pick(t, false, false, false, true) {
		c.name, texts = "@instance", []string{"m0", "m1", "m2", "missing"}
	}
	switch c.operator {
	case "", "!":
	case "in", "notin":
		c.values = rapid.SliceOfN(rapid.SampledFrom(texts), 1, 3).Draw(t, "values")
	default:
		c.values = []string{coretest.Pick(t, texts...)}
	}
	return c
}

// drawFleet also replaces and removes instances, so that the index is tested after changes.
func drawFleet(t *rapid.T) (*coretest.Lab, []machine) {
	l := coretest.NewLab(t)
	for _, name := range typeNames {
		rule := demand.Attribute{Type: demand.ValueType(name)}
		l.PutType(demand.Type{Name: name, Attributes: map[string]demand.Attribute{"x": rule, "y": rule}})
	}
	var machines []machine
	for range rapid.IntRange(1, 12).Draw(t, "changes") {
		l.Candidates(ledger.NewFilter(l.Request(wholeWhere("x", "y")).Demand.Parts[0].Selector), 1)
		m := drawMachine(t, fmt.Sprint("m", rapid.IntRange(0, 7).Draw(t, "instance")))
		machines = slices.DeleteFunc(machines, func(other machine) bool { return other.name == m.name })
		if len(machines) > 0 && coretest.Pick(t, false, false, false, true) {
			l.RemoveInstance(m.name)
			continue
		}
		l.PutInstance(demand.Instance{Name: m.name, Type: m.valueType, Attributes: m.values})
		machines = append(machines, m)
	}
	return l, machines
}

func whereField(conditions ...string) string {
	return "'where': ['" + strings.Join(conditions, "', '") + "']"
}

func wholeWhere(conditions ...string) string { return coretest.Whole(whereField(conditions...)) }

// drawWhere gives a request, and the sorted names of the machines that meet all its conditions.
func drawWhere(t *rapid.T, machines []machine) (request string, names []string) {
	var texts []string
	machines = slices.Clone(machines)
	for range rapid.IntRange(1, 3).Draw(t, "conditions") {
		c := drawCondition(t)
		texts = append(texts, c.String())
		machines = slices.DeleteFunc(machines, func(m machine) bool { return !c.isMetBy(m) })
	}
	for _, m := range machines {
		names = append(names, m.name)
	}
	slices.Sort(names)
	return wholeWhere(texts...), names
}

func TestAFilterAndItsIndexAgreeWithAnIndependentEvaluator(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, machines := drawFleet(t)
		for range 10 {
			request, want := drawWhere(t, machines)
			selector := l.Request(request).Demand.Parts[0].Selector
			indexed, _ := l.Candidates(ledger.NewFilter(selector), len(machines))
			slices.Sort(indexed)
			if got := l.Select(selector); !slices.Equal(got, want) || !slices.Equal(indexed, want) {
				t.Fatalf("%s on %v matches %q, and %q by the index, want %q", request, machines, got, indexed, want)
			}
		}
	})
}

func TestAClaimIsPlacedExactlyWhenAFreeInstanceMeetsAllItsConditions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l, machines := drawFleet(t)
		held := map[string]bool{}
		for i := range 5 {
			request, matching := drawWhere(t, machines)
			free := slices.DeleteFunc(slices.Clone(matching), func(name string) bool { return held[name] })
			switch {
			case len(matching) == 0:
				l.Refuses("", request, api.Infeasible)
			case len(free) == 0:
				l.Refuses("", request, api.Busy)
			default:
				name := l.Hold(fmt.Sprint(i), request)[0].Instance
				if !slices.Contains(free, name) {
					t.Fatalf("%s on %v gets %s, want one of %q", request, machines, name, free)
				}
				held[name] = true
			}
		}
	})
}

func TestARefusalCountsWhatEachConditionRuledOut(t *testing.T) {
	l := coretest.NewLab(t,
		coretest.Server("a", "'attributes': {'rack': 'r1', 'driver': '535.104.05', 'ports': '10'}"),
		coretest.Server("b", "'attributes': {'rack': 'r1', 'driver': '545.23'}"),
		coretest.Server("c", "'attributes': {'rack': 'r2', 'driver': '550.54.15'}"))
	for conditions, says := range map[string]string{
		"rack != r2; driver >= 550": `Ruled out, of 3 instances: 1 by "rack != r2"; 2 by "driver >= 550".`,
		"rack != r2; driver > 549":  `Those that fail "driver > 549" have "545.23" and "535.104.05".`,
		"ports < 8":                 `have "10".`,
		"spine":                     `have no value of "spine"`,
		"rack == R1":                `Did you mean "r1"?`,
		"rack >= 2":                 `>= needs a number or a version, and the resource type "server"`,
		"ports >= v8":               `takes a number, and "v8" is not one`,
		"rakc != r2; drivr >= 550":  `has no attribute "drivr". Did you mean "driver"?`,
		"fabric == rocee":           `does not allow "rocee"`,
		"@instance in (d, e)":       `No instance is named "d"`,
	} {
		l.Refuses("", wholeWhere(strings.Split(conditions, "; ")...), api.Infeasible, says)
	}
}

func TestAValueThatLooksLikeAConditionGetsAHint(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.InRack("x,y")))
	for attributes, want := range map[string]string{
		"'rack': '!r2'":                  "rack != r2",
		"'driver': '>=550'":              "driver >= 550",
		"'fabric': 'ib|roce'":            "fabric in (ib, roce)",
		"'rack': 'r2'":                   "",
		"'rack': 'x,y', 'serial': 'S1'":  "",
		"'rack': 'x,y', 'fabric': 'a,b'": "fabric in (a, b)",
	} {
		got := ""
		for _, hint := range l.Refuses("", coretest.Whole("'attributes': {"+attributes+"}"), api.Infeasible).Hints {
			if hint.ID == api.HintUseWhere {
				got = hint.Value
			}
		}
		if got != want {
			t.Errorf("%s gets the hint %q, want %q", attributes, got, want)
		}
	}
}

// Above 128 nodes, the indexes take over: one lists the few nodes that match, and one is sampled for the many.
func TestConditionsOnALargeFleet(t *testing.T) {
	dc := coretest.NewDatacentre(t, 400)
	for i := range 131 {
		dc.Hold(fmt.Sprint(i), wholeWhere("rack in (r13, r14, r15, r16, r17, r18, r19)", "driver < 570"))
	}
	few := []string{"rack in (r13, r14)", "driver < 570"}
	dc.Refuses("", wholeWhere(few...), api.Busy,
		`Ruled out, of 400 instances: 360 by "rack in (r13, r14)"; 1 by "driver < 570"; 39 held whole.`)

	// The index must agree with a scan, also on ranges of many words and beside the selector's other fields.
	l := dc.Ledger
	for _, selector := range []string{
		whereField("driver > 535.104.05", "driver <= 560.35.3"),
		whereField("driver < 560", "serial notin (S1, S399)", "!ports"),
		whereField("rack") + ", 'type': 'server', 'attributes': {'ports': '', 'driver': '550.90.7'}",
		whereField("rack") + ", 'attributes': {'undeclared': ''}",
	} {
		parsed := dc.Request(coretest.Whole(selector)).Demand.Parts[0].Selector
		indexed, _ := l.Candidates(ledger.NewFilter(parsed), 400)
		if want := l.Select(parsed); !slices.Equal(indexed, want) {
			t.Errorf("the index finds %d instances for %s, and a scan %d", len(indexed), selector, len(want))
		}
	}

	// The sample must find the 9 that are free behind the 260 that may not be used.
	request := dc.Request(wholeWhere("rack in (r13, r14, r15, r16, r17, r18, r19)"))
	var offered []string
	isIdle := func(bucket ledger.BucketKey) bool { return bucket.Idle }
	l.FreeIndexFor(request.Demand.Parts).Sample(ledger.Amounts{}, isIdle, func(s *ledger.NodeState) bool {
		offered = append(offered, s.Node.Name)
		return false
	})
	if len(offered) != 9 || slices.Min(offered) < "node-00260" {
		t.Errorf("the sample offers %q", offered)
	}
}

// BenchmarkConditions times lone bundles with three conditions, by how much of the fleet meets them all.
func BenchmarkConditions(b *testing.B) {
	dc := coretest.HalfFull(b, 10_000)
	rack := func() string { return fmt.Sprint("r", dc.Random.IntN(500)) }
	spine := func() string { return fmt.Sprint("s", dc.Random.IntN(7)) }
	for _, kind := range []struct {
		name string
		draw func() []string
	}{
		{"three-quarters", func() []string {
			return []string{"rack != " + rack(), "driver >= 550.54", "fabric in (ib, roce)"}
		}},
		{"a-tenth", func() []string { return []string{"spine == " + spine(), "driver >= 550", "rack != " + rack()} }},
		{"3-percent", func() []string { return []string{"driver > 560.35.03", "rack != " + rack(), "!ports"} }},
		{"1-percent", func() []string {
			return []string{"spine in (" + spine() + ", " + spine() + ")", "driver >= 570", "serial != S7"}
		}},
		{"one-rack", func() []string {
			return []string{"rack == " + rack(), "driver >= 535", "@instance != node-00007"}
		}},
	} {
		requests := make([]ledger.Request, 500)
		for i := range requests {
			selector := "'selector': {" + whereField(kind.draw()...) + "}"
			requests[i] = dc.Request("{" + selector + ", 'bundles': [" + dc.Bundle() + "]}")
		}
		b.Run(kind.name, func(b *testing.B) { benchmarkGrantsAndRefusals(b, dc, requests) })
	}
}

func benchmarkGrantsAndRefusals(b *testing.B, dc *coretest.Datacentre, requests []ledger.Request) {
	var grants, refusals []time.Duration
	for b.Loop() {
		for _, r := range requests {
			var refusal *api.Error
			took := coretest.Timed(func() { _, refusal = dc.PlaceFully(r) })
			if refusal == nil {
				grants = append(grants, took)
			} else {
				refusals = append(refusals, took)
			}
		}
	}
	b.ReportMetric(coretest.Percentile(grants, 50)/1e3, "µs-median-grant")
	b.ReportMetric(coretest.Percentile(grants, 99)/1e3, "µs-p99-grant")
	if refusals != nil {
		b.ReportMetric(coretest.Percentile(refusals, 50)/1e3, "µs-median-refusal")
		b.ReportMetric(100*float64(len(refusals))/float64(len(grants)+len(refusals)), "%-refused")
	}
	b.ReportMetric(0, "ns/op")
}
