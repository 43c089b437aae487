package pbs

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/table"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const availablePrefix = "resources_available."

// unavailableStates are the parts of a state in which PBS starts no job on a node.
var unavailableStates = []string{
	"down", "offline", "stale", "state-unknown", "unknown", "unresolvable", "maintenance",
}

// modelResources are the names that sites commonly give the custom resource with the model of a node's cards.
var modelResources = []string{
	"gpu_model", "gpumodel", "gpu_type", "gputype", "gpu_name", "gpuname", "accelerator_model",
}

var (
	// Torque reports a node's memory, and each of its cards, inside long lists of pairs.
	physicalMemory = regexp.MustCompile(`(?:^|,)physmem=(\w+)`)
	cardStatus     = regexp.MustCompile(`gpu\[(\d{1,3})\]=[^,]*?gpu_product_name=([^;,]+)`)
)

// host is the vnodes of one machine.
type host struct {
	report *source.Report
	name   string
	vnodes []vnode
}

// groupByHost joins the vnodes that name one host, or that are named like "gpu01[0]" and "gpu01[1]".
func groupByHost(report *source.Report, vnodes []vnode) []*host {
	var hosts []*host
	byKey := map[string]*host{}
	listed := map[string]source.Place{}
	for _, v := range vnodes {
		if earlier, repeated := listed[v.name]; repeated {
			report.Failf(v.at, "%s is already in %s. List each node once.", spell.Quote(v.name), earlier)
			continue
		}
		listed[v.name] = v.at
		if v.attributes["state"] == "" {
			report.Failf(v.at, "%s has no state, so the output is cut short or filtered. Save all of pbsnodes -a.",
				spell.Quote(v.name))
			continue
		}
		name, _, _ := strings.Cut(v.name, "[")
		key := cmp.Or(v.attributes[availablePrefix+"host"], name)
		h := byKey[key]
		if h == nil {
			h = &host{report: report, name: name}
			byKey[key] = h
			hosts = append(hosts, h)
		} else if h.name != name {
			h.name = key
		}
		h.vnodes = append(h.vnodes, v)
	}
	return hosts
}

func (h *host) machine(products source.Products) source.Machine {
	m := source.Machine{Names: []string{h.name}, At: h.vnodes[0].at}
	if len(h.vnodes) > 1 {
		h.report.Notef(m.At, "The vnodes of a host are added up to one instance.")
	}
	for _, v := range h.vnodes {
		m.CPU += h.count(v, "np", availablePrefix+"ncpus")
		m.GPUCount += h.count(v, "gpus", availablePrefix+"ngpus")
		m.MemoryBytes += h.memoryBytes(v)
		for property := range strings.SplitSeq(v.attributes["properties"], ",") {
			if property != "" && len(m.Features) <= api.MaxAttributes && !slices.Contains(m.Features, property) {
				m.Features = append(m.Features, property)
			}
		}
		if state := v.attributes["state"]; isUnavailable(state) {
			m.Drain = true
			h.report.Notef(v.at, "The state is %s, so the instance is drained.", spell.Quote(state))
		}
	}
	if m.GPUCount > 0 {
		m.Cards = h.cards(m, products)
	}
	return m
}

func isUnavailable(state string) bool {
	for part := range strings.SplitSeq(strings.ToLower(state), ",") {
		if slices.Contains(unavailableStates, strings.TrimSpace(part)) {
			return true
		}
	}
	return false
}

// own returns an attribute of a vnode. A value such as "@gpu01" points to another vnode's, which is counted there.
func (v vnode) own(attribute string) string {
	if strings.HasPrefix(v.attributes[attribute], "@") {
		return ""
	}
	return v.attributes[attribute]
}

// count reads the first of the attributes that the vnode has, or returns 0.
func (h *host) count(v vnode, attributes ...string) int64 {
	for _, attribute := range attributes {
		text := v.own(attribute)
		if text == "" {
			continue
		}
		n, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			h.report.Failf(v.at, "%s is %s, which is not a whole number. Save the output of pbsnodes -av.",
				attribute, spell.Quote(text))
		}
		return int64(n)
	}
	return 0
}

// memoryBytes reads a size such as "263856792kb". PBS means powers of 1024.
func (h *host) memoryBytes(v vnode) int64 {
	text := v.own(availablePrefix + "mem")
	if match := physicalMemory.FindStringSubmatch(v.attributes["status"]); match != nil {
		text = match[1]
	}
	if text == "" {
		return 0
	}
	size, err := table.Numbers{}.Size(text, "b", table.MemoryBase)
	if err != nil {
		h.report.Fail(v.at, err)
	}
	return size.Bytes
}

// cards names the counted cards from Torque's status of each, or else from a resource or a property.
func (h *host) cards(m source.Machine, products source.Products) []source.Cards {
	var listed []source.Cards
	for _, match := range cardStatus.FindAllStringSubmatch(h.vnodes[0].attributes["gpu_status"], api.MaxDevices) {
		index, _ := strconv.ParseInt(match[1], 10, 64) // The pattern allows only digits.
		listed = append(listed, source.Cards{Class: api.GPU, Product: match[2], Index: &index, Count: 1})
	}
	if int64(len(listed)) >= m.GPUCount {
		slices.SortFunc(listed, func(a, b source.Cards) int { return cmp.Compare(*a.Index, *b.Index) })
		return listed
	}

	product := h.modelResource()
	if feature := products.ModelFeature(product, m.Features); feature != "" {
		h.report.Notef(m.At, "The model of the cards is read from the property %s.", spell.Quote(feature))
		product = feature
	}
	cards := source.Cards{LikelyClass: api.GPU, Product: product, Count: m.GPUCount, MayBeParts: true}
	if card, profile := source.CutProfile(product); profile != "" { // PBS counts each MIG partition as a GPU.
		cards.Product, cards.Count = card, 0
		cards.Partitions = map[string]int64{profile: source.CountPartitions(product, m.GPUCount)}
	}
	return []source.Cards{cards}
}

func (h *host) modelResource() string {
	for _, v := range h.vnodes {
		for _, resource := range modelResources {
			model := v.own(availablePrefix + resource)
			if !table.IsMissing(model) && !strings.EqualFold(model, "none") {
				return model
			}
		}
	}
	return ""
}
