package explain

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The values of [api.Shortfall.Resource].
const (
	resourceInstances = "instances"
	resourceCPU       = "cpu_millis"
	resourceMemory    = "memory_bytes"
	resourceDisk      = "disk_bytes"
	resourceDevices   = "devices"
	resourceParts     = "parts"
)

// amountKind describes one field of [ledger.Amounts].
type amountKind struct {
	name string
	of   func(ledger.Amounts) int64
	// format is nil for exclusive cores, which messages count as part of the CPU.
	format func(int64) string
	// resource is its name in a shortfall, and scale converts it to that resource's unit.
	resource string
	scale    float64
}

var amountKinds = []amountKind{{
	name:     "CPU",
	of:       func(a ledger.Amounts) int64 { return a.Millis },
	format:   ledger.FormatCores,
	resource: resourceCPU,
	scale:    1,
}, {
	name:     "exclusive CPU",
	of:       func(a ledger.Amounts) int64 { return a.Cores },
	resource: resourceCPU,
	scale:    1000,
}, {
	name:     "memory",
	of:       func(a ledger.Amounts) int64 { return a.Memory },
	format:   func(bytes int64) string { return spell.Bytes(bytes) + " of memory" },
	resource: resourceMemory,
	scale:    1,
}, {
	name:     "disk",
	of:       func(a ledger.Amounts) int64 { return a.Disk },
	format:   func(bytes int64) string { return spell.Bytes(bytes) + " of disk" },
	resource: resourceDisk,
	scale:    1,
}}

// measure reads one quantity from a node or bundle.
type measure func(*ledger.NodeState) int64

func (m measure) largest(nodes []*ledger.NodeState) int64 {
	var most int64
	for _, s := range nodes {
		most = max(most, m(s))
	}
	return most
}

func (k amountKind) shortfall(wanted int64, available measure) func([]*ledger.NodeState) api.Shortfall {
	return func(nodes []*ledger.NodeState) api.Shortfall {
		return api.Shortfall{
			Resource:  k.resource,
			Needed:    float64(wanted) * k.scale,
			Available: float64(available.largest(nodes)) * k.scale,
		}
	}
}

// deviceShortfall counts as a claim's totals do: in cards, partitions, shares or chips.
func deviceShortfall(need *solve.Need, available measure) func([]*ledger.NodeState) api.Shortfall {
	return func(nodes []*ledger.NodeState) api.Shortfall {
		unit := 1.0
		if need.Device.Kind == demand.Fraction {
			unit = api.WholeCard
		}
		return api.Shortfall{
			Resource:  resourceDevices,
			Model:     need.Device.TotalsKey(),
			Needed:    float64(need.Asked()) / unit,
			Available: float64(available.largest(nodes)) / unit,
		}
	}
}

// shortfallOfEverything is for nodes that can give a part nothing. It names the first thing that the part needs.
func shortfallOfEverything(sh *solve.Shape) api.Shortfall {
	if len(sh.Needs) > 0 {
		return deviceShortfall(sh.Needs[0], nil)(nil)
	}
	for _, kind := range amountKinds {
		if wanted := kind.of(sh.Takes); wanted > 0 {
			return kind.shortfall(wanted, nil)(nil)
		}
	}
	return api.Shortfall{Resource: resourceInstances, Needed: 1}
}
