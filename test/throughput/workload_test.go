package throughput_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// envScale multiplies the numbers of nodes, waiters and bookings.
const envScale = "DIBS_TEST_SCALE"

// The size of the busy fleet at scale 1.
const (
	busyNodes    = 1000
	busyWaiters  = 2000
	busyBookings = 500
	// One waiter in gangEvery is a gang, which makes 50.
	gangEvery    = 40
	singleShapes = 180
	gangShapes   = 20
	teams        = 10
	nodesPerRack = 20
)

const (
	// jobTTL is the lease that dibs run keeps alive.
	jobTTL = 2 * time.Minute
	// longWait is so long that no waiter is expected to give up.
	longWait = "90d"
	// bystander is a project that holds no card and waits for none.
	bystander = "bystander"
)

var (
	// rackModels is the model of each rack in turn.
	rackModels = []string{"H100", "A100", "L4", "T4", "H100", "A100", "H100", "L4", "A100", "H100"}
	// nodeSplits are the ways in which holders divide a node's cards.
	nodeSplits = [][]int{{8}, {8}, {8}, {4, 4}, {4, 4}, {4, 2, 2}, {4, 2, 1, 1}, {2, 2, 1, 1, 1, 1}}
	// quotaFactors gives the first teams a quota, as a multiple of what they hold.
	quotaFactors = []float64{1, 1.1, 1.5}
)

// policy is how a fleet orders its queue.
type policy struct {
	name       string
	queueOrder string
	// preemption makes a fifth of the leases pre-emptible, and gives a twentieth of the waiters a higher priority.
	preemption bool
}

var policies = []policy{
	{name: "arrival", queueOrder: "arrival"},
	{name: "fair", queueOrder: "fair"},
	{name: "preemption", queueOrder: "arrival", preemption: true},
}

// workload is everything that makes a fleet busy. It is the same in every run.
type workload struct {
	policy   policy
	nodes    []api.ResourceInstance
	projects []api.Project
	// The holders take every card. Leases end within two days, jobs are kept alive, and services have no end.
	leases, jobs, services []api.Reservation
	bookings               []api.Reservation
	waiters                []api.Reservation
}

func newWorkload(b *testing.B, p policy) *workload {
	scale, err := strconv.ParseFloat(cmp.Or(os.Getenv(envScale), "1"), 64)
	if err != nil || scale < 0.1 {
		b.Fatalf("%s is %q; set it to a number from 0.1 up", envScale, os.Getenv(envScale))
	}
	random := rand.New(rand.NewPCG(1, 2))
	w := &workload{policy: p}
	held := w.addFullNodes(random, int(scale*busyNodes))
	w.addProjects(held)
	w.addBookings(random, int(scale*busyBookings))
	w.addWaiters(random, int(scale*busyWaiters))
	return w
}

func team(i int) string { return fmt.Sprint("team-", i) }

// addFullNodes adds the nodes and their holders, and returns the cards that each project holds, by model.
// Each holder names its node, so the fleet is the same in whatever order the requests arrive.
func (w *workload) addFullNodes(random *rand.Rand, count int) map[string]map[string]float64 {
	held := map[string]map[string]float64{}
	for i := range teams {
		held[team(i)] = map[string]float64{}
	}
	for i := range count {
		rack := i / nodesPerRack
		model := rackModels[rack%len(rackModels)]
		node := dibstest.Node(fmt.Sprintf("gpu-%05d", i), model, cardsPerNode)
		node.Attributes = map[string]string{"rack": fmt.Sprint("r", rack)}
		w.nodes = append(w.nodes, node)
		for _, cards := range pick(random, nodeSplits) {
			holder := shape{model: model, cards: cards, coresPerCard: 6, gibibytesPerCard: 48}.reservation()
			holder.Requests[0].Selector = &api.Selector{Instance: &node.Name}
			holder.Project = new(team(random.IntN(teams)))
			held[*holder.Project][model] += float64(cards)
			w.addHolder(random, holder)
		}
	}
	random.Shuffle(len(w.leases), func(i, j int) { w.leases[i], w.leases[j] = w.leases[j], w.leases[i] })
	return held
}

// addHolder makes a tenth of the holders services, a tenth jobs, and the rest leases.
func (w *workload) addHolder(random *rand.Rand, holder api.Reservation) {
	switch kind := random.IntN(10); kind {
	case 0:
		w.services = append(w.services, holder)
	case 1:
		holder.TTL = new(jobTTL.String())
		w.jobs = append(w.jobs, holder)
	default:
		holder.TTL = minutesBetween(random, time.Hour, 48*time.Hour)
		holder.Preemptible = new(w.policy.preemption && kind >= 8)
		w.leases = append(w.leases, holder)
	}
}

func (w *workload) addProjects(held map[string]map[string]float64) {
	for i := range teams {
		project := api.Project{Name: team(i), Weight: new(float64(1 + i%3)), MaxPriority: new(int64(10))}
		project.Grace = new("1h") // It outlasts the run, so that the queue keeps its length.
		if i < len(quotaFactors) {
			project.Quota = &api.Quota{Devices: map[string]float64{}}
			for model, cards := range held[project.Name] {
				project.Quota.Devices[model] = float64(int(cards * quotaFactors[i]))
			}
		}
		w.projects = append(w.projects, project)
	}
	w.projects = append(w.projects, api.Project{Name: bystander})
}

// addBookings adds bookings of up to 8 hours over the next two weeks, by the teams that have no quota.
func (w *workload) addBookings(random *rand.Rand, count int) {
	shapes := drawSingleShapes(random)
	for range count {
		booking := pick(random, shapes).reservation()
		booking.Project = new(team(len(quotaFactors) + random.IntN(teams-len(quotaFactors))))
		start := time.Now().Add(time.Duration(12+random.IntN(13*24)) * time.Hour)
		booking.StartsAt = new(start.Format(time.RFC3339))
		booking.TTL = minutesBetween(random, time.Hour, 8*time.Hour)
		w.bookings = append(w.bookings, booking)
	}
}

// addWaiters adds waiters of every shape. One in twenty has no ttl.
func (w *workload) addWaiters(random *rand.Rand, count int) {
	singles := drawSingleShapes(random)
	gangs := drawGangShapes(random)
	for i := range count {
		chosen := singles[(i-i/gangEvery)%singleShapes]
		if i%gangEvery == gangEvery-1 {
			chosen = gangs[i/gangEvery%gangShapes]
		}
		waiter := chosen.reservation()
		waiter.Project = new(team(random.IntN(teams)))
		waiter.Wait = new(longWait)
		if random.IntN(20) > 0 {
			waiter.TTL = minutesBetween(random, 15*time.Minute, 24*time.Hour)
		}
		if urgent := random.IntN(20) == 0; urgent && w.policy.preemption {
			waiter.Priority = new(int64(10))
		}
		w.waiters = append(w.waiters, waiter)
	}
}

// shape is what a claim asks for.
type shape struct {
	// model is empty for any model.
	model                                 string
	cards, coresPerCard, gibibytesPerCard int
	// nodes is the size of a gang, and 0 for any other claim.
	nodes   int
	oneRack bool
}

func (s shape) reservation() api.Reservation {
	gpu := strconv.Itoa(s.cards)
	if s.model != "" {
		gpu = s.model + ":" + gpu
	}
	r := dibstest.GPUs(gpu)
	request := &r.Requests[0]
	request.Resources.CPU = new(api.Quantity(strconv.Itoa(s.cards * s.coresPerCard)))
	request.Resources.Memory = new(api.Quantity(fmt.Sprint(s.cards*s.gibibytesPerCard, "Gi")))
	if s.nodes > 0 {
		request.Selector = &api.Selector{Quantity: new(int64(s.nodes))}
	}
	if s.oneRack {
		r.ColocateBy = new("rack")
	}
	return r
}

func drawSingleShapes(random *rand.Rand) []shape {
	return drawDistinct(singleShapes, func() shape {
		return shape{
			model:            pick(random, []string{"H100", "H100", "H100", "A100", "A100", "L4", "T4", ""}),
			cards:            pick(random, []int{1, 1, 1, 2, 2, 4, 8}),
			coresPerCard:     pick(random, []int{2, 4, 6, 7}),
			gibibytesPerCard: pick(random, []int{16, 32, 48, 60}),
		}
	})
}

func drawGangShapes(random *rand.Rand) []shape {
	return drawDistinct(gangShapes, func() shape {
		return shape{
			model:            pick(random, []string{"H100", "H100", "A100"}),
			cards:            cardsPerNode,
			coresPerCard:     pick(random, []int{4, 6}),
			gibibytesPerCard: 48,
			nodes:            pick(random, []int{2, 3, 4, 8}),
			oneRack:          random.IntN(2) == 0,
		}
	})
}

func drawDistinct(count int, draw func() shape) []shape {
	var shapes []shape
	seen := map[shape]bool{}
	for len(shapes) < count {
		if s := draw(); !seen[s] {
			seen[s] = true
			shapes = append(shapes, s)
		}
	}
	return shapes
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// minutesBetween draws a ttl of whole minutes.
func minutesBetween(random *rand.Rand, shortest, longest time.Duration) *string {
	ttl := shortest + time.Duration(random.Int64N(int64(longest-shortest)))
	return new(ttl.Truncate(time.Minute).String())
}
