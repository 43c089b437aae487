package catalog

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// ChipsPerHost is the number of TPU chips on each host of a multi-host slice.
const ChipsPerHost = 4

const largestV5PSlice = 6144 // chips

var topologyForm = regexp.MustCompile(`^[1-9]\d{0,3}(x[1-9]\d{0,3}){1,2}$`)

// Chips is the size of a slice with a topology such as "2x2x4". It reports
// false for text that is not two or three dimensions.
func Chips(topology string) (int64, bool) {
	if !topologyForm.MatchString(topology) {
		return 0, false
	}
	chips := int64(1)
	for _, d := range dimensions(topology) {
		chips *= d
	}
	return chips, true
}

func dimensions(topology string) []int64 {
	var sizes []int64
	for text := range strings.SplitSeq(topology, "x") {
		size, _ := strconv.ParseInt(text, 10, 64) // the caller has checked the form
		sizes = append(sizes, size)
	}
	return sizes
}

// HasTopology reports whether slices of a TPU model come in the topology. Of a
// TPU outside the catalog, any well-formed topology is believed.
func HasTopology(model, topology string) bool {
	chips, wellFormed := Chips(topology)
	known, _ := Lookup(model)
	switch {
	case !wellFormed:
		return false
	case known.Class != api.TPU || slices.Contains(known.Partitions, topology):
		return true
	case model == "V5P": // beyond one cube of 4x4x4, slices are built of such cubes
		sizes := dimensions(topology)
		ofCubes := len(sizes) == 3 && !slices.ContainsFunc(sizes, func(d int64) bool { return d%4 != 0 })
		return topology == "2x2x4" || ofCubes && chips <= largestV5PSlice
	default:
		return false
	}
}

// MostChipsOnOneHost is the size of a catalog TPU's largest single-host slice.
func MostChipsOnOneHost(model string) int {
	if model == "V5E" || model == "V6E" {
		return 8
	}
	return ChipsPerHost
}
