package dashboard

import (
	"slices"
	"strconv"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// pager says which items of a list are on the current page, and links to the other pages.
type pager struct {
	// The page has the items list[from:to].
	from, to int
	// Shown is text such as "1–60 of 10,000". It is empty if there is only one page.
	Shown string
	Links []link
}

// pager treats a page number past the end as the last page, because a list may shrink between reloads.
func (v *visit) pager(total, perPage int) pager {
	last := max(divideRoundingUp(total, perPage), 1)
	current := min(max(v.address.number(pageKey), 1), last)
	p := pager{from: (current - 1) * perPage, to: min(current*perPage, total)}
	if last > 1 {
		p.Shown = spell.Int(p.from+1) + "–" + spell.Int(p.to) + " of " + spell.Int(total)
		p.Links = v.pageLinks(current, last)
	}
	return p
}

// pageLinks links to the first and last pages, and to the current page and its neighbours. An ellipsis marks each gap.
func (v *visit) pageLinks(current, last int) []link {
	var links []link
	if current > 1 {
		links = append(links, link{Text: "Previous", To: v.pageURL(current - 1)})
	}
	numbers := slices.Compact([]int{1, max(current-1, 1), current, min(current+1, last), last})
	for i, number := range numbers {
		if i > 0 && number > numbers[i-1]+1 {
			links = append(links, link{Text: "…"})
		}
		links = append(links, link{Text: spell.Int(number), To: v.pageURL(number), Current: number == current})
	}
	if current < last {
		links = append(links, link{Text: "Next", To: v.pageURL(current + 1)})
	}
	return links
}

func (v *visit) pageURL(number int) string {
	return v.address.with(pageKey, strconv.Itoa(number)).String()
}

func divideRoundingUp(n, divisor int) int { return (n + divisor - 1) / divisor }

// firstN returns the first n items, or all of them if there are fewer.
func firstN[T any](items []T, n int) []T { return items[:min(len(items), n)] }
