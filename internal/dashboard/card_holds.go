package dashboard

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// cardKey identifies a card within its instance.
type cardKey struct {
	class api.Class
	index int
}

// cardHold is one MIG partition of a card. On a card without MIG, it is everything that one claim holds of the card.
type cardHold struct {
	holder     api.Holder
	portion    portion
	migProfile string
	// migStart is the partition's first memory slice.
	migStart int
}

// portion is an amount of one card.
type portion struct {
	// fraction is in units of which a card has [api.WholeCard].
	fraction int64
	shares   int
}

func (p portion) plus(other portion) portion {
	return portion{fraction: p.fraction + other.fraction, shares: p.shares + other.shares}
}

func (p portion) width() percent { return percentOf(float64(p.fraction), api.WholeCard) }

// size gives the portion as text, such as "2 shares" or "0.25". It is empty for a whole card.
func (p portion) size() string {
	switch {
	case p.shares > 0:
		return spell.Count(p.shares, "share")
	case p.fraction < api.WholeCard:
		return spell.Amount(float64(p.fraction) / api.WholeCard)
	default:
		return ""
	}
}

// holdsByCard lists the holds on each card of an instance, in the order of the instance's tenancies.
func holdsByCard(instance fleetview.Instance) map[cardKey][]cardHold {
	holds := map[cardKey][]cardHold{}
	for _, tenancy := range instance.Tenancies {
		seen := map[cardKey]bool{}
		for _, device := range tenancy.Devices {
			key := cardKey{device.Class, device.Index}
			held := portion{fraction: device.Fraction}
			if device.Shared {
				held.shares = 1
			}
			if seen[key] && device.Profile == "" {
				last := &holds[key][len(holds[key])-1]
				last.portion = last.portion.plus(held)
				continue
			}
			seen[key] = true
			hold := cardHold{holder: tenancy.Holder, portion: held, migProfile: device.Profile, migStart: device.Start}
			holds[key] = append(holds[key], hold)
		}
	}
	return holds
}
