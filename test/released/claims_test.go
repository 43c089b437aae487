//go:build released

package released

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"
)

// claim is a reservation or a group that the scenario has made.
type claim struct {
	route, id, project string
	// polled is whether the claim queued without being detached, so that it is dropped unless somebody asks after it.
	polled bool
}

func (c claim) path() string { return c.route + "/" + c.id }

// claim picks one of the latest claims, since older ones have mostly expired.
func (s *scenario) claim() (claim, bool) {
	if len(s.claims) == 0 {
		return claim{}, false
	}
	if s.chance(30) {
		return pick(s, s.claims...), true
	}
	return pick(s, s.claims[max(len(s.claims)-8, 0):]...), true
}

// claimToChange picks a claim, and favours those that hold hardware. It reads the fleet to find them only where that
// is quick.
func (s *scenario) claimToChange() (claim, bool) {
	if s.large || s.chance(40) {
		return s.claim()
	}
	held := s.fleet().children("claims")
	if len(held) == 0 {
		return s.claim()
	}
	id := pick(s, held...).text("id")
	return s.claims[slices.IndexFunc(s.claims, func(c claim) bool { return c.id == id })], true
}

func (s *scenario) createReservation() {
	body := s.claimBody(s.project())
	var requests []object
	for i := range pick(s, 1, 1, 1, 1, 2, 2, 3) {
		requests = append(requests, s.request(fmt.Sprint("part", i)))
	}
	body["requests"] = requests
	s.create(reservationsRoute, body)
}

func (s *scenario) createGroup() {
	body := s.claimBody(s.project())
	var bundles []object
	for range pick(s, 1, 1, 2, 3) {
		bundles = append(bundles, slices.Repeat([]object{s.bundle()}, s.quantity())...)
	}
	body["bundles"] = bundles
	s.maybe(25, body, "selector", s.selector("server"))
	s.create(groupsRoute, body)
}

func (s *scenario) createReservationInGroup() {
	groups := slices.DeleteFunc(slices.Clone(s.claims), func(c claim) bool { return c.route != groupsRoute })
	if len(groups) == 0 {
		return
	}
	outer := pick(s, groups[max(len(groups)-3, 0):]...)
	found := s.ask(outer, admin)
	if !found.ok() {
		return
	}

	body := s.claimBody(outer.project)
	body["resource_group"] = outer.id
	if s.chance(60) {
		delete(body, "starts_at")
		delete(body, "ttl")
	}
	if !s.mayWaitInside(outer, found.body) {
		delete(body, "wait")
		delete(body, "detached")
	} else if body["wait"] != nil {
		body["wait"] = waitInsideGroup.String()
	}
	var requests []object
	for i := range pick(s, 1, 1, 2) {
		request := object{"name": fmt.Sprint("part", i), "resources": s.innerResources()}
		s.maybe(40, request, "bundle_index", s.random.IntN(len(found.body.children("bundles"))))
		requests = append(requests, request)
	}
	body["requests"] = requests
	s.create(reservationsRoute, body)
}

// create sends a new claim, sometimes twice with one idempotency key, and remembers it if it is accepted.
func (s *scenario) create(route string, body object) {
	s.pinWorkWithoutCards(body)
	s.pinColocation(body)
	r := request{caller: s.writerFor(body.text("project")), method: http.MethodPost, path: route, body: body}
	if s.chance(4) {
		r.idempotencyKey = s.newName("key")
		s.send(r)
	}
	created := s.send(r)
	if created.body.text("code") == "busy" && body["resource_group"] == nil && s.chance(70) {
		// A claim that is refused only because the fleet is busy makes the best waiter: it will be granted.
		body["wait"] = pick(s, "30m", "2h", "8h")
		s.maybe(85, body, "detached", true)
		created = s.post(r.caller, route, body)
	}
	if !created.ok() {
		return
	}
	c := claim{
		route:   route,
		id:      created.body.text("id"),
		project: created.body.text("project"),
		polled:  created.status == http.StatusAccepted && body["detached"] == nil,
	}
	s.claims = append(s.claims, c)
	if c.polled {
		s.pollDeadlines = append(s.pollDeadlines, s.now.Add(time.Minute))
	}
	if created.status == http.StatusCreated {
		s.countGrant(created.body)
	}
}

// countGrant notes which of the scheduler's features a grant used.
func (s *scenario) countGrant(granted object) {
	allocations := granted.children("allocations")
	for name := range granted.child("allocations") {
		allocations = append(allocations, granted.child("allocations").children(name)...)
	}
	features := map[string]bool{
		"inside a group":                 granted["resource_group"] != nil,
		"colocated":                      granted["colocate_by"] != nil && len(allocations) > 1,
		"on a fleet above 128 instances": s.large,
	}
	for _, allocation := range allocations {
		for _, device := range allocation.children("devices") {
			switch {
			case device["start"] != nil:
				features["a MIG partition"] = true
			case device["shared"] == true:
				features["a share"] = true
			case device["partition"] == "2x2x2":
				features["a TPU slice of several hosts"] = true
			case device["fraction"] != 1.0:
				features["a fraction"] = true
			}
		}
	}
	for feature, used := range features {
		if used {
			s.outcomes["granted: "+feature]++
		}
	}
}

// claimBody has the fields that reservations and groups share.
func (s *scenario) claimBody(project string) object {
	body := object{"project": project}
	s.maybe(25, body, "name", s.usedName())
	s.maybe(15, body, "labels", object{"run": s.newName("run")})
	s.maybe(50, body, "strategy", s.strategy())
	s.maybe(15, body, "colocate_by", pick(s, "rack", "rack", "generation"))
	if s.chance(75) || project == limitedTeam && s.chance(80) {
		body["ttl"] = s.ttl()
		s.maybe(22, body, "starts_at", s.futureTime())
	}
	if s.chance(s.waitChance) {
		body["wait"] = pick(s, "2m", "20m", "1h", "2h", "8h")
		s.maybe(75, body, "detached", true)
	}
	s.maybe(1, body, pick(s, "ttl", "strategy", "starts_at", "name", "colocate_by"), pick(s, "", "-1 ?"))
	return body
}

func (s *scenario) strategy() string {
	return pick(s, "PACK", "SPREAD", "SPREAD", "STRICT_PACK", "STRICT_SPREAD", "None")
}

func (s *scenario) ttl() string { return pick(s, "5m", "15m", "30m", "1h", "1h", "2h", "3h", "1d") }

func (s *scenario) futureTime() string {
	minutes := pick(s, 1, 10, 30, 60, 90, 180)
	return s.now.Add(time.Duration(minutes) * time.Minute).Format(time.RFC3339)
}

// quantity is a number of like parts. On a large fleet it is often large, so that the fleet fills.
func (s *scenario) quantity() int {
	if s.large && s.chance(45) {
		return s.between(4, 30)
	}
	return pick(s, 1, 1, 1, 1, 2, 2, 3)
}

// request asks for whole instances or portions of them, nearly always of a sort that the fleet has.
func (s *scenario) request(name string) object {
	sort := pick(s, s.hardware...)
	if s.chance(3) {
		sort = pick(s, allHardware...)
	}
	request := object{"name": name}
	whole := len(sort.requests) == 0 || s.chance(12)
	if !whole {
		request["resources"] = s.resources(sort)
	}
	if whole || s.chance(45) {
		selector := s.selector(sort.resourceType)
		if selector["instance"] == nil {
			selector["quantity"] = s.quantity()
		}
		request["selector"] = selector
	}
	return request
}

func (s *scenario) resources(sort hardware) object {
	resources := object{}
	s.maybe(45, resources, "cpu", pick(s, "1", "2", "4", "12", "250m", "1500m"))
	s.maybe(45, resources, "memory", pick(s, "1Gi", "8Gi", "32Gi", "60Gi"))
	s.maybe(8, resources, "disk", pick(s, "100Gi", "600Gi"))
	if resources["memory"] != nil {
		s.maybe(15, resources, "shm", pick(s, "auto", "512Mi"))
		s.maybe(10, resources, "memory_limit", "64Gi")
	}
	maps.Copy(resources, pick(s, sort.requests...))
	return resources
}

// innerResources is small enough to fit in many a bundle.
func (s *scenario) innerResources() object {
	return pick(s, object{"cpu": "100m"}, object{"cpu": "250m", "memory": "64Mi"}, object{"cpu": "1"},
		object{"memory": "100Mi"}, object{"gpu": "1"}, object{"gpu": "1", "cpu": "200m"})
}

func (s *scenario) selector(resourceType string) object {
	if s.chance(8) {
		return object{"instance": s.instance().name}
	}
	selector := object{"type": resourceType}
	s.maybe(30, selector, "attributes", pick(s, object{"rack": s.rack()}, object{"rack": s.rack()},
		object{"rack": ""}, object{"generation": "1.0"}, object{"fast": "true"}))
	return selector
}

func (s *scenario) bundle() object {
	bundle := object{}
	s.maybe(60, bundle, "CPU", pick(s, 500, 1000, 2500, 4000, 8000))
	s.maybe(50, bundle, "Memory", pick(s, 512, 4096, 32768))
	keys := pick(s, s.hardware...).bundleKeys
	if len(keys) == 0 || s.chance(15) {
		bundle["CPU"] = pick(s, 1000, 6000)
		return bundle
	}
	key := pick(s, keys...)
	count := pick(s, 0.1, 0.25, 0.5, 0.5, 0.7, 1, 1, 1, 2, 4)
	bundle[key+"/count"] = count
	if count < 1 {
		if s.mayAskForStreams(count) {
			s.maybe(25, bundle, key+"/stream", pick(s, 10, 40, 70, 110))
		}
		s.maybe(15, bundle, key+"/latency", pick(s, 5, 20))
	}
	return bundle
}

// ask reads a claim, which counts as asking after it.
func (s *scenario) ask(c claim, caller string) answer {
	if c.polled {
		// The release allows a minute, and ten seconds more so that it need not write at every poll.
		s.pollDeadlines = append(s.pollDeadlines, s.now.Add(70*time.Second))
	}
	return s.get(caller, c.path())
}

func (s *scenario) readClaim() {
	if c, ok := s.claim(); ok {
		s.ask(c, s.reader())
	}
}

// pollWaiters asks after the latest polled claims, as their clients would, for a minute and a half.
func (s *scenario) pollWaiters() {
	polled := slices.DeleteFunc(slices.Clone(s.claims), func(c claim) bool { return !c.polled })
	polled = polled[max(len(polled)-2, 0):]
	if len(polled) == 0 {
		return
	}
	for range 2 {
		for _, c := range polled {
			s.ask(c, s.writerFor(c.project))
		}
		s.advance(45 * time.Second)
	}
}

func (s *scenario) renewClaim() {
	c, ok := s.claimToChange()
	if !ok {
		return
	}
	body := object{}
	s.maybe(70, body, "ttl", s.ttl())
	s.maybe(25, body, "keep_alive", true)
	s.post(s.writerFor(c.project), c.path()+"/renew", body)
}

func (s *scenario) releaseClaim() {
	c, ok := s.claimToChange()
	if !ok || s.hasWaitersInside(c) {
		return
	}
	released := s.delete(s.writerFor(c.project), c.path()+pick(s, "", "", "?reason=finished"))
	if released.ok() || released.status == http.StatusNotFound {
		s.claims = slices.DeleteFunc(s.claims, func(other claim) bool { return other == c })
	}
}
