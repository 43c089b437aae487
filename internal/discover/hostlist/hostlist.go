// Package hostlist expands host lists in Slurm's syntax, such as "rack[1-2]n[01-16],login".
package hostlist

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Range is a run of numbers, which are padded with zeros to a width.
type Range struct {
	First, Last uint64
	width       int
}

// segment is some text of a host pattern, with the ranges in the brackets after it, if any.
type segment struct {
	text   string
	ranges []Range
}

// Expand returns the hosts of a list. It counts them before it makes any, so a huge range is refused quickly.
// After a problem, which it adds to the report, it returns nil.
func Expand(report *source.Report, at source.Place, list string) []string {
	var names []string
	for _, pattern := range SplitOutside(list, '[', ']') {
		segments, count, err := parsePattern(pattern)
		if err != nil {
			report.Failf(at, `The host list %s %v. Write names or ranges, such as "gpu[01-04,09],login".`,
				spell.Quote(list), err)
			return nil
		}
		if !report.CheckInstanceLimit(at, len(names)+count) {
			return nil
		}
		names = appendNames(names, "", segments)
	}
	if names == nil {
		report.Failf(at, "The host list is empty. Name the hosts, or remove the line.")
	}
	return names
}

// SplitOutside cuts text at the commas that are not between the two brackets, and drops empty items.
func SplitOutside(text string, opening, closing rune) []string {
	inside := false
	var items []string
	start := 0
	for i, c := range text {
		switch {
		case c == opening:
			inside = true
		case c == closing:
			inside = false
		case c == ',' && !inside:
			if i > start {
				items = append(items, text[start:i])
			}
			start = i + 1
		}
	}
	if start < len(text) {
		items = append(items, text[start:])
	}
	return items
}

// parsePattern also counts the pattern's hosts, up to just past the limit.
func parsePattern(pattern string) (segments []segment, count int, err error) {
	count = 1
	nameBytes := 0
	for pattern != "" {
		text, rest, opened := strings.Cut(pattern, "[")
		numbers, rest, closed := strings.Cut(rest, "]")
		if opened != closed || strings.Contains(text, "]") {
			return nil, 0, errors.New("has a bracket without its partner")
		}
		next := segment{text: text}
		if opened {
			next.ranges, err = ParseRanges(numbers)
			if err != nil {
				return nil, 0, err
			}
			count = int(min(int64(count)*int64(Count(next.ranges)), source.MaxInstances+1))
		}
		nameBytes += len(text) + widest(next.ranges)
		if nameBytes > api.MaxNameBytes {
			return nil, 0, fmt.Errorf("makes names past the limit of %d bytes", api.MaxNameBytes)
		}
		segments = append(segments, next)
		pattern = rest
	}
	return segments, count, nil
}

// ParseRanges reads numbers and ranges such as "01-04,09". It stops once they are past the limit on instances.
func ParseRanges(text string) ([]Range, error) {
	var ranges []Range
	for item := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(item, "-")
		if !isRange {
			to = from
		}
		first, firstErr := strconv.ParseUint(from, 10, 63)
		last, lastErr := strconv.ParseUint(to, 10, 63)
		if firstErr != nil || lastErr != nil || last < first {
			return nil, fmt.Errorf("has %s, which is no number or rising range", spell.Quote(item))
		}
		ranges = append(ranges, Range{First: first, Last: last, width: len(from)})
		if len(ranges) > source.MaxInstances {
			break
		}
	}
	return ranges, nil
}

// Count returns how many numbers the ranges have, up to just past the limit on instances.
func Count(ranges []Range) int {
	count := 0
	for _, r := range ranges {
		size := int(min(r.Last-r.First, source.MaxInstances)) + 1
		count = min(count+size, source.MaxInstances+1)
	}
	return count
}

// widest returns the length of the longest number in the ranges.
func widest(ranges []Range) int {
	digits := 0
	for _, r := range ranges {
		digits = max(digits, r.width, len(strconv.FormatUint(r.Last, 10)))
	}
	return digits
}

func appendNames(names []string, prefix string, segments []segment) []string {
	if len(segments) == 0 {
		return append(names, prefix)
	}
	prefix += segments[0].text
	if segments[0].ranges == nil {
		return appendNames(names, prefix, segments[1:])
	}
	for _, r := range segments[0].ranges {
		for n := r.First; n <= r.Last; n++ {
			names = appendNames(names, fmt.Sprintf("%s%0*d", prefix, r.width, n), segments[1:])
		}
	}
	return names
}
