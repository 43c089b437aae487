package dashboard

import (
	"slices"
	"strconv"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// pager is the part of a list that one page has, and the way to the others.
type pager struct {
	from, to int
	// Shown says which part: "1–60 of 10,000". It is empty if there is one page.
	Shown string
	Links []link
}

// pager gives the last page for any beyond it, since a list may shrink under a page that reloads.
func (v *visit) pager(total, size int) pager {
	last := max((total+size-1)/size, 1)
	current := min(max(v.at.number(pageKey), 1), last)
	p := pager{from: (current - 1) * size, to: min(current*size, total)}
	if last == 1 {
		return p
	}
	p.Shown = spell.Int(p.from+1) + "–" + spell.Int(p.to) + " of " + spell.Int(total)
	to := func(text string, page int) {
		p.Links = append(p.Links, link{text, v.page(page), page == current})
	}
	if current > 1 {
		to("Previous", current-1)
	}
	before := 0
	for _, page := range slices.Compact([]int{1, max(current-1, 1), current, min(current+1, last), last}) {
		if page > before+1 {
			p.Links = append(p.Links, link{Text: "…"})
		}
		to(spell.Int(page), page)
		before = page
	}
	if current < last {
		to("Next", current+1)
	}
	return p
}

func (v *visit) page(number int) string { return v.at.with(pageKey, strconv.Itoa(number)).String() }
