package sheet

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/table"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var totalWord = regexp.MustCompile(
	`(?i)(^|\s)((grand |sub-?)?totals?|totale|totaal|sum|summe|gesamt|合计|合計|总计)(:|\s|$)`)

// verdict says what a row is whose label could be "total" or the name of a host.
type verdict int

const (
	addsUp      verdict = iota // its amounts are the sums of the other rows'
	cannotAddUp                // it has less than one of the other rows, or other cards
	staleTotal                 // its amounts could be sums, but are not
)

// totalsLabel returns the label of a row that looks like totals: "Total", or that word with only numbers beside it.
// It returns "" for any other row.
func (s *sheet) totalsLabel(row table.Row) string {
	label := cmp.Or(row.Cell(s.find(instanceName)), row.Cell(row.FirstFilled()))
	word := totalWord.FindString(label)
	if word == "" {
		return ""
	}
	isText := func(cell string) bool { return cell != label && !table.IsMissing(cell) && !table.HasDigits(cell[:1]) }
	if word != label && slices.ContainsFunc(row.Cells, isText) {
		return ""
	}
	return label
}

// couldNameHost reports whether a label of totals is written as host names are.
func couldNameHost(label string) bool {
	return strings.EqualFold(label, "sum") || (label == strings.ToLower(label) && hostName.MatchString(label))
}

// skipTotals reports whether a row is not a machine because of its label, and says so.
func (s *sheet) skipTotals(row table.Row, verdicts func() map[int]verdict) bool {
	label := s.totalsLabel(row)
	if label == "" {
		return false
	}
	if label == row.Cell(s.find(instanceName)) && couldNameHost(label) {
		switch v := verdicts()[row.Number]; {
		case v == cannotAddUp:
			s.report.Notef(row.Place(), "%s is no total of the other rows, so it is read as a machine.",
				spell.Quote(label))
			return false
		case v == staleTotal && !strings.Contains(label, "total"):
			s.report.Failf(row.Place(), "%s could be a machine, or totals that do not add up. "+
				`Remove the row, or label it "Total". If it is a machine, give it a longer name, such as its full one.`,
				spell.Quote(label))
			return true
		}
	}
	s.report.Notef(row.Place(), "This is a row of totals, and is left out.")
	return true
}

// tally has the sum and the largest of each amount over some rows.
type tally struct {
	rows         int
	sum, largest map[string]int64
}

func newTally() *tally { return &tally{sum: map[string]int64{}, largest: map[string]int64{}} }

func (t *tally) add(amounts map[string]int64) {
	t.rows++
	for name, amount := range amounts {
		t.sum[name] += amount
		t.largest[name] = max(t.largest[name], amount)
	}
}

// judge compares a row's amounts with those of the rows that it could be the total of.
func (t *tally) judge(amounts map[string]int64) verdict {
	result := addsUp
	for name, amount := range amounts {
		switch {
		case amount == t.sum[name]:
		case amount <= t.largest[name], t.sum[name] == 0, t.rows == 1:
			return cannotAddUp
		default:
			result = staleTotal
		}
	}
	return result
}

// checkTotals judges each row of totals, by its number. A total may be of the whole sheet, or of the rows since the
// total before it.
func (s *sheet) checkTotals() map[int]verdict {
	type candidate struct {
		amounts map[string]int64
		above   *tally
	}
	candidates := map[int]candidate{}
	all, section := newTally(), newTally()
	for row := range s.table.Rows() {
		if row.Number <= s.table.Header.Number {
			continue
		}
		amounts := s.amounts(row)
		if s.totalsLabel(row) != "" {
			candidates[row.Number] = candidate{amounts: amounts, above: section}
			section = newTally()
		} else if len(amounts) > 0 {
			all.add(amounts)
			section.add(amounts)
		}
	}
	verdicts := map[int]verdict{}
	for number, c := range candidates {
		verdicts[number] = all.judge(c.amounts)
		if c.above.judge(c.amounts) == addsUp {
			verdicts[number] = addsUp
		}
	}
	return verdicts
}

// amounts returns what a row has of cores, memory, cards and each model of card, as far as that can be read.
func (s *sheet) amounts(row table.Row) map[string]int64 {
	amounts := map[string]int64{}
	amounts["cores"], _ = parseCores(s.numbers, row.Cell(s.find(cpu)))
	if i := s.find(memory); i >= 0 {
		size, _ := s.numbers.Size(sizeRemark.ReplaceAllString(row.Cell(i), ""), s.columns[i].unit, table.MemoryBase)
		amounts["memory"] = size.Bytes >> 20
	}
	var counted, beside int64
	for _, r := range []role{gpu, gpuModel, gpuCount} {
		cell := row.Cell(s.find(r))
		if n, err := s.numbers.Count(cell); err == nil {
			counted = n
			continue
		}
		for _, part := range kindSeparator.Split(cell, -1) {
			if cards := parseCounted(part); cards.Count > 0 && cards.Product != "" {
				beside += cards.Count
				amounts["model "+s.products.Identify(cards.Product, 0).Models[0]] += cards.Count
			}
		}
	}
	amounts["cards"] = cmp.Or(counted, beside)
	maps.DeleteFunc(amounts, func(_ string, amount int64) bool { return amount == 0 })
	return amounts
}
