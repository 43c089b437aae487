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

	// A bundle that omits CPU or Memory gets these amounts, as it does in openYuanrong.
	defaultBundleMillis = 300
	defaultBundleMiB    = 128

	mebibyte         = 1 << 20
	maxBundleMiB     = math.MaxInt64 / mebibyte
	maxLatencyMillis = 1e9
	// impliedFraction is the part of a card that a bundle holds if it has streams or latency but no count.
	impliedFraction = api.WholeCard / 100
)

var (
	metrics = []string{metricCount, metricStream, metricLatency}
	// bundleClasses has the classes of device that each prefix of a key stands for.
	bundleClasses = map[string][]api.Class{
		"GPU": {api.GPU, api.AMDGPU},
		"NPU": {api.NPU, api.Neuron, api.HabanaGaudi},
	}
)

// bundleReader reads the bundles of one group, compiling each pattern once.
type bundleReader struct {
	*checker
	// models has the result for each model or pattern that has been parsed.
	models map[string]parsedModel
}

// bundle reads one bundle. It also returns the effective bundle, which has the defaults applied, the zeros dropped
// and each count rounded as the ledger rounds it.
func (r *bundleReader) bundle(at api.Path, bundle api.Bundle) (Part, api.Bundle) {
	effective := api.Bundle{keyCPU: defaultBundleMillis, keyMemory: defaultBundleMiB}
	if r.full() || !r.fewEnough(at, "bundle keys", len(bundle), api.MaxAttributes) {
		return Part{}, effective
	}

	// The keys that differ only in their metric add up to one need. "GPU/H100/count" is under "GPU/H100/".
	needs := map[string]*DeviceNeed{}
	for _, key := range slices.Sorted(maps.Keys(bundle)) {
		entryAt := r.entryPath(at, key)
		amount := bundle[key]
		need, metric, validKey := r.key(entryAt, key)
		validAmount := r.amount(entryAt, key, metric, amount)
		if !validKey || !validAmount || amount == 0 {
			continue
		}
		if key == keyCPU || key == keyMemory {
			effective[key] = amount
			continue
		}
		prefix := strings.TrimSuffix(key, metric)
		if needs[prefix] == nil {
			needs[prefix] = &need
		}
		effective[key] = needs[prefix].setMetric(metric, amount)
	}

	var part Part
	part.CPUMillis = int64(effective[keyCPU])
	part.MemoryBytes = int64(math.Ceil(effective[keyMemory] * mebibyte))
	for _, prefix := range slices.Sorted(maps.Keys(needs)) {
		need := *needs[prefix]
		if need.Count == 0 && need.Fraction == 0 {
			need.Kind = Fraction
			need.Fraction = impliedFraction
		}
		part.Devices = append(part.Devices, need)
	}
	return part, effective
}

// setMetric records one metric, and returns the amount as the ledger will count it.
func (n *DeviceNeed) setMetric(metric string, amount float64) float64 {
	switch {
	case metric == metricStream:
		n.Streams = int64(amount)
	case metric == metricLatency:
		n.LatencyMicros = thousandths(amount)
	case tenThousandths(amount) >= api.WholeCard:
		n.Kind = Cards
		n.Count = int(math.Round(amount))
		return float64(n.Count)
	default:
		n.Kind = Fraction
		n.Fraction = tenThousandths(amount)
		return float64(n.Fraction) / api.WholeCard
	}
	return amount
}

const (
	invalidBundleKey = "Invalid bundle key"
	bundleKeyForms   = `A key is "CPU", "Memory", "GPU/<model>/<metric>" or "NPU/<model>/<metric>", ` +
		"where the metric is count, stream or latency."
)

// key reads a bundle key. The need has only its classes and its model. For CPU and Memory the metric is empty.
func (r *bundleReader) key(at api.Path, key string) (need DeviceNeed, metric string, ok bool) {
	if key == keyCPU || key == keyMemory {
		return DeviceNeed{}, "", true
	}
	pieces := strings.SplitN(key, "/", 4)
	classes := bundleClasses[pieces[0]]
	if len(pieces) != 3 || classes == nil {
		r.failMalformedKey(at, key, pieces)
		return DeviceNeed{}, "", false
	}
	model, validModel := r.model(at, pieces[1])
	metric, validMetric := oneOf(r.checker, at, "bundle metric", pieces[2], metrics)
	return DeviceNeed{Classes: classes, Model: model}, metric, validModel && validMetric
}

// failMalformedKey reports a key that does not have the form prefix/model/metric.
func (r *bundleReader) failMalformedKey(at api.Path, key string, pieces []string) {
	prefix := strings.ToUpper(pieces[0])
	useReservation := api.Hint{ID: api.HintUseReservation}
	switch {
	case len(pieces) > 3:
		detail := fmt.Sprintf("%s has more than three parts. %s", spell.Quote(key), bundleKeyForms)
		r.fail(at, invalidBundleKey, detail, useReservation)
	case len(pieces) == 3:
		detail := fmt.Sprintf(
			`%s starts with %s. Start it with "GPU" (NVIDIA and AMD) or "NPU" (NPUs, Neuron and Gaudi).`,
			spell.Quote(key), spell.Quote(pieces[0]))
		r.fail(at, invalidBundleKey, detail, useReservation)
	case bundleClasses[prefix] != nil:
		model := ".+"
		if len(pieces) == 2 && pieces[1] != "" && !slices.Contains(metrics, pieces[1]) {
			model = pieces[1]
		}
		complete := prefix + "/" + model + "/" + metricCount
		r.failf(at, invalidBundleKey,
			"%s is incomplete. Write %s. %s", spell.Quote(key), spell.Quote(complete), bundleKeyForms)
	default:
		suggestion := spell.DidYouMean(key, []string{keyCPU, keyMemory})
		r.failf(at, invalidBundleKey, "%s is not a bundle key.%s %s", spell.Quote(key), suggestion, bundleKeyForms)
	}
}

// amount checks the value of a bundle key, and reports whether it is valid.
func (r *bundleReader) amount(at api.Path, key, metric string, amount float64) bool {
	whole := amount == math.Trunc(amount)
	// Each message starts with the key and its amount, and the format continues that sentence.
	refuse := func(format string, args ...any) {
		r.failf(at, "Invalid bundle amount",
			"%s is %s%s", spell.Quote(key), spell.Number(amount), fmt.Sprintf(format, args...))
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
		refuse(
			", but a count is whole cards or a fraction of one. "+
				"Write %s or %s, or put the fraction in a bundle of its own.",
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
