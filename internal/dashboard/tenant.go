package dashboard

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

type cardKey struct {
	class api.Class
	index int
}

// tenant is one MIG partition of a card or all else that one claim has of it, and whose that is.
type tenant struct {
	*scheduler.Tenancy
	portion
	profile string
	start   int
}

// portion is an amount of one card.
type portion struct {
	fraction int64
	shares   int
}

func (p portion) plus(other portion) portion {
	return portion{p.fraction + other.fraction, p.shares + other.shares}
}

func (p portion) width() percent { return percentOf(float64(p.fraction), api.WholeCard) }

// size is empty for a whole card.
func (p portion) size() string {
	switch {
	case p.shares > 0:
		return spell.Count(p.shares, "share")
	case p.fraction < api.WholeCard:
		return amount(float64(p.fraction) / api.WholeCard)
	default:
		return ""
	}
}

func tenantsOf(instance scheduler.Surveyed) map[cardKey][]tenant {
	tenants := map[cardKey][]tenant{}
	for i := range instance.Tenancies {
		for _, d := range instance.Tenancies[i].Devices {
			key, t := cardKey{d.Class, d.Index}, tenant{&instance.Tenancies[i], portion{fraction: d.Fraction}, d.Profile, d.Start}
			if d.Shared {
				t.shares = 1
			}
			if others := tenants[key]; len(others) > 0 && others[len(others)-1].Tenancy == t.Tenancy && d.Profile == "" {
				others[len(others)-1].portion = t.plus(others[len(others)-1].portion)
			} else {
				tenants[key] = append(others, t)
			}
		}
	}
	return tenants
}
