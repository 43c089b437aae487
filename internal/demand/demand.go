// Package demand turns what users write (quantities, GPU strings, bundles,
// device blocks) into the integers that the scheduler works with.
//
// It is the only parser: Terraform's validators and the service call the same
// functions. Each reports every problem that it finds, with the path of the
// field and the fix. A fix that users write differently in HCL, JSON and flags
// is an [api.Hint]. The work is bounded by the limits in package api, and no
// function touches a clock, a file or the network.
//
// A result is exact only when there are no problems and nothing was [Unknown].
// Otherwise it has what could be read: most fields with a problem count as
// omitted, and cards that cannot be identified or numbered are left out. Such a
// result stays within the limits on parts, cores and cards, so a stored object
// that is no longer valid can still be loaded.
package demand

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Demand is a claim in the scheduler's terms. Reservations and resource groups
// are two ways to write a list of parts, so both are parsed into a Demand.
type Demand struct {
	// Parts are in bundle order, or in order of request name.
	Parts    []Part
	Strategy Strategy
	// Topology has the topology levels, or the one that colocate_by stands for.
	Topology Topology
	// SameModel is set if the parts that leave the model open must all get the same one.
	SameModel bool
	// Elastic has the requests that take more parts than Parts lists, if those fit, in order of name.
	// Once a request is granted its number is fixed: see [Demand.AtCounts].
	Elastic []Elastic
	Totals  api.Totals
	Lease   Lease
	// ForbidsMoves is set if an edit to this demand must leave every part on its hardware.
	ForbidsMoves bool
	// TakesOver is set if a new claim takes the place of a live one that has its name.
	TakesOver bool
	// RepairsItself is set for a booking that moves off degraded hardware until it begins.
	RepairsItself bool
	// GrantedWith has the attributes that each instance of a stored claim had when it was granted, if known.
	// If the instances no longer obey the topology, it shows which of them have moved.
	GrantedWith map[string]map[string]string
}

// Equal reports whether two demands ask for the same hardware, however they were written.
func (d Demand) Equal(other Demand) bool {
	return d.SameRules(other) &&
		slices.Equal(d.Elastic, other.Elastic) &&
		slices.EqualFunc(d.Parts, other.Parts, Part.Equal)
}

// SameRules reports whether two demands relate their parts in the same way.
// While that holds, an update leaves the hardware of unchanged parts alone.
func (d Demand) SameRules(other Demand) bool {
	return d.Strategy == other.Strategy && slices.Equal(d.Topology, other.Topology) && d.SameModel == other.SameModel
}

// FallsBack reports whether any request is by names or by min_memory.
func (d Demand) FallsBack() bool { return slices.ContainsFunc(d.Parts, Part.FallsBack) }

// WithInstancesRenamed is a copy in which the selectors that name an instance have its new name.
// The map has the new names by the old ones.
func (d Demand) WithInstancesRenamed(names map[string]string) Demand {
	d.Parts = slices.Clone(d.Parts)
	for i := range d.Parts {
		d.Parts[i].Selector = d.Parts[i].Selector.withInstancesRenamed(names)
	}
	return d
}

// Strategy says how the parts of a claim are spread over instances.
type Strategy string

// The strategies.
const (
	Pack         Strategy = "PACK"          // on as few instances as possible
	Spread       Strategy = "SPREAD"        // on as many as possible
	StrictPack   Strategy = "STRICT_PACK"   // on one
	StrictSpread Strategy = "STRICT_SPREAD" // each on its own
	None         Strategy = "None"          // anywhere
)

// Strategies lists every strategy, the default first.
func Strategies() []Strategy { return []Strategy{Pack, Spread, StrictPack, StrictSpread, None} }

// Part is one thing that a claim needs on one instance or, for a TPU topology,
// on each host of one slice. Parts may share their maps and slices.
type Part struct {
	Key      api.PartKey
	Selector Selector
	// Whole asks for an instance on which nothing else is held; Amounts and
	// Devices are then empty.
	Whole bool
	Amounts
	// Devices has at most one need for a request, and one for each model of a bundle.
	Devices []DeviceNeed
	// Bundle is the bundle of the enclosing group that serves the part, or [AnyBundle].
	Bundle int
}

// AnyBundle leaves the choice of bundle to the scheduler.
const AnyBundle = -1

// Equal reports whether two parts have the same key and ask for the same.
func (p Part) Equal(other Part) bool { return p.Key == other.Key && p.SameShape(other) }

// FallsBack reports whether the part's device is by names or by min_memory. See [DeviceNeed.FallsBack].
func (p Part) FallsBack() bool { return len(p.Devices) == 1 && p.Devices[0].FallsBack() }

// SameShape reports whether two parts ask for the same, whatever their keys.
func (p Part) SameShape(other Part) bool {
	return p.Whole == other.Whole &&
		p.Amounts == other.Amounts &&
		p.Bundle == other.Bundle &&
		p.Selector.Equal(other.Selector) &&
		slices.EqualFunc(p.Devices, other.Devices, DeviceNeed.Equal)
}

// Amounts is the CPU, memory and disk of a part. A limit of 0 is no limit.
// Limits and shared memory are recorded, but take nothing from the ledger.
type Amounts struct {
	CPUMillis        int64
	CPULimitMillis   int64
	MemoryBytes      int64
	MemoryLimitBytes int64
	DiskBytes        int64
	ShmBytes         int64
	ShmAuto          bool // as much as the instance has memory
}

// ExclusiveCores is how many cores the part gets for itself, or 0 if it shares.
func (a Amounts) ExclusiveCores() int {
	if a.CPUMillis%1000 != 0 || a.CPULimitMillis > a.CPUMillis {
		return 0
	}
	return int(a.CPUMillis / 1000)
}
