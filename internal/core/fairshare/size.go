package fairshare

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// Size is an amount of each resource that fair share counts. It is exact, so that what is added can be taken out again.
type Size struct {
	// cards is in ten-thousandths, of any model, and memory in MiB. Seats are no cards, and do not count.
	cards, millis, memory int64
	// equipment counts whole instances that have neither cards nor cores, such as boards.
	equipment int64
}

// SizeOf adds up some holds.
func SizeOf(holds []api.Hold) Size {
	var size Size
	for i := range holds {
		h := &holds[i]
		room := ledger.Room{Cards: ledger.CardsHeld(h), Millis: h.CPUMillis, Memory: h.MemoryBytes}
		size = size.plus(SizeOfPart(room, h.Whole), +1)
	}
	return size
}

// SizeOfFleet is all that the nodes of a ledger have.
func SizeOfFleet(l *ledger.Ledger) Size {
	var size Size
	for _, state := range l.Nodes() {
		amounts := state.Node.Vacant.Free.Amounts
		cards := int64(state.Node.Accelerators()) * api.WholeCard
		room := ledger.Room{Cards: cards, Millis: amounts.Millis, Memory: amounts.Memory}
		size = size.plus(SizeOfPart(room, true), +1)
	}
	return size
}

// SizeOfPart converts the room that a part takes, of a whole instance or of a portion of one.
func SizeOfPart(room ledger.Room, whole bool) Size {
	size := Size{cards: room.Cards, millis: room.Millis, memory: room.Memory >> 20}
	if whole && size.cards == 0 && size.millis == 0 {
		size.equipment = 1
	}
	return size
}

func (s Size) plus(other Size, times int64) Size {
	return Size{
		cards:     s.cards + times*other.cards,
		millis:    s.millis + times*other.millis,
		memory:    s.memory + times*other.memory,
		equipment: s.equipment + times*other.equipment,
	}
}

func (s Size) use() Use {
	return Use{float64(s.cards), float64(s.millis), float64(s.memory), float64(s.equipment)}
}

// Use is a [Size] that may be an average.
type Use struct {
	Cards     float64 `json:"cards"`
	Millis    float64 `json:"cpu_millis"`
	Memory    float64 `json:"memory_mib"`
	Equipment float64 `json:"equipment"`
}

// With adds a size so many times.
func (u Use) With(size Size, times int64) Use { return u.plus(size.use().times(float64(times))) }

func (u Use) plus(other Use) Use {
	return Use{u.Cards + other.Cards, u.Millis + other.Millis, u.Memory + other.Memory, u.Equipment + other.Equipment}
}

// times rounds each product by a conversion, which keeps the compiler from fusing it with a following sum on
// some processors. All processes must come to the same numbers.
func (u Use) times(factor float64) Use {
	return Use{
		float64(u.Cards * factor), float64(u.Millis * factor),
		float64(u.Memory * factor), float64(u.Equipment * factor),
	}
}

// DominantShare is the largest part of a fleet that the use makes up of any one resource.
func (u Use) DominantShare(fleet Size) float64 {
	part := func(used float64, total int64) float64 {
		if total == 0 {
			return 0
		}
		return used / float64(total)
	}
	return max(
		part(u.Cards, fleet.cards), part(u.Millis, fleet.millis), part(u.Memory, fleet.memory),
		part(u.Equipment, fleet.equipment),
	)
}
