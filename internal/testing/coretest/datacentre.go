package coretest

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Datacentre is a fleet of 8-card nodes in four builds, 20 to a rack and 64 racks to a spine.
// Each has its own serial number and UUIDs, and one of five drivers.
type Datacentre struct {
	*Lab
	Random    *rand.Rand
	Instances []demand.Instance
	Claims    []ledger.Claim
}

const (
	nodesPerRack  = 20
	racksPerSpine = 64
)

// driverOf gives the newest driver to one node in 31, and shares the others out evenly.
func driverOf(node int) string {
	if node%31 == 0 {
		return "570.86.10"
	}
	return []string{"535.104.05", "550.54.15", "550.90.07", "560.35.03"}[node/7%4]
}

var builds = []struct {
	model         string
	cores, memory int
}{{"H100", 128, 1024}, {"H100", 96, 768}, {"A100", 96, 512}, {"L4", 64, 384}}

// NewDatacentre makes a fleet on which nothing is held.
func NewDatacentre(t Failer, nodes int) *Datacentre {
	dc := &Datacentre{Lab: NewLab(t), Random: rand.New(rand.NewPCG(1, 2))}
	for i := range nodes {
		rack := i / nodesPerRack
		build := builds[rack%len(builds)]
		var uuids []string
		for card := range 8 {
			uuids = append(uuids, fmt.Sprintf("'GPU-%032x'", i*8+card))
		}
		size := fmt.Sprintf("'cpu': %d, 'memory': '%dGi'", build.cores, build.memory)
		attributes := fmt.Sprintf("'attributes': {'spine': 's%d', 'rack': 'r%d', 'serial': 'S%d', 'driver': '%s'}",
			rack/racksPerSpine, rack, i, driverOf(i))
		devices := Cards(build.model, 8, "'uuids': ["+strings.Join(uuids, ", ")+"]")
		instance := dc.ParseInstance(Server(fmt.Sprintf("node-%05d", i), size, attributes, devices))
		dc.Instances = append(dc.Instances, instance)
		dc.PutInstance(instance)
	}
	return dc
}

var (
	bundleCounts = []float64{0, 0, 0, 0, 0, 0.1, 0.1, 0.2, 0.25, 0.25, 0.3, 0.3, 0.45, 0.5, 0.7, 1, 1, 1, 1, 2}
	bundleModels = []string{"H100", "H100", "A100", "L4", ".+", "A100|H100"}
)

// Bundle draws one of thousands of shapes. A quarter have no cards, and half have a fraction of one.
func (dc *Datacentre) Bundle() string {
	count := bundleCounts[dc.Random.IntN(len(bundleCounts))]
	if dc.Random.IntN(100) == 0 {
		count = float64(4 * (1 + dc.Random.IntN(2)))
	}
	scale := max(count, 0.25)
	millis := 100 * int(scale*float64(20+dc.Random.IntN(60)))
	mebibytes := 512 * int(scale*float64(24+dc.Random.IntN(72)))
	model := bundleModels[dc.Random.IntN(len(bundleModels))]
	return fmt.Sprintf("{'CPU': %d, 'Memory': %d, 'GPU/%s/count': %v}", millis, mebibytes, model, count)
}

// DrawRequests draws lone bundles. A tenth name a rack, and two tenths name a type and a fabric.
func (dc *Datacentre) DrawRequests(count int) []ledger.Request {
	requests := make([]ledger.Request, count)
	for i := range requests {
		selector := ""
		switch i % 10 {
		case 0:
			selector = InRack(fmt.Sprint("r", dc.Random.IntN(len(dc.Instances)/nodesPerRack)))
		case 1, 2:
			selector = "'type': 'server', 'attributes': {'fabric': 'ib'}"
		}
		requests[i] = dc.Request("{'selector': {" + selector + "}, 'bundles': [" + dc.Bundle() + "]}")
	}
	return requests
}

// HalfFull grants three quarters of the cards, and then releases claims at random down
// to half, so that most nodes are partly held and few are alike.
func HalfFull(t Failer, nodes int) *Datacentre {
	dc := NewDatacentre(t, nodes)
	requests := dc.DrawRequests(min(5*nodes, 5000))
	capacity := int64(nodes) * 8 * api.WholeCard
	var held int64
	for i := 0; held < capacity*3/4; i++ {
		r := requests[dc.Random.IntN(len(requests))]
		if holds, refusal := dc.PlaceFully(r); refusal == nil {
			claim := ClaimOf(strconv.Itoa(i), r, holds)
			dc.Claims = append(dc.Claims, claim)
			dc.Grant(claim)
			held += cardsHeld(holds)
		}
	}
	dc.Random.Shuffle(len(dc.Claims), reflect.Swapper(dc.Claims))
	for held > capacity/2 {
		dc.Release(dc.Claims[0].ID)
		held -= cardsHeld(dc.Claims[0].Holds)
		dc.Claims = dc.Claims[1:]
	}
	return dc
}

func cardsHeld(holds []api.Hold) int64 {
	var held int64
	for _, h := range holds {
		for _, d := range h.Devices {
			held += d.Fraction
		}
	}
	return held
}

// Leased is a half-full fleet on which nine claims in ten end within a day.
func Leased(t Failer, nodes int) *Datacentre {
	dc := HalfFull(t, nodes)
	for i := range dc.Claims {
		dc.Claims[i].During = Hours(-1, 0)
		if i%10 > 0 {
			dc.Claims[i].During.End = Noon.Add(time.Duration(1+dc.Random.IntN(86400)) * time.Second)
		}
	}
	dc.Grant(dc.Claims...)
	return dc
}

// WithBookings is a copy of the fleet with bookings of up to 8 hours, over the next 30 days.
func (dc *Datacentre) WithBookings(count int) *Lab {
	fork := dc.Fork()
	requests := dc.DrawRequests(2000)
	for booked := 0; booked < count; {
		r := requests[dc.Random.IntN(len(requests))]
		start := 1 + dc.Random.IntN(30*24)
		r.Now = Noon
		r.During = Hours(start, start+1+dc.Random.IntN(8))
		if holds, refusal := fork.PlaceFully(r); refusal == nil {
			fork.Grant(ClaimOf(fmt.Sprint("booking-", booked), r, holds))
			booked++
		}
	}
	return fork
}
