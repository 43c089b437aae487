package api

// Move is a part that an edit takes off its hardware.
type Move struct {
	Part     PartKey   `json:"part" doc:"As the edit names it."`
	Instance string    `json:"instance" doc:"The instance that the part has before the edit, or the first host of its TPU slice. In a repair, that is the first degraded host."`
	Cause    MoveCause `json:"cause" enum:"selector,size,strategy,colocate_by,topology_level,model,starts_at,other_parts,degraded"`
}

// MoveCause says why a part cannot stay where it is.
type MoveCause string

// The causes of a move.
const (
	MovedBySelector   MoveCause = "selector"       // Its new selector or bundle rules out where it is.
	MovedBySize       MoveCause = "size"           // What it now asks for is not free where it is.
	MovedByStrategy   MoveCause = "strategy"       // The claim has a new strategy.
	MovedByColocation MoveCause = "colocate_by"    // The claim has a new colocate_by.
	MovedByTopology   MoveCause = "topology_level" // The claim has any other new topology, or other groups.
	MovedByModel      MoveCause = "model"          // Its model is no longer listed, or differs from the others'.
	MovedByStart      MoveCause = "starts_at"      // Its hardware is not free at the claim's new time.
	MovedByOtherParts MoveCause = "other_parts"    // It could stay, but the rest of the claim would not fit then.
	MovedByRepair     MoveCause = "degraded"       // It is degraded, or lies in a bundle that is, and is repaired.
)
