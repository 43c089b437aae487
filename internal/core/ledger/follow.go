package ledger

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Following is a hold inside a bundle once that bundle has other hardware. Each card and core that the bundle has
// lost stands for one that it has gained, so holds that fitted together still do. A card or core for which the new
// bundle has none stays as it was, and the hold then fails its check.
func Following(inner, from, to api.Hold) api.Hold {
	moved := inner
	moved.Instance = to.Instance
	isSameNode := from.Instance == to.Instance

	cores := pairUp(from.Cores, to.Cores, isSameNode)
	moved.Cores = slices.Clone(inner.Cores)
	for i, core := range moved.Cores {
		if next, has := cores[core]; has {
			moved.Cores[i] = next
		}
	}
	slices.Sort(moved.Cores)

	cards := pairUp(cardsOf(from), cardsOf(to), isSameNode)
	moved.Devices = slices.Clone(inner.Devices)
	for i, d := range moved.Devices {
		if next, has := cards[api.CardRef{Class: d.Class, Index: d.Index}]; has {
			moved.Devices[i].Class, moved.Devices[i].Index = next.Class, next.Index
		}
	}
	return moved
}

func cardsOf(h api.Hold) []api.CardRef {
	cards := make([]api.CardRef, len(h.Devices))
	for i, d := range h.Devices {
		cards[i] = api.CardRef{Class: d.Class, Index: d.Index}
	}
	return cards
}

// pairUp maps the items of one list to those of another, in order. If keepShared is set, it leaves out those that
// both have.
func pairUp[T comparable](from, to []T, keepShared bool) map[T]T {
	lost, gained := from, to
	if keepShared {
		lost = slices.DeleteFunc(slices.Clone(from), func(item T) bool { return slices.Contains(to, item) })
		gained = slices.DeleteFunc(slices.Clone(to), func(item T) bool { return slices.Contains(from, item) })
	}
	pairs := map[T]T{}
	for i := range min(len(lost), len(gained)) {
		pairs[lost[i]] = gained[i]
	}
	return pairs
}
