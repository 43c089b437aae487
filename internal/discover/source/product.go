package source

import (
	"regexp"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
)

// Notes that several sources give.
const (
	WholeCoresNote = "An instance has whole cores, so a fraction of one is left out."
	AMDPartitions  = "AMD's partitions are not whole cards, so they are left out. Add them as custom devices."
)

var migProfile = regexp.MustCompile(`(?i)([1-7])g[._-]?(\d+)gb`)

// CutProfile splits a product or resource name at its MIG profile. It spells the profile as NVIDIA does, without any
// suffix, and returns an empty profile if the name has none.
func CutProfile(name string) (product, profile string) {
	match := migProfile.FindStringSubmatch(name)
	if match == nil {
		return name, ""
	}
	product, _, _ = strings.Cut(name, match[0])
	return strings.TrimRight(product, "_-."), match[1] + "g." + match[2] + "gb"
}

var computeInstance = regexp.MustCompile(`(?i)([1-7])c[._-]([1-7])g`)

// CountPartitions returns how many MIG partitions carry some devices of a name. That is their own number, unless the
// name is that of a compute instance: three devices "1c.3g.20gb" are one partition 3g.20gb.
func CountPartitions(name string, devices int64) int64 {
	match := computeInstance.FindStringSubmatch(name)
	if match == nil {
		return devices
	}
	ofDevice, ofPartition := int64(match[1][0]-'0'), int64(match[2][0]-'0')
	perPartition := max(ofPartition/ofDevice, 1)
	return (devices + perPartition - 1) / perPartition
}

// Products remembers the answers of [catalog.Identify], since a listing repeats a few names many times.
type Products map[productKey]catalog.Product

type productKey struct {
	name      string
	memoryMiB int64
}

// Identify is [catalog.Identify], for as much of the name as a model may have.
func (p Products) Identify(name string, memoryMiB int64) catalog.Product {
	key := productKey{name[:min(len(name), api.MaxNameBytes)], memoryMiB}
	product, cached := p[key]
	if !cached {
		product = catalog.Identify(key.name, memoryMiB)
		p[key] = product
	}
	return product
}

// uncataloguedCard matches the models of NVIDIA's cards that the catalog lacks, and no other feature of a node.
var uncataloguedCard = regexp.MustCompile(`^(QUADRO|[GR]TX)_\w*\d{3}|^TITAN_|^M60$`)

// ModelFeature returns the feature of a batch scheduler's node that tells which card it has. The product is what the
// scheduler itself calls the card: a feature is needed only if that is empty or states no size, as "a100" does.
// ModelFeature returns "" if no feature is needed, or if the features name no card or several.
func (p Products) ModelFeature(product string, features []string) string {
	stated := p.Identify(product, 0)
	if product != "" && !stated.SizeUnstated {
		return ""
	}
	byModel := p.cardFeatures(features)
	if len(byModel) != 1 {
		return ""
	}
	for model, feature := range byModel {
		tellsSize := strings.HasPrefix(model, stated.Models[0]) && !p.Identify(feature, 0).SizeUnstated
		if product == "" || tellsSize {
			return feature
		}
	}
	return ""
}

// cardFeatures returns the features that name a card, by model. Short names such as "p4" also have other meanings,
// so the less common cards count only where no feature names a common one.
func (p Products) cardFeatures(features []string) map[string]string {
	common, others := map[string]string{}, map[string]string{}
	for _, feature := range features {
		product := p.Identify(feature, 0)
		model := product.Models[0]
		known, inCatalog := catalog.Lookup(model)
		if !inCatalog && !uncataloguedCard.MatchString(model) {
			continue
		}
		byModel := others
		if inCatalog && !known.BeyondFlyte {
			byModel = common
		}
		if byModel[model] == "" || !product.SizeUnstated {
			byModel[model] = feature
		}
	}
	if len(common) == 0 {
		common = others
	}
	for model, feature := range common {
		if common[model+"_80G"] != "" && p.Identify(feature, 0).SizeUnstated {
			delete(common, model)
		}
	}
	return common
}
