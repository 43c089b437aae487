package discover

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// gresForm is name[:type][:no_consume][:count], and the sockets that scontrol adds.
var gresForm = regexp.MustCompile(`^([^:()]+)(?::([^:()]*?))??(?::no_consume)?(?::(\d+)([KMGTPkmgtp]?))?(?:\(.*\))?$`)

// gres reads the cards among a node's generic resources.
func (r *reader) gres(at place, list string, features []string) []cards {
	var all []cards
	var cut []string // the products that have MIG partitions
	partitions := map[string]map[string]int64{}
	for item := range splitOutside(list, '(', ')') {
		c, isCard := r.gresItem(at, strings.TrimSpace(item))
		if !isCard {
			continue
		}
		if !r.fewEnoughCards(at, []cards{c, {count: int64(len(all) + len(cut))}}) {
			return nil
		}
		product, profile := cutProfile(c.product)
		c.product = r.withFeatures(at, product, features)
		switch {
		case profile == "":
			all = append(all, c)
		case partitions[c.product] == nil:
			cut, partitions[c.product] = append(cut, c.product), map[string]int64{profile: c.count}
		default:
			partitions[c.product][profile] += c.count
		}
	}
	for _, product := range cut {
		all = append(all, r.cardsBehind(at, cards{product: product, likelyClass: api.GPU}, partitions[product])...)
	}
	return all
}

func (r *reader) gresItem(at place, item string) (cards, bool) {
	m := gresForm.FindStringSubmatch(item)
	if m == nil {
		r.failf(at, `The Gres %s is not of the form name:type:count. Write it like "gpu:h100:8".`, spell.Quote(item))
		return cards{}, false
	}
	c := cards{product: m[2], count: 1}
	switch name := strings.ToLower(m[1]); name {
	case "gpu":
		c.likelyClass = api.GPU
	case "npu":
		c.class = api.NPU
	case "shard", "mps":
		r.notef(at, "The Gres %s is left out. Like such GPUs in Slurm, plain cards serve both whole requests and fractions.", name)
		return c, false
	default:
		r.notef(at, "The Gres %s is not gpu or npu, and is left out.", spell.Quote(m[1]))
		return c, false
	}
	if n, err := strconv.ParseInt(m[3], 10, 32); m[3] != "" && (err != nil || m[4] != "") {
		c.count = api.MaxDevices + 1
	} else if m[3] != "" {
		c.count = n
	}
	return c, c.count > 0
}

// withFeatures completes a Gres type that is missing, or an A100's that has no size,
// from the one card of the catalog that the node's features name.
func (r *reader) withFeatures(at place, product string, features []string) string {
	identify := func(name string) catalog.Product { return r.product(name[:min(len(name), api.MaxNameBytes)], 0) }
	if product != "" && !identify(product).SizeUnstated {
		return product
	}
	byModel := map[string]string{}
	for _, feature := range features {
		p := identify(feature)
		if _, known := catalog.Lookup(p.Models[0]); known && (byModel[p.Models[0]] == "" || !p.SizeUnstated) {
			byModel[p.Models[0]] = feature
		}
	}
	if byModel["A100_80G"] != "" && identify(byModel["A100"]).SizeUnstated {
		delete(byModel, "A100")
	}
	for model, feature := range byModel {
		if len(byModel) == 1 && (product == "" || strings.HasPrefix(model, "A100") && !identify(feature).SizeUnstated) {
			r.notef(at, "The Gres does not tell the model, so it is read from the feature %s.", spell.Quote(feature))
			return feature
		}
	}
	return product
}
