// Package slurm reads Slurm's nodes from a slurm.conf, or from the output of scontrol show nodes or sinfo.
package slurm

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/hostlist"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// nodeKeys are the keys that are read, as slurm.conf and scontrol spell them.
var nodeKeys = []string{
	"NodeName", "CPUs", "Procs", "CPUTot", "Boards", "Sockets", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore",
	"CoreSpecCount", "CpuSpecList", "RealMemory", "MemSpecLimit", "TmpDisk", "Gres", "Feature", "Features",
	"AvailableFeatures", "State", "DownNodes",
}

var lowerNodeKeys = strings.Fields(strings.ToLower(strings.Join(nodeKeys, " ")))

// unavailableStates are the parts of a node's state in which Slurm starts no job on it, with sinfo's short forms.
var unavailableStates = []string{
	"DOWN", "DRAIN", "DRAINED", "DRAINING", "DRNG", "FAIL", "FAILING", "FAILG", "FUTURE", "FUTR",
	"MAINT", "MAINTENANCE", "INVAL", "INVALID_REG", "NOT_RESPONDING",
}

// Recognize reports whether the text is a slurm.conf, a file that one includes, or the output of scontrol.
func Recognize(text string) bool { return hasKey(text, "NodeName", "SlurmctldHost", "ControlMachine") }

// DefinesNodes reports whether the text has a NodeName line.
func DefinesNodes(text string) bool { return hasKey(text, "NodeName") }

func hasKey(text string, keys ...string) bool {
	for line := range strings.Lines(text) {
		if slices.ContainsFunc(keys, func(key string) bool { return startsWithKey(line, key) }) {
			return true
		}
	}
	return false
}

// Read reads any of the three forms. It calls include for each Include line of a slurm.conf.
func Read(text string, include Includer) *source.Listing {
	r := &reader{listing: &source.Listing{}, products: source.Products{}, features: map[string]bool{}}
	switch head := source.Head(text); {
	case strings.Contains(head, "CPUTot=") && strings.Contains(head, "CPUAlloc="):
		r.readScontrol(text)
	case !Recognize(text) && IsSinfo(text):
		r.readSinfo(text)
	default:
		r.readConf(text, include)
	}
	r.listing.Notef(source.Whole, "Only nodes are read: partitions, weights and addresses are left out.")
	return r.listing
}

type reader struct {
	listing  *source.Listing
	products source.Products
	// features are those that have become attributes.
	features map[string]bool
}

// record is one definition of nodes, with its keys in lower case.
type record struct {
	at     source.Place
	values map[string]string
}

func newRecord(at source.Place) record { return record{at: at, values: map[string]string{}} }

// set keeps a key that is read, under one of its synonyms, and reports whether it is such a key.
func (rec record) set(key, value string) bool {
	key = strings.ToLower(key)
	if !slices.Contains(lowerNodeKeys, key) {
		return false
	}
	switch key {
	case "feature", "availablefeatures":
		key = "features"
	case "procs":
		key = "cpus"
	}
	if value == "(null)" {
		value = ""
	}
	rec.values[key] = value
	return true
}

// startsWithKey reports whether a line's first key, in any case, is the one given.
func startsWithKey(line, key string) bool {
	line = strings.TrimSpace(line)
	if len(line) <= len(key) || !strings.EqualFold(line[:len(key)], key) {
		return false
	}
	return strings.HasPrefix(strings.TrimSpace(line[len(key):]), "=")
}

func (r *reader) expand(at source.Place, list string) []string {
	return hostlist.Expand(&r.listing.Report, at, list)
}

func (r *reader) addNodes(rec record, names []string) {
	if len(names) == 0 {
		return
	}
	m := source.Machine{
		Names:       names,
		At:          rec.at,
		Features:    r.featuresOf(rec),
		CPU:         r.cpus(rec),
		MemoryBytes: r.memoryMiB(rec) << 20,
		DiskBytes:   r.number(rec, "TmpDisk", 0) << 20,
	}
	m.Cards = r.gresCards(rec.at, rec.values["gres"], m.Features)
	if state := strings.ToUpper(rec.values["state"]); isUnavailable(state) {
		m.Drain = true
		r.listing.Notef(rec.at, "The state is %s, so the instance is drained.", spell.Quote(state))
	}
	r.listing.Add(m)
}

// isUnavailable reads a state such as "MIXED+DRAIN". The suffix * means not responding, and $ in maintenance.
func isUnavailable(state string) bool {
	parts := strings.FieldsFunc(state, func(c rune) bool { return (c < 'A' || c > 'Z') && c != '_' })
	return strings.ContainsAny(state, "*$") ||
		slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(unavailableStates, part) })
}

func (r *reader) number(rec record, key string, fallback int64) int64 {
	text, given := rec.values[strings.ToLower(key)]
	if !given {
		return fallback
	}
	n, err := strconv.ParseUint(text, 10, 40)
	if err != nil {
		r.listing.Failf(rec.at, "%s is %s, which is not a whole number of 0 or more. Correct it.",
			key, spell.Quote(text))
	}
	return int64(n)
}

// cpus returns the number of CPUs that jobs may use, or 0 if none is stated.
func (r *reader) cpus(rec record) int64 {
	// A factor is cut off just past the limit on cores, so that the product cannot overflow.
	factor := func(key string, fallback int64) int64 { return min(r.number(rec, key, fallback), api.MaxCores+1) }
	boards := factor("Boards", 1)
	sockets := cmp.Or(boards*factor("SocketsPerBoard", 0), factor("Sockets", boards)) // Sockets is for all boards.
	cores := sockets * factor("CoresPerSocket", 1)
	threads := max(factor("ThreadsPerCore", 1), 1)

	total := r.number(rec, "CPUTot", r.number(rec, "CPUs", 0))
	switch {
	case total == 0 && cores*threads == 1:
		r.listing.Notef(rec.at, "No number of CPUs is stated, so the instance has no cpu.")
		return 0
	case total == 0:
		total = cores * threads
	case total == cores: // The node schedules cores, not threads.
		threads = 1
	}
	reserved := max(r.number(rec, "CoreSpecCount", 0), r.specializedCores(rec, threads)) * threads
	if reserved > 0 {
		r.listing.Notef(rec.at, "The CPUs that Slurm keeps for the system are taken off cpu. "+
			"Its numbers for them are not the kernel's, so set cores if it matters which.")
	}
	return total - reserved
}

// specializedCores counts the cores that CpuSpecList touches. Slurm numbers the threads of a core in a row.
func (r *reader) specializedCores(rec record, threads int64) int64 {
	list := rec.values["cpuspeclist"]
	if list == "" {
		return 0
	}
	ranges, err := hostlist.ParseRanges(list)
	if err != nil || hostlist.Count(ranges) > api.MaxCores {
		r.listing.Failf(rec.at,
			`CpuSpecList is %s, which is not a list of this node's CPUs, such as "0-3". Correct it.`, spell.Quote(list))
		return 0
	}
	cores := map[uint64]bool{}
	for _, cpus := range ranges {
		for cpu := cpus.First; cpu <= cpus.Last; cpu++ {
			cores[cpu/uint64(threads)] = true
		}
	}
	return int64(len(cores))
}

func (r *reader) memoryMiB(rec record) int64 {
	const unstated = 1 // Slurm's default
	total := r.number(rec, "RealMemory", unstated)
	reserved := r.number(rec, "MemSpecLimit", 0)
	if total == unstated {
		r.listing.Notef(rec.at, "No RealMemory is stated, so the instance has no memory.")
		return 0
	}
	if reserved > 0 {
		r.listing.Notef(rec.at, "MemSpecLimit is taken off memory.")
	}
	return total - reserved
}

// featuresOf returns a node's features, as far as one resource type can declare them.
func (r *reader) featuresOf(rec record) []string {
	var features []string
	for feature := range strings.SplitSeq(rec.values["features"], ",") {
		feature = strings.TrimSpace(feature)
		if feature == "" || slices.Contains(features, feature) {
			continue
		}
		if !r.features[feature] && len(r.features) == api.MaxAttributes {
			r.listing.Notef(rec.at, "A type has at most %d attributes, so features beyond those are left out.",
				api.MaxAttributes)
			continue
		}
		r.features[feature] = true
		features = append(features, feature)
	}
	return features
}
