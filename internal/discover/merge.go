package discover

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
)

// mergeCardRecords gives each record that has only cards, as ResourceSlices make, to the machine of its name in any
// of the inputs. A record without such a machine stays, and becomes an instance.
func mergeCardRecords(inputs []input) {
	machines := map[string]*source.Machine{}
	for _, in := range inputs {
		for i, m := range in.listing.Machines {
			if len(m.Names) == 1 && !m.CardsOnly {
				machines[m.Names[0]] = &in.listing.Machines[i]
			}
		}
	}
	for _, in := range inputs {
		for _, record := range in.listing.Machines {
			if !record.CardsOnly {
				continue
			}
			if m := machines[record.Names[0]]; m != nil {
				replaceGPUs(m, record.Cards)
				in.listing.Notef(record.At, "The node's NVIDIA cards are those of its ResourceSlices.")
			} else {
				in.listing.Notef(record.At, "ResourceSlices tell nothing of cores, memory or disk. "+
					"For those, save the output of kubectl get nodes,resourceslices -o json.")
			}
		}
	}
	for _, in := range inputs {
		in.listing.Machines = slices.DeleteFunc(in.listing.Machines, func(m source.Machine) bool {
			return m.CardsOnly && machines[m.Names[0]] != nil
		})
	}
}

// replaceGPUs puts listed cards in place of a machine's NVIDIA cards. If all of those were shared alike, so are these.
func replaceGPUs(m *source.Machine, listed []source.Cards) {
	var others []source.Cards
	shares := map[int64]bool{}
	for _, c := range m.Cards {
		if c.Class != api.GPU && c.LikelyClass != api.GPU {
			others = append(others, c)
		} else if c.Partitions == nil {
			shares[c.Shares] = true
		}
	}
	cards := slices.Clone(listed)
	for perCard := range shares {
		for i := range cards {
			if len(shares) == 1 && !cards[i].MIG {
				cards[i].Shares = perCard
			}
		}
	}
	m.Cards = slices.Concat(cards, others)
}
