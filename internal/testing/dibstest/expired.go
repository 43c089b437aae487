package dibstest

import (
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
)

// AddExpired leaves so many expired reservations in a fleet of [Node]s, by making small ones of several sizes and
// letting their leases end. It moves the clock on.
func (f *Fleet) AddExpired(count int) {
	f.t.Helper()
	const atOnce, perLease = 64, 2000
	for made := 0; made < count; made += perLease {
		var clients errgroup.Group
		clients.SetLimit(atOnce)
		for i := range min(perLease, count-made) {
			cpu := api.Quantity(fmt.Sprintf("%dm", 10+i%7))
			claim := api.Reservation{
				Claim:    api.Claim{TTL: new("1h")},
				Requests: []api.Request{{Resources: &api.Resources{CPU: &cpu}}},
			}
			clients.Go(func() error {
				_, err := client.Create(f.t.Context(), f.Client, claim)
				return err
			})
		}
		f.must(clients.Wait())
		f.Clock.Advance(2 * time.Hour)
	}
	f.Held("") // Any read records the last expiries.
}
