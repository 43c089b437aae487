package demand

import (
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
	models   map[string]parsedModel
	patterns int
}

// bundle reads one bundle, and also returns it as it takes effect.
func (r *bundleReader) bundle(at api.Path, bundle api.Bundle) (Part, api.Bundle) {
	effective := api.Bundle{keyCPU: defaultBundleMillis, keyMemory: defaultBundleMiB}
	needs := map[string]*DeviceNeed{} // by key, less the metric
	if r.full() || !r.fewEnough(at, "bundle key", len(bundle)) {
		return Part{}, effective
	}
	for _, key := range slices.Sorted(maps.Keys(bundle)) {
		amountAt, amount := at.Field(key), bundle[key]
		need, metric, validKey := r.key(r.keyPath(at, key), key)
		if !r.amount(amountAt, key, metric, amount) || !validKey || amount == 0 {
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
		n.LatencyMicros = int64(math.Ceil(amount * 1000))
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
	const summary = "Invalid bundle amount"
	whole := amount == math.Trunc(amount)
	shown := spell.Quote(key) + " is " + spell.Number(amount)
	switch {
	case amount < 0 || math.IsNaN(amount):
		r.failf(at, summary, "%s. Write 0 or more.", shown)
	case key == keyCPU && amount > api.MaxCores*1000:
		r.failf(at, summary, "%s millicores, and the limit is %s cores on one instance. Ask for fewer.", shown, spell.Int(api.MaxCores))
	case key == keyCPU && !whole:
		r.failf(at, summary, "%s, but it counts whole millicores. For %s cores, write %s.", shown, spell.Number(amount), spell.Number(math.Ceil(amount*1000)))
	case key == keyMemory && amount > maxBundleMiB:
		r.failf(at, summary, "%s MiB, and a size must stay below 8Ei. Write mebibytes, not bytes.", shown)
	case metric == metricCount && amount > api.MaxDevices:
		r.failf(at, summary, "%s, and the limit is %d devices on one instance. Split it into several bundles.", shown, api.MaxDevices)
	case metric == metricCount && amount > 1 && !whole:
		r.failf(at, summary, "%s, but a count is whole cards or a fraction of one. Write %s or %s, or put the fraction in a bundle of its own.",
			shown, spell.Number(math.Floor(amount)), spell.Number(math.Ceil(amount)))
	case metric == metricCount && amount > 0 && amount < 1 && tenThousandths(amount) == 0:
		r.failf(at, summary, "%s, and the smallest fraction of a card is 0.0001. Write that or more.", shown)
	case metric == metricStream && (!whole || amount > maxStreams):
		r.failf(at, summary, "%s. Write a whole number of streams, up to the limit of %s.", shown, spell.Int(maxStreams))
	case metric == metricLatency && amount > maxLatencyMillis:
		r.failf(at, summary, "%s milliseconds, and the limit is %s. Write less.", shown, spell.Int(int64(maxLatencyMillis)))
	default:
		return true
	}
	return false
}
