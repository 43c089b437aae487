//go:build released

package released

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"time"
)

const (
	typesRoute        = "/v1/resource-types"
	instancesRoute    = "/v1/resource-instances"
	projectsRoute     = "/v1/projects"
	tokensRoute       = "/v1/tokens"
	reservationsRoute = "/v1/reservations"
	groupsRoute       = "/v1/resource-groups"
)

// stepsPerScenario counts actions, of which most make one or two requests.
const stepsPerScenario = 150

// scenario makes random requests that mostly make sense, from what the release has answered so far.
type scenario struct {
	*pair
	random *rand.Rand

	// hardware is the few sorts that this fleet has, so that claims compete for them.
	hardware []hardware
	// large fleets have more than 128 instances, above which the scheduler searches in another way.
	large  bool
	quotas bool
	// waitChance is the percentage of new claims that would queue.
	waitChance int
	// unattended scenarios let several deadlines pass with no request between them.
	unattended bool
	// upgrades says that this build goes on, half way, from a copy of the release's database.
	upgrades bool

	instances []instance
	projects  map[string]string // aliases, by name
	claims    []claim           // those not released
	// pollDeadlines has the times at which a waiter may be dropped because nobody asked after it.
	pollDeadlines []time.Time
	names         int
}

func newScenario(builds *pair, seed int) *scenario {
	s := &scenario{
		pair:       builds,
		random:     rand.New(rand.NewPCG(uint64(seed), 0)),
		large:      seed%10 == 0,
		unattended: seed%4 == 3,
		upgrades:   seed%3 == 2,
		projects:   map[string]string{},
	}
	s.quotas = s.chance(60)
	s.waitChance = pick(s, 10, 35, 70)
	for range pick(s, 1, 1, 2, 2, 3, 4) {
		s.hardware = append(s.hardware, pick(s, allHardware...))
	}
	return s
}

func (s *scenario) run() {
	s.createInventory()
	s.createProjects()

	actions := []struct {
		weight int
		do     func()
	}{
		{22, s.createReservation},
		{10, s.createGroup},
		{7, s.createReservationInGroup},
		{11, s.editClaim},
		{6, s.renewClaim},
		{11, s.releaseClaim},
		{4, s.readClaim},
		{2, s.pollWaiters},
		{8, s.passTime},
		{5, s.editInstance},
		{1, s.addInstance},
		{1, s.deleteInstance},
		{1, s.editType},
		{2, s.editProject},
		{3, s.readQueue},
		{6, s.readSomething},
	}
	var weighted []func()
	for _, action := range actions {
		weighted = append(weighted, slices.Repeat([]func(){action.do}, action.weight)...)
	}
	for step := range stepsPerScenario {
		if s.upgrades && step == stepsPerScenario/2 {
			s.upgrade()
			s.readEverything()
		}
		pick(s, weighted...)()
	}
	s.readEverything()
}

func (s *scenario) passTime() {
	seconds := pick(s, 5, 20, 45, 60, 300, 600, 900, 1800, 3600)
	s.advance(time.Duration(seconds) * time.Second)
}

// advance moves the clock on. Unless the scenario is unattended, it stops at each deadline on the way and reads the
// fleet, as the clients of a busy server would.
func (s *scenario) advance(by time.Duration) {
	end := s.now.Add(by)
	attended := !s.unattended || !s.mayLeaveUnattended()
	for attended && s.now.Before(end) {
		s.setClock(s.nextDeadline(end))
	}
	s.setClock(end)
}

// nextDeadline is the first time after now at which something falls due, or end if that is sooner.
func (s *scenario) nextDeadline(end time.Time) time.Time {
	fleet := s.fleet()
	deadlines := append([]time.Time{end}, s.pollDeadlines...)
	for _, claim := range fleet.children("claims") {
		deadlines = append(deadlines, claim.time("expires_at"))
	}
	for _, waiter := range fleet.children("waiters") {
		deadlines = append(deadlines, waiter.time("gives_up_at"))
	}
	deadlines = slices.DeleteFunc(deadlines, func(at time.Time) bool { return !at.After(s.now) })
	return slices.MinFunc(deadlines, time.Time.Compare)
}

func (s *scenario) fleet() object { return s.get(admin, "/v1/fleet").body }

func (s *scenario) readQueue() { s.get(s.reader(), "/v1/queue") }

func (s *scenario) readSomething() {
	caller := s.reader()
	rack := url.QueryEscape(toJSON(object{"rack": s.rack()}))
	filter := pick(s, "", "type=server", "type=tpu", "attributes="+rack, "instance="+s.instance().name)
	switch s.random.IntN(7) {
	case 0:
		s.get(caller, "/v1/capacity?"+filter)
	case 1:
		s.get(caller, "/v1/status")
	case 2:
		s.get(caller, "/v1/fleet")
	case 3:
		s.readPages(caller, instancesRoute+"?limit=6&"+filter, 2)
	case 4:
		narrow := pick(s, "", "live=true", "project="+s.project(), "name="+s.usedName())
		s.readPages(caller, pick(s, reservationsRoute, groupsRoute)+"?limit=5&"+narrow, 2)
	case 5:
		s.get(caller, pick(s, projectsRoute, typesRoute, tokensRoute))
	default:
		s.readEvents(caller)
	}
}

func (s *scenario) readEvents(caller string) {
	narrow := pick(s, "", "kind=reservation", "kind=resource_group", "project="+s.project(), "object="+s.usedName())
	if c, ok := s.claim(); ok && s.chance(30) {
		narrow = "object=" + c.id
	}
	order := pick(s, "newest=true", fmt.Sprint("after=", s.between(0, 80)))
	s.readPages(caller, "/v1/events?limit=8&"+order+"&"+narrow, 2)
}

// readPages reads up to so many pages of a list, whose path has a query, and returns their items.
func (s *scenario) readPages(caller, path string, pages int) []object {
	var items []object
	cursor := ""
	for range pages {
		page := s.get(caller, path+cursor).body
		items = append(items, page.children("items")...)
		if page.text("next_cursor") == "" {
			break
		}
		cursor = "&cursor=" + lastCursor
	}
	return items
}

// readEverything catches a difference that no earlier read happened to show.
func (s *scenario) readEverything() {
	const allPages = 100
	for _, path := range []string{"/v1/fleet", "/v1/queue", "/v1/status", "/v1/capacity"} {
		s.get(admin, path)
		s.get(member(teams[0]), path)
	}
	for _, route := range []string{instancesRoute, reservationsRoute, groupsRoute} {
		s.readPages(admin, route+"?limit=200", allPages)
	}
	for _, event := range s.readPages(admin, "/v1/events?limit=200", allPages) {
		if event.text("action") == "granted" {
			s.outcomes["granted: from the queue"]++
		}
	}
}

func pick[T any](s *scenario, choices ...T) T { return choices[s.random.IntN(len(choices))] }

func (s *scenario) chance(percent int) bool { return s.random.IntN(100) < percent }

// between is a number from low to high, both included.
func (s *scenario) between(low, high int) int { return low + s.random.IntN(high-low+1) }

// maybe sets a field, with a chance in percent.
func (s *scenario) maybe(percent int, o object, field string, value any) {
	if s.chance(percent) {
		o[field] = value
	}
}

func (s *scenario) newName(prefix string) string {
	s.names++
	return fmt.Sprintf("%s-%d", prefix, s.names)
}

// usedName comes from so few names that claims meet on them.
func (s *scenario) usedName() string { return fmt.Sprint("job-", s.between(1, 12)) }
