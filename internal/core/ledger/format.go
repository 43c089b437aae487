package ledger

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// FormatCores writes millicores as cores: "2.5 cores".
func FormatCores(millis int64) string { return formatUnits(millis, 1000, "core") }

// FormatCards writes ten-thousandths of a card with the given noun: "0.5 H100 cards".
func FormatCards(tenThousandths int64, noun string) string {
	return formatUnits(tenThousandths, api.WholeCard, noun)
}

func formatUnits(amount, perUnit int64, noun string) string {
	if amount%perUnit == 0 {
		return spell.Count(amount/perUnit, noun)
	}
	return spell.Number(float64(amount)/float64(perUnit)) + " " + noun + "s"
}

func formatTimes(h api.Holder) string {
	switch {
	case h.ExpiresAt.IsZero():
		return ""
	case h.StartsAt.IsZero():
		return " (until " + spell.Time(h.ExpiresAt) + ")"
	case h.Project == "": // It is a closure, which nobody has booked.
		return " (from " + spell.Time(h.StartsAt) + " until " + spell.Time(h.ExpiresAt) + ")"
	default:
		return " (booked from " + spell.Time(h.StartsAt) + " until " + spell.Time(h.ExpiresAt) + ")"
	}
}
