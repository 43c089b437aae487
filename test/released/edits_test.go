//go:build released

package released

import "slices"

// editClaim reads a claim, makes one or two changes to it, and sends it back.
func (s *scenario) editClaim() {
	c, ok := s.claimToChange()
	if !ok {
		return
	}
	found := s.ask(c, admin)
	if !found.ok() {
		return
	}
	body := found.body
	for range pick(s, 1, 1, 2) {
		switch edit := s.random.IntN(10); {
		case edit < 2:
			s.editLease(c, body)
		case edit < 4:
			s.editOptions(body)
		case c.route == groupsRoute:
			s.editBundles(body)
		default:
			s.editRequests(body)
		}
	}
	s.pinWorkWithoutCards(body)
	s.pinColocation(body)
	s.maybe(3, body, "version", body.number("version")+1)
	s.put(s.writerFor(c.project), c.path(), body)
}

func (s *scenario) editLease(c claim, body object) {
	if s.hasWaitersInside(c) {
		return
	}
	switch edit := s.random.IntN(6); {
	case edit < 3 || !mayMoveStart(body):
		body["ttl"] = s.ttl()
	case edit == 3:
		delete(body, "starts_at")
	case edit == 4:
		delete(body, "starts_at")
		delete(body, "ttl")
	default:
		body["starts_at"] = s.futureTime()
		body["ttl"] = s.ttl()
	}
}

func (s *scenario) editOptions(body object) {
	switch s.random.IntN(5) {
	case 0:
		body["name"] = s.usedName()
	case 1:
		body["labels"] = object{"run": s.newName("run")}
	case 2:
		body["colocate_by"] = "rack"
	default:
		body["strategy"] = s.strategy()
	}
}

func (s *scenario) editBundles(body object) {
	bundles := body.children("bundles")
	i := s.random.IntN(len(bundles))
	switch edit := s.random.IntN(6); {
	case edit == 0 && len(bundles) > 1:
		bundles = slices.Delete(bundles, i, i+1)
	case edit == 1:
		bundles[i] = s.bundle()
	case edit == 2:
		bundles[i]["CPU"] = pick(s, 300, 2000, 12000)
	case edit == 3:
		body["selector"] = s.selector("server")
	case edit == 4:
		bundles = slices.Insert(bundles, i, s.bundle())
	default:
		bundles = append(bundles, bundles[i])
	}
	body["bundles"] = bundles
}

func (s *scenario) editRequests(body object) {
	requests := body.children("requests")
	i := s.random.IntN(len(requests))
	resources := requests[i].child("resources")
	switch edit := s.random.IntN(6); {
	case edit == 0 && len(requests) > 1:
		requests = slices.Delete(requests, i, i+1)
	case body["resource_group"] != nil:
		requests[i]["resources"] = s.innerResources()
	case edit == 1:
		requests = append(requests, s.request(s.newName("part")))
	case edit == 2 && resources != nil:
		resources["cpu"] = pick(s, "1", "3", "8", "500m")
	case edit == 3 && resources["gpu"] != nil:
		resources["gpu"] = pick(s, "1", "2", "4")
	case edit == 4 && requests[i]["selector"] != nil:
		requests[i].child("selector")["quantity"] = s.quantity()
	default:
		requests[i] = s.request(requests[i].text("name"))
	}
	body["requests"] = requests
}
