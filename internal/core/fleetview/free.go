package fleetview

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
)

// FreeSeries says how many cards of one model are free over time, or how many of the instances of one type
// that have no cards. A card is free while it is in service, and none of it is held or kept for a waiter.
type FreeSeries struct {
	// Model is empty for instances without cards, and Type is empty for cards.
	Model, Type string
	Total       int64
	// Steps cover the window from the time at which it is known. Each lasts until the next.
	Steps []FreeStep
}

// FreeStep is how many are free from a time on. Steps change on whole minutes. Whatever is taken for a part
// of a minute counts as taken for all of it, so what is shown as free is free from the very time that is shown.
type FreeStep struct {
	From time.Time
	Free int64
}

// seriesKey names a [FreeSeries].
type seriesKey struct{ typeName, model string }

// seriesCount gathers the changes to one series, in any order.
type seriesCount struct {
	total int64
	// changes has how many come free at each time, less how many are taken.
	changes map[int64]int64
}

// FreeOverTime sums up the instances during a window, with the cards first. A model, unless empty, picks one series.
func (v View) FreeOverTime(window ledger.Window, model string) []FreeSeries {
	span := window.Span()
	if known := v.past.KnownFrom; !known.IsZero() {
		span.Start = max(span.Start, wholeMinutes(ledger.Instant(known)).End)
	}
	counts := map[seriesKey]*seriesCount{}
	for _, s := range v.nodes {
		for i, taken := range v.takenSpans(s, span) {
			key := seriesKey{typeName: s.Node.Instance.Type}
			if len(s.Node.Cards) > 0 {
				key = seriesKey{model: s.Node.Cards[i].Model}
			}
			if model != "" && key.model != model {
				continue
			}
			if counts[key] == nil {
				counts[key] = &seriesCount{changes: map[int64]int64{span.Start: 0}}
			}
			counts[key].add(taken, span)
		}
	}

	var all []FreeSeries
	for key, count := range counts {
		series := FreeSeries{Model: key.model, Type: key.typeName, Total: count.total, Steps: count.steps(span)}
		all = append(all, series)
	}
	slices.SortFunc(all, func(a, b FreeSeries) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Model, b.Model))
	})
	return all
}

// takenSpans lists, for each card of a node, when it is not free. A node without cards has one list, for itself.
func (v View) takenSpans(s *ledger.NodeState, span ledger.Span) [][]ledger.Span {
	spans := make([][]ledger.Span, max(len(s.Node.Cards), 1))
	takeAll := func(during ledger.Window) {
		for i := range spans {
			spans[i] = append(spans[i], during.Span())
		}
	}
	takeCard := func(card api.DeviceHold, during ledger.Window) {
		if i := s.Node.CardPosition(card); i >= 0 {
			spans[i] = append(spans[i], during.Span())
		}
	}

	for _, taken := range v.takenOn(s, span) {
		if taken.entry.Hold.Whole || len(s.Node.Cards) == 0 {
			takeAll(taken.during)
			continue
		}
		for _, card := range taken.entry.Hold.Devices {
			takeCard(card, taken.during)
		}
	}
	for _, closure := range v.closuresOn(s, span) {
		if len(closure.Cards) == 0 {
			takeAll(closure.During)
		}
		for _, card := range closure.Cards {
			takeCard(api.DeviceHold{Class: card.Class, Index: card.Index}, closure.During)
		}
	}
	return spans
}

// add counts one card, which is taken during some spans that may overlap. It sorts those in place.
func (c *seriesCount) add(taken []ledger.Span, within ledger.Span) {
	c.total++
	slices.SortFunc(taken, func(a, b ledger.Span) int { return cmp.Compare(a.Start, b.Start) })
	countedUntil := within.Start
	for _, span := range taken {
		span = wholeMinutes(span)
		start, end := max(span.Start, countedUntil), min(span.End, within.End)
		if start < end {
			c.changes[start]--
			c.changes[end]++
			countedUntil = end
		}
	}
}

func (c *seriesCount) steps(within ledger.Span) []FreeStep {
	var steps []FreeStep
	free := c.total
	for _, at := range slices.Sorted(maps.Keys(c.changes)) {
		free += c.changes[at]
		if at < within.End && (at == within.Start || c.changes[at] != 0) {
			steps = append(steps, FreeStep{From: time.UnixMicro(at), Free: free})
		}
	}
	return steps
}

// wholeMinutes widens a span to start and end on whole minutes.
func wholeMinutes(span ledger.Span) ledger.Span {
	const minute = int64(time.Minute / time.Microsecond)
	span.Start -= span.Start % minute
	if span.End != ledger.Never {
		span.End = (span.End + minute - 1) / minute * minute
	}
	return span
}
