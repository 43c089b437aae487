package coretest

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Theme is hardware and the requests that contend for it. Drawing both from one
// theme keeps a case near the edge of what fits.
type Theme struct {
	Devices  []string // lists of device blocks
	requests []string // fields of a resources block
	byIndex  []string // the same, for requests that must name an instance
	Bundles  []string // keys of a bundle
}

// Themes covers every kind of device.
var Themes = []Theme{
	{ // whole cards of several models
		Devices: []string{
			"{'model': 'H100', 'count': 2}",
			"{'model': 'H100', 'count': 3}",
			"{'model': 'H100', 'count': 4}",
			"{'model': 'H100', 'count': 3, 'drained_indices': [1]}",
			"{'model': 'H100', 'count': 2}, {'model': 'T4', 'count': 2}",
			"{'model': 'T4', 'count': 3}",
			"",
		},
		requests: []string{
			"'gpu': 'H100:1'",
			"'gpu': 'H100:2'",
			"'gpu': 'H100:3'",
			"'gpu': 'T4:1'",
			"'gpu': 1",
			"'gpu': 2",
			"'disk': '1Gi'",
		},
		Bundles: []string{
			"'GPU/H100/count': 1",
			"'GPU/H100/count': 2",
			"'GPU/H100/count': 3",
			"'GPU/.+/count': 2",
			"'GPU/T4/count': 1, 'GPU/.+/count': 1",
			"'Memory': 1",
		},
	},
	{ // fractions and streams
		Devices: []string{
			"{'model': 'H100'}",
			"{'model': 'H100', 'count': 2}",
			"{'model': 'H100', 'streams': 50}, {'model': 'H100'}",
			"{'model': 'H100'}, {'model': 'MI300X'}",
		},
		requests: []string{
			"'gpu': 'H100:1'",
			"'disk': '1Gi'",
		},
		Bundles: []string{
			"'GPU/H100/count': 0.2",
			"'GPU/H100/count': 0.3",
			"'GPU/H100/count': 0.4",
			"'GPU/.+/count': 0.5",
			"'GPU/H100/count': 0.6",
			"'GPU/H100/count': 0.7",
			"'GPU/H100/count': 1",
			"'GPU/H100/stream': 60",
			"'GPU/H100/stream': 40, 'GPU/H100/count': 0.3",
			"'GPU/H100/count': 1, 'GPU/H100/stream': 60",
			"'GPU/H100/latency': 5",
			"'GPU/H100/count': 0.5, 'GPU/H100|MI300X/count': 0.6",
		},
	},
	{ // MIG
		Devices: []string{
			"{'model': 'H100', 'mig': true}",
			"{'model': 'H100', 'mig': true}, {'model': 'H100'}",
			"{'model': 'A30', 'class': 'GPU', 'mig': true, 'count': 2}",
		},
		requests: []string{
			Device("H100", "1g.10gb", 1),
			Device("H100", "1g.10gb+me", 1),
			Device("H100", "1g.20gb", 1),
			Device("H100", "2g.20gb", 1),
			Device("H100", "2g.20gb", 2),
			Device("H100", "3g.40gb", 1),
			Device("H100", "4g.40gb", 1),
			Device("H100", "7g.80gb", 1),
			Device("A30", "2g.12gb", 1),
			Device("A30", "2g.12gb+me", 2),
			Device("A30", "1g.6gb", 1),
			"'gpu': 'H100:1'",
		},
	},
	{ // shares, other classes and fixed partitions
		Devices: []string{
			"{'model': 'T4', 'shares': 2}",
			"{'model': 'T4', 'shares': 1}, {'model': 'T4', 'shares': 3}",
			"{'model': 'T4', 'shares': 2, 'count': 2}, {'model': 'T4'}",
			"{'model': 'Trn1'}, {'model': 'Ascend910B4', 'class': 'NPU'}, " +
				"{'model': 'Ascend910B4', 'class': 'NPU', 'partition': 'vir02'}",
			"{'model': 'Gaudi1', 'count': 2}, {'model': 'AppleSilicon'}",
		},
		requests: []string{
			"'gpu': 'T4 shared:1'",
			"'gpu': 'T4 shared:1'",
			Device("T4 shared", "", 2),
			"'gpu': 'T4:1'",
			"'gpu': 'Trn1:1'",
			"'gpu': 'AppleSilicon'",
			"'device': {'name': 'Ascend910B4', 'class': 'NPU', 'partition': 'vir02'}",
		},
		Bundles: []string{
			"'NPU/.+/count': 1",
			"'NPU/.+/count': 2",
			"'NPU/Ascend910B4/count': 0.5",
			"'GPU/T4/count': 1",
		},
	},
	{ // TPUs; a third host of one slice is refused, and left out
		Devices: []string{
			"{'model': 'V6E', 'count': 2, 'partition': '2x2', 'slice': 'p'}",
			"{'model': 'V6E', 'count': 2, 'partition': '2x2', 'slice': 'p'}",
			"{'model': 'V6E', 'count': 2, 'partition': '2x2', 'slice': 'q'}",
			"{'model': 'V6E', 'count': 2, 'partition': '2x2', 'slice': 'q'}, {'model': 'V6E', 'partition': '1x1'}",
			"{'model': 'V6E', 'count': 4, 'partition': '2x2'}",
			"{'model': 'V6E', 'partition': '1x1'}, {'model': 'V6E', 'count': 2}",
		},
		requests: []string{
			"'device': {'name': 'V6E', 'partition': '2x2'}",
			"'device': {'name': 'V6E', 'partition': '2x2'}",
			"'device': {'name': 'V6E', 'partition': '1x1'}",
			"'device': {'name': 'V6E'}",
			"'device': {'name': 'V6E', 'quantity': 2}",
			"'disk': '1Gi'",
		},
	},
}

// Drawer draws the objects of one case. Its choices are even, where rapid's own favour the first.
type Drawer struct {
	*rapid.T
	Theme
}

func newDrawer(t *rapid.T, among ...Theme) Drawer { return Drawer{t, Pick(t, among...)} }

// Pick draws one of the choices. It scrambles rapid's number with Knuth's multiplicative hash, to make them even.
func Pick[T any](t *rapid.T, choices ...T) T {
	scrambled := uint64(rapid.Uint32().Draw(t, "pick")) * 2654435761 >> 8
	return choices[scrambled%uint64(len(choices))]
}

// OneIn is true once in n times.
func (d Drawer) OneIn(n int) bool { return Pick(d.T, append(make([]bool, n-1), true)...) }

// DrawInstance spells a small server with some of the theme's devices.
func (d Drawer) DrawInstance(name string) string {
	size := fmt.Sprintf("'cpu': %d, 'memory': '%dGi', 'disk': '2Gi'", Pick(d.T, 4, 6, 8), Pick(d.T, 4, 8))
	drain := fmt.Sprintf("'drain': %t", d.OneIn(12))
	devices := "'devices': [" + Pick(d.T, d.Devices...) + "]"
	attributes := Pick(d.T, InRack("r1"), InRack("r1"), InRack("r2"), "'attributes': {}")
	return Server(name, size, drain, devices, attributes)
}

// Spec is a claim in pieces, so that it can be edited.
type Spec struct {
	IsGroup bool
	Rules   string
	Parts   []string
}

// DrawSpec draws a claim of up to so many parts, from 2 to 5.
func (d Drawer) DrawSpec(mostParts int) Spec {
	s := Spec{IsGroup: d.Bundles != nil && !d.OneIn(3), Rules: d.Rules()}
	sizes := []int{1, 2, 3, 3, 4, 4, 5, 5}
	for range Pick(d.T, sizes[:min(2*mostParts-2, len(sizes))]...) {
		if len(s.Parts) > 0 && d.OneIn(3) {
			s.Parts = append(s.Parts, s.Parts[len(s.Parts)-1])
		} else {
			s.Parts = append(s.Parts, d.Part(s))
		}
	}
	return s
}

// InnerSpec draws a reservation inside the group "outer".
func (d Drawer) InnerSpec() Spec {
	inner := Spec{Rules: d.Rules() + ", 'resource_group': 'outer'"}
	for range Pick(d.T, 1, 1, 2, 3) {
		bundle := Pick(d.T, "", "", "", "'bundle_index': 0, ", "'bundle_index': 1, ")
		resources := Pick(d.T,
			"'cpu': 1", "'cpu': 0.5", "'memory': '512Mi'",
			"'gpu': 1", "'gpu': 'H100:1', 'cpu': 1", "'gpu': 2, 'cpu': 0.7")
		inner.Parts = append(inner.Parts, bundle+"'resources': {"+resources+"}")
	}
	return inner
}

// Rules draws a strategy, and sometimes colocation. A strategy with a preference comes up twice as often.
func (d Drawer) Rules() string {
	var strategies []string
	for _, strategy := range demand.Strategies() {
		strategies = append(strategies, string(strategy))
		if rule := RuleOf(strategy); rule.PrefersFewest || rule.PrefersMost {
			strategies = append(strategies, string(strategy))
		}
	}
	strategy := Pick(d.T, strategies...)
	colocation := Pick(d.T, "", "", "", "", ", 'colocate_by': 'rack'")
	return "'strategy': '" + strategy + "'" + colocation
}

// Part draws the fields of a bundle or a request, whichever the claim has.
func (d Drawer) Part(s Spec) string {
	if s.IsGroup {
		millis := Pick(d.T, 0, 1000, 1500, 2000, 3000)
		mebibytes := Pick(d.T, 0, 0, 1024, 3072)
		return fmt.Sprintf("'CPU': %d, 'Memory': %d, %s", millis, mebibytes, Pick(d.T, d.Bundles...))
	}
	selector := "'selector': {" + Pick(d.T, "", "", "", "", "", InRack("r1"), InRack("r2")) + "}"
	if d.OneIn(10) {
		return selector
	}
	cpu := Pick(d.T, "0", "0", "0.5", "1", "3")
	gibibytes := Pick(d.T, 0, 0, 1, 3)
	return fmt.Sprintf("%s, 'resources': {'cpu': %s, 'memory': '%dGi', %s}", selector, cpu, gibibytes, d.DrawDevice())
}

// DrawDevice draws the field of a resources block that asks for one of the theme's devices.
func (d Drawer) DrawDevice() string { return Pick(d.T, d.requests...) }

// Edit draws a change to a claim.
func (d Drawer) Edit(s Spec) Spec {
	s.Parts = slices.Clone(s.Parts)
	at := rapid.IntRange(0, len(s.Parts)-1).Draw(d.T, "at")
	switch Pick(d.T, "add", "change", "change", "swap", "rules") {
	case "add":
		s.Parts = slices.Insert(s.Parts, Pick(d.T, at, len(s.Parts)), d.Part(s))
	case "change":
		s.Parts[at] = d.Part(s)
	case "swap":
		s.Parts[0], s.Parts[at] = s.Parts[at], s.Parts[0]
		s.Parts = s.Parts[:max(len(s.Parts)-Pick(d.T, 0, 1), 1)]
	case "rules":
		s.Rules = d.Rules()
	}
	return s
}

// String spells the claim.
func (s Spec) String() string {
	if s.IsGroup {
		return fmt.Sprintf("{%s, 'bundles': [{%s}]}", s.Rules, strings.Join(s.Parts, "}, {"))
	}
	requests := make([]string, len(s.Parts))
	for i, part := range s.Parts {
		requests[i] = fmt.Sprintf("{'name': 'p%d', %s}", i, part)
		if !strings.Contains(part, "'resources'") { // The parser refuses whole instances under STRICT_PACK.
			s.Rules = strings.Replace(s.Rules, "STRICT_PACK", "PACK", 1)
		}
	}
	return fmt.Sprintf("{%s, 'requests': [%s]}", s.Rules, strings.Join(requests, ", "))
}

var quotas = []string{
	"{'cpu': 6}",
	"{'memory': '8Gi'}",
	"{'instances': 1}",
	"{'devices': {'H100': 2, 'T4': 1, 'V6E': 5, 'A30': 1}}",
	"{'devices': {'H100': 1.5, 'T4': 2, 'MI300X': 1, 'Trn1': 1, 'V6E': 8}, 'cpu': 10}",
	"{'devices': {'H100': 4, 'T4': 0.9}}",
}
