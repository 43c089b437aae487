package demand_test

import (
	"slices"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// checkLoadable checks what the result of a parser promises even when there are problems.
func checkLoadable[T any](t *testing.T, result T) {
	t.Helper()
	switch result := any(result).(type) {
	case demand.Group:
		checkLoadable(t, result.Demand)
	case demand.Demand:
		if len(result.Parts) > api.MaxParts || !slices.Contains(demand.Strategies(), result.Strategy) {
			t.Fatalf("got %d parts with the strategy %q", len(result.Parts), result.Strategy)
		}
	case demand.Instance:
		if len(result.Cores) > api.MaxCores || len(result.Cards) > api.MaxDevices || !slices.IsSorted(result.Cores) {
			t.Fatalf("got %d cores and %d cards", len(result.Cores), len(result.Cards))
		}
		seen := map[demand.Card]bool{}
		for _, card := range result.Cards {
			key := demand.Card{Class: card.Class, Index: card.Index}
			if card.Class == "" || seen[key] || (card.MIG && catalog.MIG(card.Model) == nil) {
				t.Fatalf("got the card %+v", card)
			}
			seen[key] = true
		}
	}
}

func TestAnInstanceWithProblemsKeepsWhatCouldBeRead(t *testing.T) {
	tooManyIndices := `{"model": "T4", "indices": [` + numbered(256, "%d") + `]}, {"model": "L4", "indices": [256]}`
	for _, c := range []struct {
		name, devices string
		cards         int
	}{
		{"an invalid model", `{"model": " T4", "class": "GPU", "count": 2}`, 2},
		{"MIG on a card without it", `{"model": "T4", "mig": true}`, 1},
		{"a model without a class", `{"model": "T4"}, {"model": "x", "count": 2, "indices": [0, 0]}`, 1},
		{"an index twice", `{"model": "T4"}, {"model": "L4", "indices": [0]}`, 1},
		{"more indices than the limit", tooManyIndices, api.MaxDevices},
	} {
		t.Run(c.name, func(t *testing.T) {
			body := instance(`"cpu": 4, "memory": "1GB", "devices": [` + c.devices + `]`)
			got, problems := demand.ParseInstance(mustDecode[api.ResourceInstance](t, body), nil)
			if len(problems) < 2 || len(got.Cores) != 4 || len(got.Cards) != c.cards {
				t.Errorf("got %d cores and %d cards, with the problems %v", len(got.Cores), len(got.Cards), problems)
			}
			checkLoadable(t, got)
		})
	}
}

func TestAClaimWithProblemsKeepsWhatCouldBeRead(t *testing.T) {
	body := `{"name": "", "strategy": "fastest", "ttl": "1h",
		"requests": [{"selector": {"quantity": 2}, "resources": {"cpu": 1, "memory": "1GB", "gpu": "T4:1"}}]}`
	got, problems := demand.ParseReservation(mustDecode[api.Reservation](t, body), nil)
	checkEqual(t, len(problems), 3)
	checkLoadable(t, got)
	want := api.Totals{CPUMillis: 2000, TTLSeconds: new(3600.0), Devices: map[string]float64{"T4": 2}}
	checkEqual(t, got.Totals, want)
}
