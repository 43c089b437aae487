//go:build released

package released

import (
	"fmt"
	"slices"
)

// hardware is one sort of instance, and the ways to ask for it.
type hardware struct {
	resourceType string
	// devices is the device blocks of a new instance.
	devices func(s *scenario) []object
	// sliceHosts is the number of instances in a TPU slice, and 0 for other hardware.
	sliceHosts int
	// requests has values for the resources of a request.
	requests []object
	// bundleKeys has the class and model pattern of a bundle's key.
	bundleKeys []string
}

var allHardware = []hardware{
	wholeCards("H100", "GPU/H100", "GPU/H100|A100"),
	wholeCards("H100", "GPU/H100", "GPU/.+"),
	wholeCards("A100", "GPU/A100", "GPU/H100|A100"),
	wholeCards("L4", "GPU/L4", "GPU/.+"),
	{
		resourceType: "server",
		devices: func(s *scenario) []object {
			return []object{{"model": "A100", "count": 2}, {"model": "A100", "count": s.between(1, 2), "mig": true}}
		},
		requests: append(gpus("A100:1", "A100:2"),
			partition("A100", "1g.5gb", 1), partition("A100", "1g.5gb", 3), partition("A100", "2g.10gb", 1),
			partition("A100", "3g.20gb", 1), partition("A100", "4g.20gb", 1), partition("A100", "7g.40gb", 1)),
		bundleKeys: []string{"GPU/A100"},
	},
	{
		resourceType: "server",
		devices: func(s *scenario) []object {
			return []object{{"model": "T4", "count": s.between(1, 2), "shares": s.between(2, 4)}, {"model": "L4"}}
		},
		requests:   gpus("T4 shared:1", "T4 shared:1", "L4:1", "1"),
		bundleKeys: []string{"GPU/L4"},
	},
	{
		resourceType: "server",
		devices: func(s *scenario) []object {
			return []object{{"model": "Ascend910B4", "class": "NPU", "count": pick(s, 4, 8), "streams": 110}}
		},
		requests: []object{
			{"device": object{"name": "Ascend910B4", "class": "NPU"}},
			{"device": object{"name": "Ascend910B4", "class": "NPU", "quantity": 4}},
		},
		bundleKeys: []string{"NPU/Ascend910B4", "NPU/.+"},
	},
	{
		resourceType: "tpu",
		sliceHosts:   2,
		devices: func(*scenario) []object {
			return []object{{"model": "V5P", "count": 4, "partition": "2x2x2"}}
		},
		requests: []object{partition("V5P", "2x2x2", 1)},
	},
	{
		resourceType: "tpu",
		devices: func(*scenario) []object {
			return []object{{"model": "V6E", "count": 4, "partition": "2x2"}}
		},
		requests: []object{partition("V6E", "2x2", 1)},
	},
	{
		resourceType: "server",
		devices:      func(*scenario) []object { return nil },
		requests:     []object{{"cpu": "8"}, {"cpu": "500m", "memory": "2Gi"}, {"memory": "48Gi", "disk": "200Gi"}},
	},
	{
		resourceType: "scope",
		devices:      func(*scenario) []object { return nil },
	},
}

func wholeCards(model string, bundleKeys ...string) hardware {
	return hardware{
		resourceType: "server",
		devices: func(s *scenario) []object {
			return []object{{"model": model, "count": pick(s, 2, 4, 4, 8, 8)}}
		},
		requests:   gpus(model+":1", model+":1", model+":2", model+":2", model+":3", model+":4", model+":8", "1", "2"),
		bundleKeys: bundleKeys,
	}
}

func gpus(texts ...string) []object {
	var requests []object
	for _, text := range texts {
		requests = append(requests, object{"gpu": text})
	}
	return requests
}

func partition(model, profile string, quantity int) object {
	return object{"device": object{"name": model, "partition": profile, "quantity": quantity}}
}

// instance is one that the scenario has made, and may have deleted since.
type instance struct{ id, name string }

func (s *scenario) instance() instance { return pick(s, s.instances...) }

func (s *scenario) rack() string { return pick(s, "r1", "r2", "r3") }

func (s *scenario) createInventory() {
	for _, name := range []string{"server", "tpu", "scope"} {
		s.post(admin, typesRoute, object{"name": name, "attributes": []object{
			{"name": "rack"},
			{"name": "generation", "type": "number", "default": "1"},
			{"name": "fast", "type": "bool"},
		}})
	}
	size := pick(s, 2, 3, 3, 4, 5, 6, 9, 14)
	if s.large {
		size = s.between(135, 170)
	}
	for len(s.instances) < size {
		s.addInstance()
	}
}

// addInstance adds one instance, or all the hosts of a slice.
func (s *scenario) addInstance() {
	sort := pick(s, s.hardware...)
	slice := s.newName("slice")
	rack := s.rack()
	for range max(sort.sliceHosts, 1) {
		attributes := object{}
		s.maybe(92, attributes, "rack", rack)
		s.maybe(30, attributes, "generation", "2")
		s.maybe(30, attributes, "fast", "true")
		// The letter keeps the order of names apart from the order of creation.
		body := object{"name": s.newName(pick(s, "a", "m", "z")), "type": sort.resourceType, "attributes": attributes}
		if sort.resourceType != "scope" {
			s.setSize(body)
		}
		devices := sort.devices(s)
		if sort.sliceHosts > 0 {
			devices[0]["slice"] = slice
		}
		if devices != nil {
			body["devices"] = devices
		}
		s.maybe(4, body, "drain", true)

		created := s.post(admin, instancesRoute, body)
		if !created.ok() {
			s.t.Fatalf("The release refused the instance %s: %s", toJSON(body), toJSON(created.body))
		}
		s.instances = append(s.instances, instance{id: created.body.text("id"), name: body.text("name")})
	}
}

func (s *scenario) setSize(instance object) {
	delete(instance, "cpu")
	delete(instance, "cores")
	if s.chance(20) {
		instance["cores"] = pick(s, "2-15,18-31", "4-23")
	} else {
		instance["cpu"] = pick(s, "16", "32", "32", "64")
	}
	instance["memory"] = pick(s, "64Gi", "128Gi", "256Gi")
	s.maybe(70, instance, "disk", "1Ti")
}

func (s *scenario) editInstance() {
	target := s.instance()
	path := instancesRoute + "/" + target.id
	found := s.get(admin, path)
	if !found.ok() {
		return
	}
	body := found.body
	devices := body.children("devices")
	switch edit := s.random.IntN(6); {
	case edit == 0 || body["drain"] == true:
		body["drain"] = body["drain"] != true
	case edit == 1:
		body["attributes"] = object{"rack": s.rack(), "generation": pick(s, "1", "2")}
	case edit == 2 && len(devices) > 0:
		devices[0]["drained_indices"] = pick(s, []int{}, []int{0}, []int{1}, []int{0, 1})
	case !s.mayResize(target):
		return
	case edit == 3 || len(devices) == 0 || !mayChangeDevices(body):
		s.setSize(body)
	case edit == 4:
		pick(s, devices...)["count"] = pick(s, 1, 2, 4, 8)
	default:
		s.changeUse(pick(s, devices...))
	}
	s.put(s.mostly(admin), path, body)
}

// changeUse changes how a block's cards are divided.
func (s *scenario) changeUse(device object) {
	switch {
	case device["shares"] != nil:
		device["shares"] = s.between(2, 5)
	case slices.Contains([]string{"A100", "H100"}, device.text("model")):
		device["mig"] = device["mig"] != true
	default:
		device["model"] = "L4"
		delete(device, "class")
	}
}

func (s *scenario) deleteInstance() {
	s.delete(s.mostly(admin), instancesRoute+"/"+s.instance().id)
}

// editType changes an attribute's default, which changes what selectors match, or tries to delete the type.
func (s *scenario) editType() {
	types := s.get(admin, typesRoute).body.children("items")
	body := pick(s, types...)
	path := typesRoute + "/" + body.text("id")
	inUse := slices.ContainsFunc(s.hardware, func(h hardware) bool { return h.resourceType == body.text("name") })
	if s.chance(30) && (!inUse || len(s.instancesOfType(body.text("name"))) > 0) {
		s.delete(admin, path)
		return
	}
	body.children("attributes")[1]["default"] = fmt.Sprint(s.between(1, 2))
	s.put(admin, path, body)
}

func (s *scenario) instancesOfType(name string) []object {
	return s.get(admin, instancesRoute+"?limit=1&type="+name).body.children("items")
}
