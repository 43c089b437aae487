package explain

import (
	"cmp"
	"fmt"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// formatAmounts writes those of the amounts that are wanted at all.
func formatAmounts(amounts, wanted ledger.Amounts) []string {
	var items []string
	for _, kind := range amountKinds {
		if kind.format != nil && kind.of(wanted) > 0 {
			items = append(items, kind.format(kind.of(amounts)))
		}
	}
	return items
}

// modelName is the model that a need names, or its pattern, or its class if any model will do.
func modelName(n *solve.Need) string {
	model := n.Device.Model
	if model.Names != nil {
		return spell.Or(distinct(model.Names))
	}
	if model.Name == "" && (model.Pattern == "" || model.Pattern == ".+") {
		return string(n.Device.Classes[0])
	}
	return cmp.Or(model.Name, spell.Quote(model.Pattern))
}

// distinct is a list without its repeats.
func distinct(names []string) []string {
	var once []string
	for _, name := range names {
		if !slices.Contains(once, name) {
			once = append(once, name)
		}
	}
	return once
}

// withMemory ends the name of some cards with the least memory that a need asks of any model.
func withMemory(n *solve.Need) string {
	if n.Device.Model.MinMemory == 0 || n.Device.Model.Name != "" {
		return ""
	}
	return " with " + spell.Bytes(n.Device.Model.MinMemory) + " or more"
}

func cardNoun(n *solve.Need) string {
	if n.Device.Classes[0] == api.TPU {
		return modelName(n) + " chip"
	}
	if n.Device.IsForSeats() {
		return modelName(n) + " seat"
	}
	return modelName(n) + " card"
}

func cardsNoun(n *solve.Need) string { return cardNoun(n) + "s" + withMemory(n) }

func withStreams(n *solve.Need) string {
	if n.Device.Streams == 0 {
		return ""
	}
	return " with " + spell.Count(n.Device.Streams, "stream")
}

// formatNeed writes an amount of a need, given in the unit of [solve.Need.Asked]: "2 H100 cards".
func formatNeed(n *solve.Need, amount int64) string {
	switch d := n.Device; {
	case d.Kind == demand.Fraction:
		return ledger.FormatCards(amount, cardNoun(n)) + withStreams(n)
	case d.Kind == demand.MIG:
		return spell.Count(amount, modelName(n)+" "+d.Partition+" partition")
	case d.Kind == demand.Share:
		return spell.Count(amount, modelName(n)+" share")
	case d.Partition != "":
		return spell.Count(amount, cardNoun(n)) + " of " + d.Partition + withMemory(n)
	default:
		return spell.Count(amount, cardNoun(n)) + withStreams(n) + withMemory(n)
	}
}

// formatAsked writes all that a need asks for. It spells out the choices if some are shares and others are not.
func formatAsked(n *solve.Need) string {
	choices := n.Device.Choices
	if !slices.ContainsFunc(choices, func(choice demand.DeviceNeed) bool { return choice.Kind != n.Device.Kind }) {
		return formatNeed(n, n.Asked())
	}
	items := make([]string, len(choices))
	for i, choice := range choices {
		items[i] = formatNeed(solve.NewNeed(choice), n.Asked())
	}
	return spell.Or(items)
}

// formatRequest is formatNeed, but writes a GPU string such as "H100:2" if there is one.
func formatRequest(n *solve.Need, amount int64) string {
	d := n.Device
	known, _ := catalog.Lookup(d.Model.Name)
	if d.Kind == demand.Cards && d.Partition == "" && d.Streams == 0 && slices.Contains(known.Counts, int(amount)) {
		return fmt.Sprintf("%s:%d", known.Name, amount)
	}
	return formatNeed(n, amount)
}

// formatShape writes what one part asks for.
func formatShape(sh *solve.Shape) string {
	if sh.Part.Whole {
		return "a whole instance"
	}
	var items []string
	for _, n := range sh.Needs {
		items = append(items, formatAsked(n)+formatIndices(n))
	}
	return spell.AndMore(append(items, formatAmounts(sh.Takes, sh.Takes)...), maxListed)
}

// formatFree writes what a node has free of the things that a part takes.
func formatFree(sh *solve.Shape, s *ledger.NodeState) string {
	if s.Free.HeldWhole {
		return ""
	}
	var items []string
	for _, n := range sh.Needs[:min(len(sh.Needs), ledger.MaxNamed)] {
		items = append(items, formatNeed(n, n.Available(s)))
	}
	if sh.WantsSlice() {
		items[0] = spell.Count(s.Free.CardTotal()/api.WholeCard, "chip")
	}
	return spell.And(append(items, formatAmounts(s.Free.Amounts, sh.Takes)...))
}

// partName names the first part of a shape, to start a sentence.
func partName(sh *solve.Shape) string {
	key := sh.Part.Key
	if key.Request == "" {
		return fmt.Sprintf("Bundle %d", key.Index)
	}
	return "Request " + spell.Quote(key.Request)
}

// nodeName names a node or bundle, to start a sentence.
func nodeName(s *ledger.NodeState) string {
	if s.Bundle != nil {
		return fmt.Sprintf("Bundle %d, on %s,", s.BundleIndex(), spell.Quote(s.Node.Name))
	}
	return spell.Quote(s.Node.Name)
}

// describeMode says which requests a kind of card serves.
func describeMode(kind ledger.CardKind) string {
	switch {
	case kind.Mode == ledger.ModeMIG:
		return "MIG partitions"
	case kind.Mode == ledger.ModeShares:
		return "shares (" + spell.Quote(catalog.ShareName(kind.Model)) + ")"
	case kind.Partition != "":
		return "the partition " + spell.Quote(kind.Partition)
	default:
		return "requests without a partition"
	}
}

// capitalize puts the first character, which may take several bytes, in upper case.
func capitalize(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

// deviceNoun is the word for a sum over all the devices that some shapes need.
func deviceNoun(shapes []*solve.Shape) string {
	hasCards, hasSeats := false, false
	for _, sh := range shapes {
		for _, n := range sh.Needs {
			hasSeats = hasSeats || n.Device.IsForSeats()
			hasCards = hasCards || !n.Device.IsForSeats()
		}
	}
	switch {
	case !hasSeats:
		return "card"
	case !hasCards:
		return "seat"
	default:
		return "device"
	}
}
