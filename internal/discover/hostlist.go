package discover

import (
	"errors"
	"fmt"
	"iter"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// span is a range of numbers, padded with zeros to a width.
type span struct {
	first, last uint64
	width       int
}

// piece is some text of a host pattern, and the numbers in the brackets after it, if any.
type piece struct {
	text  string
	spans []span
}

// hosts writes out a Slurm host list, such as "rack[1-2]n[01-16],login". It counts
// the hosts before it makes any, and returns nil for a problem.
func (r *reader) hosts(at place, list string) []string {
	var names []string
	for pattern := range splitOutside(list, '[', ']') {
		pieces, count, err := parsePattern(pattern)
		if err != nil {
			r.failf(at, `The host list %s %v. Write names or ranges, such as "gpu[01-04,09],login".`, spell.Quote(list), err)
			return nil
		}
		if !r.fewEnough(at, len(names)+count) {
			return nil
		}
		names = expand(names, "", pieces)
	}
	if names == nil {
		r.failf(at, "The host list is empty. Name the hosts, or remove the line.")
	}
	return names
}

// splitOutside cuts text at the commas outside brackets, dropping empty items.
func splitOutside(text string, opening, closing rune) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, inside := 0, false
		for i, c := range text + "," {
			if inside = c == opening || inside && c != closing; c != ',' || inside && i < len(text) {
				continue
			}
			if i > start && !yield(text[start:i]) {
				return
			}
			start = i + 1
		}
	}
}

// parsePattern also counts the hosts, up to just past the limit.
func parsePattern(pattern string) (pieces []piece, count int, err error) {
	count, length := 1, 0
	for pattern != "" {
		text, rest, bracketed := strings.Cut(pattern, "[")
		numbers, rest, closed := strings.Cut(rest, "]")
		if bracketed != closed || strings.Contains(text, "]") {
			return nil, 0, errors.New("has a bracket without its partner")
		}
		p, size, digits := piece{text: text}, 1, 0
		if bracketed {
			if p.spans, size, digits, err = parseSpans(numbers); err != nil {
				return nil, 0, err
			}
		}
		if length += len(text) + digits; length > api.MaxNameBytes {
			return nil, 0, fmt.Errorf("makes names past the limit of %d bytes", api.MaxNameBytes)
		}
		pieces, pattern, count = append(pieces, p), rest, int(min(int64(count)*int64(size), MaxInstances+1))
	}
	return pieces, count, nil
}

// parseSpans reads "01-04,09", and gives the count of its numbers and the length of the longest.
func parseSpans(numbers string) (spans []span, count, digits int, err error) {
	for item := range strings.SplitSeq(numbers, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 63)
		last, lastErr := strconv.ParseUint(to, 10, 63)
		if firstErr != nil || lastErr != nil || last < first {
			return nil, 0, 0, fmt.Errorf("has %s, which is no number or rising range", spell.Quote(item))
		}
		spans, digits = append(spans, span{first, last, len(from)}), max(digits, len(from), len(to))
		if count += int(min(last-first, MaxInstances)) + 1; count > MaxInstances {
			break
		}
	}
	return spans, count, digits, nil
}

func expand(names []string, prefix string, pieces []piece) []string {
	if len(pieces) == 0 {
		return append(names, prefix)
	}
	prefix += pieces[0].text
	if pieces[0].spans == nil {
		return expand(names, prefix, pieces[1:])
	}
	for _, s := range pieces[0].spans {
		for n := s.first; n <= s.last; n++ {
			names = expand(names, fmt.Sprintf("%s%0*d", prefix, s.width, n), pieces[1:])
		}
	}
	return names
}
