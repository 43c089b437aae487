package verify_test

import (
	"fmt"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestVerifyRejectsJustThePlacementsThatBreakATopology(t *testing.T) {
	l := coretest.NewLab(t, server("-"))
	for _, name := range []string{"a1", "a2", "b1"} {
		l.Put(server(name, fmt.Sprintf("'attributes': {'spine': '%c', 'rack': '%c'}", name[0], name[1])))
	}
	for _, c := range []struct {
		rule      string
		groupSize int
		instances [4]string
		isAllowed bool
	}{
		{"same", 1, [4]string{"a1", "a1", "a1", "a1"}, true},
		{"same", 1, [4]string{"a1", "a1", "a1", "b1"}, false},
		{"fewest", 1, [4]string{"a1", "a2", "b1", "a1"}, true},
		{"fewest", 1, [4]string{"a1", "a2", "b1", "-"}, false},
		{"fewest", 2, [4]string{"a2", "a2", "b1", "b1"}, true},
		{"fewest", 2, [4]string{"a2", "b1", "b1", "a2"}, false},
		{"distinct", 2, [4]string{"a1", "a1", "b1", "b1"}, true},
		{"distinct", 2, [4]string{"a1", "a1", "a1", "a1"}, false},
		{"distinct", 1, [4]string{"a1", "a2", "b1", "a1"}, false},
	} {
		levels := coretest.Levels(coretest.Level("spine", "fewest", 1), coretest.Level("rack", c.rule, c.groupSize))
		r := l.Request("{" + levels + ", 'requests': [{'selector': {'quantity': 4}, 'resources': {'cpu': 0.5}}]}")
		var holds []api.Hold
		for i, instance := range c.instances {
			holds = append(holds, api.Hold{Part: r.Demand.Parts[i].Key, Instance: instance, CPUMillis: 500})
		}
		if err := l.Verify(r, holds); (err == nil) != c.isAllowed {
			t.Errorf("%+v: %v", c, err)
		}
	}
}
