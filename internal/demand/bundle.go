package demand

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	keyCPU    = "CPU"
	keyMemory = "Memory"

	metricCount   = "count"
	metricStream  = "stream"
	metricLatency = "latency"

	defaultBundleMillis = 300
	defaultBundleMiB    = 128
	mebibyte            = 1 << 20
	maxBundleMiB        = math.MaxInt64 / mebibyte
	maxLatencyMillis    = 1e9
	// tokenFraction is held by a bundle that has streams or latency but no count.
	tokenFraction = api.WholeCard / 100
)

var (
	metrics       = []string{metricCount, metricStream, metricLatency}
	bundleClasses = map[string][]api.Class{
		"GPU": {api.GPU, api.AMDGPU},
		"NPU": {api.NPU, api.Neuron, api.HabanaGaudi},
	}
)

// bundleReader reads the bundles of one group, compiling each pattern once.
type bundleReader struct {
	checker
	models map[string]parsedModel
}

// bundle reads one bundle, and also returns it as it takes effect.
func (r *bundleReader) bundle(at api.Path, bundle api.Bundle) (Part, api.Bundle) {
	effective := api.Bundle{keyCPU: defaultBundleMillis, keyMemory: defaultBundleMiB}
	needs := map[string]*DeviceNeed{} // by key, less the metric
	if r.full() || !r.fewEnough(at, "bundle keys", len(bundle), api.MaxAttributes) {
		return Part{}, effective
	}
	for _, key := range slices.Sorted(maps.Keys(bundle)) {
		entryAt, amount := r.entryPath(at, key), bundle[key]
		need, metric, validKey := r.key(entryAt, key)
		if !r.amount(entryAt, key, metric, amount) || !validKey || amount == 0 {
			continue
		}
		effective[key] = amount
		if metric == "" {
			continue
		}
		cards := strings.TrimSuffix(key, metric)
		if needs[cards] == nil {
			needs[cards] = &need
		}
		effective[key] = needs[cards].set(metric, amount)
	}

	var part Part
	part.CPUMillis = int64(effective[keyCPU])
	part.MemoryBytes = int64(math.Ceil(effective[keyMemory] * mebibyte))
	for _, cards := range slices.Sorted(maps.Keys(needs)) {
		need := *needs[cards]
		if need.Count == 0 && need.Fraction == 0 {
			need.Kind, need.Fraction = Fraction, tokenFraction
		}
		part.Devices = append(part.Devices, need)
	}
	return part, effective
}

// set records one metric, and returns the amount as the ledger will count it.
func (n *DeviceNeed) set(metric string, amount float64) float64 {
	switch {
	case metric == metricStream:
		n.Streams = int64(amount)
	case metric == metricLatency:
		n.LatencyMicros = thousandths(amount)
	case tenThousandths(amount) >= api.WholeCard:
		n.Kind, n.Count = Cards, int(math.Round(amount))
		return float64(n.Count)
	default:
		n.Kind, n.Fraction = Fraction, tenThousandths(amount)
		return float64(n.Fraction) / api.WholeCard
	}
	return amount
}

// key reads a bundle key. For CPU and Memory the metric is empty.
func (r *bundleReader) key(at api.Path, key string) (need DeviceNeed, metric string, ok bool) {
	const summary = "Invalid bundle key"
	const forms = `A key is "CPU", "Memory", "GPU/<model>/<metric>" or "NPU/<model>/<metric>", where the metric is count, stream or latency.`
	if key == keyCPU || key == keyMemory {
		return need, "", true
	}
	pieces := strings.SplitN(key, "/", 4)
	switch {
	case len(pieces) == 4:
		r.failf(at, summary, "%s has more than three parts. %s For a partition, use the device block of a reservation.", spell.Quote(key), forms)
	case bundleClasses[strings.ToUpper(pieces[0])] != nil && len(pieces) < 3:
		model := ".+"
		if len(pieces) == 2 && pieces[1] != "" && !slices.Contains(metrics, pieces[1]) {
			model = pieces[1]
		}
		r.failf(at, summary, "%s is incomplete. Write %s. %s", spell.Quote(key), spell.Quote(strings.ToUpper(pieces[0])+"/"+model+"/count"), forms)
	case len(pieces) < 3:
		r.failf(at, summary, "%s is not a bundle key.%s %s", spell.Quote(key), spell.DidYouMean(key, []string{keyCPU, keyMemory}), forms)
	case bundleClasses[pieces[0]] == nil:
		r.failf(at, summary, `%s starts with %s. Start it with "GPU" (NVIDIA and AMD) or "NPU" (NPUs, Neuron and Gaudi); `+
			"for anything else, use the device block of a reservation.", spell.Quote(key), spell.Quote(pieces[0]))
	default:
		model, validModel := r.model(at, pieces[1])
		metric, validMetric := oneOf(&r.checker, at, "bundle metric", pieces[2], metrics)
		return DeviceNeed{Classes: bundleClasses[pieces[0]], Model: model}, metric, validModel && validMetric
	}
	return need, "", false
}

// amount checks the value of a bundle key.
func (r *bundleReader) amount(at api.Path, key, metric string, amount float64) bool {
	whole := amount == math.Trunc(amount)
	refuse := func(format string, args ...any) {
		r.failf(at, "Invalid bundle amount", "%s is %s%s", spell.Quote(key), spell.Number(amount), fmt.Sprintf(format, args...))
	}
	switch {
	case amount < 0 || math.IsNaN(amount):
		refuse(". Write 0 or more.")
	case key == keyCPU && amount > api.MaxCores*1000:
		refuse(" millicores, and the limit is %s cores on one instance. Ask for fewer.", spell.Int(api.MaxCores))
	case key == keyCPU && !whole && amount < defaultBundleMillis:
		refuse(", but it counts whole millicores. For %s cores, write %d.", spell.Number(amount), thousandths(amount))
	case key == keyCPU && !whole:
		refuse(", but it counts whole millicores. Write %s.", spell.Number(math.Ceil(amount)))
	case key == keyMemory && amount > maxBundleMiB:
		refuse(" MiB, and a size must stay below 8Ei. Write mebibytes, not bytes.")
	case metric == metricCount && amount > api.MaxDevices:
		refuse(", and the limit is %d devices on one instance. Split it into several bundles.", api.MaxDevices)
	case metric == metricCount && amount > 1 && !whole:
		refuse(", but a count is whole cards or a fraction of one. Write %s or %s, or put the fraction in a bundle of its own.",
			spell.Number(math.Floor(amount)), spell.Number(math.Ceil(amount)))
	case metric == metricCount && amount > 0 && amount < 1 && tenThousandths(amount) == 0:
		refuse(", and the smallest fraction of a card is 0.0001. Write that or more.")
	case metric == metricStream && (!whole || amount > maxStreams):
		refuse(". Write a whole number of streams, up to the limit of %s.", spell.Int(maxStreams))
	case metric == metricLatency && amount > maxLatencyMillis:
		refuse(" milliseconds, and the limit is %s. Write less.", spell.Int(int64(maxLatencyMillis)))
	default:
		return true
	}
	return false
}
