package dashboard

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The most pieces of one card that are drawn one by one. No card has more MIG partitions than either.
const piecesOnATile, piecesOnAPage = 8, 32

// bank is the cards of an instance that are alike.
type bank struct {
	Caption string
	// Divided says that they are cut into MIG partitions or shares.
	Divided bool
	Cards   []card
}

// HasUUIDs reports whether any of the cards has one.
func (b bank) HasUUIDs() bool {
	return slices.ContainsFunc(b.Cards, func(c card) bool { return c.UUID != "" })
}

// card is drawn as a strip, with each piece where it lies.
type card struct {
	Index   int
	UUID    string
	Drained bool
	// Slot is the width of a MIG memory slice or of a share, if they are few enough to mark.
	Slot   percent
	Pieces []piece
	// Booked is the colour of the next booking, and Next describes that.
	Booked colour
	Next   string
}

// piece is what one holder has of a card.
type piece struct {
	Left, Width percent
	Colour      colour
	// Size is a MIG profile, shares, a fraction or nothing.
	Size, Holder string
}

// Summary says in words what the strip shows.
func (c card) Summary() string {
	var parts []string
	for _, p := range c.Pieces {
		parts = append(parts, p.Summary())
	}
	if c.Drained {
		parts = append(parts, "drained")
	}
	text := fmt.Sprintf("Card %d: %s", c.Index, cmp.Or(commas(parts), "free"))
	if c.Next != "" {
		text += ". " + c.Next
	}
	return text
}

// Summary says who has how much.
func (p piece) Summary() string {
	if p.Size == "" {
		return p.Holder
	}
	return p.Size + " for " + p.Holder
}

func (v *visit) banks(instance scheduler.Surveyed, mostPieces int) []bank {
	tenants := tenantsOf(instance)
	var banks []bank
	for _, c := range instance.Cards {
		caption := captionOf(c)
		i := slices.IndexFunc(banks, func(b bank) bool { return b.Caption == caption })
		if i < 0 {
			i, banks = len(banks), append(banks, bank{Caption: caption, Divided: c.MIG || c.Shares > 0})
		}
		drawn := v.card(c, tenants[cardKey{c.Class, c.Index}], mostPieces)
		drawn.Drained = c.Drained || instance.Drain
		banks[i].Cards = append(banks[i].Cards, drawn)
	}
	return banks
}

func captionOf(c demand.Card) string {
	caption := c.Model
	switch {
	case c.MIG:
		caption += ", MIG"
	case c.Shares > 0:
		caption += ", " + spell.Count(c.Shares, "share") + " each"
	case c.Partition != "":
		caption += ", " + c.Partition
	}
	if c.Slice != "" {
		caption += " of " + c.Slice
	}
	return caption
}

// card takes the tenants that have begun first, as tenancies come.
func (v *visit) card(c demand.Card, tenants []tenant, mostPieces int) card {
	const mostSlots = 16
	drawn := card{Index: c.Index, UUID: c.UUID}
	if next := slices.IndexFunc(tenants, func(t tenant) bool { return !t.StartsAt.IsZero() }); next >= 0 {
		t := tenants[next]
		drawn.Booked, drawn.Next = v.palette[t.Project], "Booked by "+nameOf(t.Name, t.Project)+", "+v.clock.period(t.StartsAt, t.ExpiresAt)
		tenants = tenants[:next]
	}
	slots := c.Shares
	if c.MIG {
		slots = catalog.MIG(c.Model).MemorySlices
	}
	if slots > 0 && slots <= mostSlots {
		drawn.Slot = percentOf(1, float64(slots))
	}
	if len(tenants) > mostPieces {
		drawn.Pieces = v.mergedPieces(tenants)
	} else {
		drawn.Pieces = v.pieces(tenants, slots)
	}
	return drawn
}

// pieces puts a MIG partition at its own position, and anything else after the piece before.
func (v *visit) pieces(tenants []tenant, slots int) []piece {
	var pieces []piece
	var left percent
	for _, t := range tenants {
		p := piece{Left: left, Width: t.width(), Colour: v.palette[t.Project], Size: t.size(), Holder: nameOf(t.Name, t.Project)}
		if t.profile != "" {
			p.Left, p.Size = percentOf(float64(t.start), float64(slots)), fmt.Sprintf("%s at %d", t.profile, t.start)
		}
		pieces, left = append(pieces, p), left+p.Width
	}
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(a.Left, b.Left) })
	return pieces
}

// mergedPieces has one piece for each colour.
func (v *visit) mergedPieces(tenants []tenant) []piece {
	const mostNamed = 3
	var portions [colours + 1]portion
	var projects [colours + 1][]string
	for _, t := range tenants {
		c := v.palette[t.Project]
		portions[c], projects[c] = t.plus(portions[c]), append(projects[c], t.Project)
	}
	var pieces []piece
	var left percent
	for c, held := range portions {
		if held.fraction > 0 {
			p := piece{Left: left, Width: held.width(), Colour: colour(c), Size: held.size(), Holder: spell.AndMore(slices.Compact(projects[c]), mostNamed)}
			pieces, left = append(pieces, p), left+p.Width
		}
	}
	return pieces
}
