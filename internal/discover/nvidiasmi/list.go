package nvidiasmi

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/table"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var (
	migLine    = regexp.MustCompile(`^MIG\s+\S+\s+Device\s+\d+:`)
	brokenCard = regexp.MustCompile(`(?i)^(?:\S+:\s+)?GPU\s*\d+\s*:|\(UUID:|Unable to determine the device handle`)
)

// isList reports whether the output is that of -L.
func (o output) isList() bool {
	return slices.ContainsFunc(o.lines, func(line string) bool {
		_, isCard := parseCardLine(line)
		return isCard
	})
}

// parseCardLine reads a line such as "GPU 0: Tesla T4 (UUID: GPU-1a2b)".
func parseCardLine(line string) (source.Cards, bool) {
	rest, opened := strings.CutPrefix(line, "GPU ")
	rest, closed := strings.CutSuffix(rest, ")")
	if !opened || !closed {
		return source.Cards{}, false
	}
	number, rest, _ := strings.Cut(rest, ":")
	product, uuid, _ := strings.Cut(rest, "(UUID:")
	index, err := strconv.ParseUint(strings.TrimSpace(number), 10, 31)
	card := source.Cards{Index: new(int64(index)), Product: strings.TrimSpace(product), UUID: strings.TrimSpace(uuid)}
	return card, err == nil && card.Product != "" && card.UUID != "" && !strings.Contains(card.UUID, " ")
}

func (r *reader) readList(out output) {
	for i, line := range out.lines {
		if r.listing.Stopped() {
			return
		}
		card, isCard := parseCardLine(line)
		machine := r.machine(out.hosts[i])
		switch {
		case isCard:
			r.addCard(source.Line(i+1), out.hosts[i], card)
		case migLine.MatchString(line) && machine != nil:
			machine.Cards[len(machine.Cards)-1].MIG = true
		case !table.IsRule(line):
			r.skipLine(source.Line(i+1), line)
		}
	}
}

// skipLine leaves out a line that is not a card. What remains of a damaged card is a problem.
func (r *reader) skipLine(at source.Place, line string) {
	if migLine.MatchString(line) || brokenCard.MatchString(line) {
		r.listing.Failf(at, "%s is not a whole entry for a card. "+
			"Save the listing again, or remove the line to go without the card.", spell.Quote(line))
		return
	}
	r.listing.Notef(at, "%s is not a card, and is left out.", spell.Quote(line))
}
