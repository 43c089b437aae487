package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// amountKind is one of the amounts, for messages.
type amountKind struct {
	name  string
	of    func(amounts) int64
	spell func(int64) string
}

var amountKinds = []amountKind{
	{"CPU", func(a amounts) int64 { return a.millis }, spellCores},
	{"exclusive CPU", func(a amounts) int64 { return a.cores }, nil},
	{"memory", func(a amounts) int64 { return a.memory }, func(n int64) string { return spell.Bytes(n) + " of memory" }},
	{"disk", func(a amounts) int64 { return a.disk }, func(n int64) string { return spell.Bytes(n) + " of disk" }},
}

// spellAmounts spells those of the amounts that are wanted at all.
func spellAmounts(a, wanted amounts) []string {
	var items []string
	for _, kind := range amountKinds {
		if kind.spell != nil && kind.of(wanted) > 0 {
			items = append(items, kind.spell(kind.of(a)))
		}
	}
	return items
}

func spellCores(millis int64) string { return spellParts(millis, 1000, "core") }

func spellCards(tenThousandths int64) string {
	return spellParts(tenThousandths, api.WholeCard, "card")
}

// spellParts spells an amount that is counted in parts of a noun: "2.5 cores".
func spellParts(amount, parts int64, noun string) string {
	if amount%parts == 0 {
		return spell.Count(amount/parts, noun)
	}
	return spell.Number(float64(amount)/float64(parts)) + " " + noun + "s"
}

func (n *need) modelName() string {
	if n.Model.Name == "" && (n.Model.Pattern == "" || n.Model.Pattern == ".+") {
		return string(n.Classes[0])
	}
	return cmp.Or(n.Model.Name, spell.Quote(n.Model.Pattern))
}

func (n *need) cardNoun() string {
	if n.Classes[0] == api.TPU {
		return n.modelName() + " chip"
	}
	return n.modelName() + " card"
}

func (n *need) cardsName() string { return n.cardNoun() + "s" }

// lacking describes sites on which too much is held for the need.
func (n *need) lacking() string {
	if n.takesWholeCards() {
		return "with too few free " + n.cardsName() + n.withStreams()
	}
	return "with no room on their " + n.cardsName()
}

func (n *need) withStreams() string {
	if n.Streams == 0 {
		return ""
	}
	return " with " + spell.Count(n.Streams, "stream")
}

// spell spells an amount of the need, in the unit of asked: "2 H100 cards".
func (n *need) spell(amount int64) string {
	switch {
	case n.Kind == demand.Fraction:
		return spellParts(amount, api.WholeCard, n.cardNoun()) + n.withStreams()
	case n.Kind == demand.MIG:
		return spell.Count(amount, n.modelName()+" "+n.Partition+" partition")
	case n.Kind == demand.Share:
		return spell.Count(amount, n.modelName()+" share")
	case n.Partition != "":
		return spell.Count(amount, n.cardNoun()) + " of " + n.Partition
	default:
		return spell.Count(amount, n.cardNoun()) + n.withStreams()
	}
}

// spellRequest is spell, but as a gpu string where there is one.
func (n *need) spellRequest(amount int64) string {
	known, _ := catalog.Lookup(n.Model.Name)
	if n.Kind == demand.Cards && n.Partition == "" && n.Streams == 0 && slices.Contains(known.Counts, int(amount)) {
		return fmt.Sprintf("%s:%d", known.Name, amount)
	}
	return n.spell(amount)
}

func (sh *shape) spell() string {
	if sh.Whole {
		return "a whole instance"
	}
	var items []string
	for _, n := range sh.needs {
		items = append(items, n.spell(n.asked()))
	}
	return spell.AndMore(append(items, spellAmounts(sh.takes, sh.takes)...), 2*mostNamed)
}

func (sh *shape) name() string {
	if sh.Key.Request == "" {
		return fmt.Sprintf("Bundle %d", sh.Key.Index)
	}
	return "Request " + spell.Quote(sh.Key.Request)
}

// serves says what requests a kind of card is for.
func (k kind) serves() string {
	switch {
	case k.mode == modeMIG:
		return "MIG partitions"
	case k.mode == modeShares:
		return "shares (" + spell.Quote(catalog.ShareName(k.model)) + ")"
	case k.partition != "":
		return "the partition " + spell.Quote(k.partition)
	default:
		return "requests without a partition"
	}
}

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
