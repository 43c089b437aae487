package dibstest

import (
	"fmt"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Server is the type of a [Node]. Its one attribute, rack, is optional.
func Server() api.ResourceType {
	return api.ResourceType{Name: "server", Attributes: []api.Attribute{{Name: "rack"}}}
}

// Node is a server with 64 cores, 512Gi of memory, 1Ti of disk and these cards.
func Node(name, model string, cards int64) api.ResourceInstance {
	return api.ResourceInstance{
		Name:    name,
		Type:    "server",
		CPU:     new(api.Quantity("64")),
		Memory:  new(api.Quantity("512Gi")),
		Disk:    new(api.Quantity("1Ti")),
		Devices: []api.Device{{Model: model, Count: &cards}},
	}
}

// GPUs is a reservation of one GPU string.
func GPUs(gpu string, options ...func(*api.Reservation)) api.Reservation {
	r := api.Reservation{Requests: []api.Request{{Resources: &api.Resources{GPU: new(api.Quantity(gpu))}}}}
	for _, option := range options {
		option(&r)
	}
	return r
}

// Named names a reservation.
func Named(name string) func(*api.Reservation) { return func(r *api.Reservation) { r.Name = &name } }

// InProject puts a reservation in a project.
func InProject(name string) func(*api.Reservation) {
	return func(r *api.Reservation) { r.Project = &name }
}

// Cards lists the cards of allocations as "instance/index".
func Cards(allocations ...api.Allocation) []string {
	var cards []string
	for _, allocation := range allocations {
		for _, device := range allocation.Devices {
			cards = append(cards, fmt.Sprintf("%s/%d", allocation.Instance, device.Index))
		}
	}
	return cards
}

// TTL gives a reservation a lease.
func TTL(ttl string) func(*api.Reservation) { return func(r *api.Reservation) { r.TTL = &ttl } }

// Booked makes a reservation a booking.
func Booked(start time.Time, ttl string) func(*api.Reservation) {
	return func(r *api.Reservation) { r.StartsAt, r.TTL = new(start.Format(time.RFC3339)), &ttl }
}

// Waiting lets a reservation queue, for as long as somebody asks after it.
func Waiting(wait string) func(*api.Reservation) { return func(r *api.Reservation) { r.Wait = &wait } }

// Detached lets a reservation queue although nobody asks after it.
func Detached(wait string) func(*api.Reservation) {
	return func(r *api.Reservation) { r.Wait, r.Detached = &wait, true }
}
