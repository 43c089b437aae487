package dashboard

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// amount spells a number of cards or cores, to the ledger's precision: "80,000", "2.375".
func amount(n float64) string {
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(n, 'f', 4, 64), ".")
	if count, err := strconv.ParseInt(whole, 10, 64); err == nil {
		whole = spell.Int(count)
	}
	return strings.TrimSuffix(whole+"."+strings.TrimRight(fraction, "0"), ".")
}

func cores(millis int64) string { return amount(float64(millis) / 1000) }

// amounts lists what a claim has or asks for: "2 × H100", "8 cores", "64Gi memory".
func amounts(t api.Totals) []string {
	var parts []string
	if t.Instances > 0 {
		parts = append(parts, spell.Count(t.Instances, "whole instance"))
	}
	for _, model := range slices.Sorted(maps.Keys(t.Devices)) {
		part := amount(t.Devices[model]) + " × " + model
		if model == api.AnyModel {
			part += " model"
		}
		parts = append(parts, part)
	}
	if t.CPUMillis == 1000 {
		parts = append(parts, "1 core")
	} else if t.CPUMillis > 0 {
		parts = append(parts, cores(t.CPUMillis)+" cores")
	}
	if t.MemoryBytes > 0 {
		parts = append(parts, spell.Bytes(t.MemoryBytes)+" memory")
	}
	if t.DiskBytes > 0 {
		parts = append(parts, spell.Bytes(t.DiskBytes)+" disk")
	}
	return parts
}

// asked is a claim's amounts and the length of its lease: "8 × H100 for 6h".
func asked(t api.Totals) string {
	if t.TTLSeconds == nil {
		return commas(amounts(t))
	}
	return commas(amounts(t)) + " for " + spell.Duration(time.Duration(*t.TTLSeconds*float64(time.Second)))
}

func commas(parts []string) string { return strings.Join(parts, ", ") }

// percent is a width or a position in a style.
type percent float64

func percentOf(part, whole float64) percent {
	if whole <= 0 {
		return 0
	}
	return percent(math.Round(1e5*part/whole) / 1e3)
}

func (p percent) String() string { return strconv.FormatFloat(float64(p), 'f', -1, 64) + "%" }

// pair is a name and its value, in a list of facts.
type pair struct {
	Name string
	link
}

// facts leaves out what has no value.
type facts []pair

func (f *facts) add(name, value string) {
	if value != "" {
		*f = append(*f, pair{name, link{Text: value}})
	}
}
