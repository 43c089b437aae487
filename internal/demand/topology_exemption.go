package demand

import "slices"

// A licence server is in no rack, so a topology does not apply to the parts that ask only for seats. The exception is
// a claim that has no other parts, whose topology could mean nothing else.

// NoRank is the rank of a part that is exempt from the topology.
const NoRank = -1

func (p Part) isOnlySeats() bool {
	return len(p.Devices) == 1 && p.Devices[0].IsForSeats() && p.Amounts == Amounts{}
}

func (d Demand) exemptsSeats() bool {
	return len(d.Topology) > 0 && slices.ContainsFunc(d.Parts, func(p Part) bool { return !p.isOnlySeats() })
}

// TopologyFor is the topology that applies to one of the demand's parts. It is nil if the part is exempt.
func (d Demand) TopologyFor(p *Part) Topology {
	if p.isOnlySeats() && d.exemptsSeats() {
		return nil
	}
	return d.Topology
}

// HasExemptParts reports whether there is a topology, and it does not apply to every part.
func (d Demand) HasExemptParts() bool {
	return d.exemptsSeats() && slices.ContainsFunc(d.Parts, Part.isOnlySeats)
}

// RankedParts lists the parts that are not exempt from the topology. Groups are made of consecutive ones.
// Callers must not modify it.
func (d Demand) RankedParts() []Part {
	if !d.HasExemptParts() {
		return d.Parts
	}
	return slices.DeleteFunc(slices.Clone(d.Parts), Part.isOnlySeats)
}

// Ranks has, for each part, its index in [Demand.RankedParts], or [NoRank].
func (d Demand) Ranks() []int {
	exemptsSeats := d.exemptsSeats()
	ranks := make([]int, len(d.Parts))
	next := 0
	for i := range d.Parts {
		if exemptsSeats && d.Parts[i].isOnlySeats() {
			ranks[i] = NoRank
			continue
		}
		ranks[i] = next
		next++
	}
	return ranks
}

// ExemptRequests has the names of the requests that are exempt from the topology.
func (d Demand) ExemptRequests() map[string]bool {
	if !d.exemptsSeats() {
		return nil
	}
	names := map[string]bool{}
	for i := range d.Parts {
		if d.Parts[i].isOnlySeats() {
			names[d.Parts[i].Key.Request] = true
		}
	}
	return names
}

// endsExemption reports whether a request that another demand exempts comes under the topology.
func (d Demand) endsExemption(other Demand) bool {
	wasExempt := other.ExemptRequests()
	if len(wasExempt) == 0 {
		return false
	}
	return slices.ContainsFunc(d.RankedParts(), func(p Part) bool { return wasExempt[p.Key.Request] })
}
