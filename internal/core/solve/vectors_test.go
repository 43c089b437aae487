package solve_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func readVectors[T any](t *testing.T, path string) (vectors T) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(data, &vectors); err != nil {
		t.Fatal(err)
	}
	return vectors
}

func TestGangsThatDefeatGreedySchedulers(t *testing.T) {
	for _, c := range readVectors[[]struct {
		ID, Strategy string
		Nodes        []struct{ GPUs, CPU int }
		Bundles      json.RawMessage
		Expect       struct {
			Fits      bool
			Instances int
		}
	}](t, "testdata/gangs.json") {
		t.Run(c.ID, func(t *testing.T) {
			l := coretest.NewLab(t)
			for i, node := range c.Nodes {
				l.Put(coretest.H100Server(fmt.Sprint("node-", i), node.GPUs, fmt.Sprint("'cpu': ", node.CPU)))
			}
			gang := fmt.Sprintf("{'strategy': '%s', 'bundles': %s}", c.Strategy, c.Bundles)
			if !c.Expect.Fits {
				l.Refuses("gang", gang, api.Infeasible)
			} else if holds := l.Reserve(gang); coretest.CountInstances(holds) != c.Expect.Instances {
				t.Errorf("placed on %s, want %d instances", coretest.Layout(holds), c.Expect.Instances)
			}
		})
	}
}

func TestMIGPartitionsFitExactlyWhereTheirPositionsAllow(t *testing.T) {
	for _, c := range readVectors[struct {
		Cases []struct {
			ID, GPU  string
			Existing []api.DeviceHold
			Profiles []string
			Fits     bool
		}
	}](t, "../../../testdata/vectors/mig.json").Cases {
		t.Run(c.ID, func(t *testing.T) {
			l := coretest.NewLab(t, coretest.Server("a", coretest.Cards(c.GPU, 1, "'class': 'GPU', 'mig': true")))
			geometry := catalog.MIG(c.GPU)
			for i, d := range c.Existing {
				d.Class = api.GPU
				d.Fraction = int64(api.WholeCard * geometry.Profile(d.Profile).Memory / geometry.MemorySlices)
				hold := api.Hold{Instance: "a", Devices: []api.DeviceHold{d}}
				l.Grant(ledger.Claim{ID: fmt.Sprint(i), Holds: []api.Hold{hold}})
			}
			// The parser would refuse a profile that the card lacks, so it is set afterwards.
			requests := make([]string, len(c.Profiles))
			for i := range requests {
				anyProfile := coretest.Device(c.GPU, geometry.Profiles[0].Name, 1)
				requests[i] = fmt.Sprintf("{'name': 'p%d', 'resources': {%s}}", i, anyProfile)
			}
			r := l.Request("{'requests': [" + strings.Join(requests, ", ") + "]}")
			for i, profile := range c.Profiles {
				r.Demand.Parts[i].Devices[0].Partition = profile
			}
			holds, refusal := l.Try("new", r)
			if (refusal == nil) != c.Fits || (refusal != nil && refusal.Code == api.SearchLimit) {
				t.Errorf("got %s, %+v", coretest.Layout(holds), refusal)
			}
		})
	}
}
