package slurm

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/hostlist"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// gresForm is name[:type][:no_consume][:count], and then the sockets that scontrol adds.
var gresForm = regexp.MustCompile(`^([^:()]+)(?::([^:()]*?))??(?::no_consume)?(?::(\d+)([KMGTPkmgtp]?))?(?:\(.*\))?$`)

// gresCards reads the cards among a node's generic resources. Cards in MIG mode come last.
func (r *reader) gresCards(at source.Place, list string, features []string) []source.Cards {
	var whole, partitioned []source.Cards
	for _, item := range hostlist.SplitOutside(list, '(', ')') {
		cards, isCard := r.parseGres(at, strings.TrimSpace(item))
		if !isCard {
			continue
		}
		if !r.listing.CheckCardLimit(at, slices.Concat(whole, partitioned, []source.Cards{cards})) {
			return nil
		}
		product, profile := source.CutProfile(cards.Product)
		if feature := r.products.ModelFeature(product, features); feature != "" {
			r.listing.Notef(at, "The Gres does not tell the model, so it is read from the feature %s.",
				spell.Quote(feature))
			product = feature
		}
		if profile == "" {
			cards.Product = product
			cards.MayBeParts = true
			whole = append(whole, cards)
			continue
		}
		i := slices.IndexFunc(partitioned, func(c source.Cards) bool { return c.Product == product })
		if i < 0 {
			i = len(partitioned)
			kind := source.Cards{Product: product, LikelyClass: api.GPU, Partitions: map[string]int64{}}
			partitioned = append(partitioned, kind)
		}
		partitioned[i].Partitions[profile] += source.CountPartitions(cards.Product, cards.Count)
	}
	return append(whole, partitioned...)
}

func (r *reader) parseGres(at source.Place, item string) (cards source.Cards, isCard bool) {
	match := gresForm.FindStringSubmatch(item)
	if match == nil {
		r.listing.Failf(at, `The Gres %s is not of the form name:type:count. Write it like "gpu:h100:8".`,
			spell.Quote(item))
		return source.Cards{}, false
	}
	name, product, digits, multiplier := strings.ToLower(match[1]), match[2], match[3], match[4]
	cards = source.Cards{Product: product, Count: 1}
	switch name {
	case "gpu":
		cards.LikelyClass = api.GPU
	case "npu":
		cards.Class = api.NPU
	case "shard", "mps":
		r.listing.Notef(at, "The Gres %s is left out. "+
			"Like such GPUs in Slurm, plain cards serve both whole requests and fractions.", name)
		return source.Cards{}, false
	default:
		r.listing.Notef(at, "The Gres %s is not gpu or npu, and is left out.", spell.Quote(match[1]))
		return source.Cards{}, false
	}
	if digits != "" {
		count, err := strconv.ParseInt(digits, 10, 32)
		if err != nil || multiplier != "" { // Even 1K is past the limit.
			count = api.MaxDevices + 1
		}
		cards.Count = count
	}
	return cards, cards.Count > 0
}
