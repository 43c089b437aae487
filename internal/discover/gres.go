package discover

import (
	"regexp"
	"slices"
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
		profile := migProfile.FindString(c.product)
		if profile != "" {
			card, _, _ := strings.Cut(c.product, profile)
			c.product = strings.TrimRight(card, "_-.")
		}
		if c.product == "" {
			c.product = r.featuredModel(at, features)
		}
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

// featuredModel is the one feature that names a card of the catalog, or "".
func (r *reader) featuredModel(at place, features []string) string {
	var named, models []string
	for _, feature := range features {
		model := r.product(feature[:min(len(feature), api.MaxNameBytes)], 0).Models[0]
		if _, known := catalog.Lookup(model); known && !slices.Contains(models, model) {
			named, models = append(named, feature), append(models, model)
		}
	}
	if len(named) != 1 {
		return ""
	}
	r.notef(at, "The Gres has no type, so the model is read from the feature %s.", spell.Quote(named[0]))
	return named[0]
}
