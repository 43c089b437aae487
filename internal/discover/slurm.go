package discover

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// nodeKeys are the keys that are read, of slurm.conf and of scontrol.
var nodeKeys = []string{
	"NodeName", "CPUs", "Procs", "CPUTot", "Boards", "Sockets", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore", "CoreSpecCount",
	"CpuSpecList", "RealMemory", "MemSpecLimit", "TmpDisk", "Gres", "Feature", "Features", "AvailableFeatures", "State", "DownNodes",
}

// unavailableStates are the parts of a node's state in which Slurm starts no job on it.
var unavailableStates = []string{
	"DOWN", "DRAIN", "DRAINED", "DRAINING", "FAIL", "FAILING", "FUTURE", "MAINT", "MAINTENANCE", "INVAL", "INVALID_REG", "NOT_RESPONDING",
}

const noSlurmNodes = "This slurm.conf defines no nodes itself. Use the output of scontrol show nodes, " +
	"or join it with the files that it includes: cat slurm.conf nodes.conf | dibs discover -"

// slurmNodes reads the nodes of one slurm.conf, or of scontrol's output.
type slurmNodes struct {
	*reader
	defaults map[string]string
	features map[string]bool
}

func (r *reader) slurm(text string) {
	s := slurmNodes{reader: r, defaults: map[string]string{}, features: map[string]bool{}}
	first, problems := len(r.instances), len(r.problems)
	records := r.confRecords
	if strings.Contains(head(text), "CPUTot=") && strings.Contains(head(text), "CPUAlloc=") {
		records = r.scontrolRecords
	}
	var down []record
	for rec := range records(text) {
		switch name, isNode := rec.values["nodename"]; {
		case r.stopped():
			return
		case !isNode:
			down = append(down, rec)
		case strings.EqualFold(name, "DEFAULT"):
			maps.Copy(s.defaults, rec.values)
		default:
			s.node(rec)
		}
	}
	if len(r.instances) == first && len(r.problems) == problems {
		r.failf(whole, noSlurmNodes)
	}
	s.markDown(r.instances[first:], down)
	r.notef(whole, "Only nodes are read: partitions, weights and addresses are left out.")
}

func (s slurmNodes) node(rec record) {
	own := rec.values
	rec.values = maps.Clone(s.defaults)
	maps.Copy(rec.values, own)
	names := s.hosts(rec.at, own["nodename"])
	if names == nil {
		return
	}
	m := machine{at: rec.at, flags: s.flags(rec)}
	m.CPU, m.Memory, m.Disk = countQuantity(s.cpus(rec)), sizeQuantity(s.memoryMiB(rec)<<20), sizeQuantity(s.number(rec, "TmpDisk", 0)<<20)
	m.cards = s.gres(rec.at, rec.values["gres"], m.flags)
	if state := strings.ToUpper(rec.values["state"]); unavailable(state) {
		m.Drain = new(true)
		s.notef(rec.at, "The state is %s, so the instance is drained.", spell.Quote(state))
	}
	s.add(m, names...)
}

func unavailable(state string) bool {
	parts := strings.FieldsFunc(state, func(c rune) bool { return (c < 'A' || c > 'Z') && c != '_' })
	return strings.Contains(state, "*") || slices.ContainsFunc(parts, func(part string) bool { return slices.Contains(unavailableStates, part) })
}

func (s slurmNodes) number(rec record, key string, fallback int64) int64 {
	text, given := rec.values[strings.ToLower(key)]
	if !given {
		return fallback
	}
	n, err := strconv.ParseUint(text, 10, 40)
	if err != nil {
		s.failf(rec.at, "%s is %s, which is not a whole number of 0 or more. Correct it.", key, spell.Quote(text))
	}
	return int64(n)
}

// cpus is the number that jobs may use, or 0 if none is stated.
func (s slurmNodes) cpus(rec record) int64 {
	small := func(key string, fallback int64) int64 { return min(s.number(rec, key, fallback), api.MaxCores+1) }
	boards := small("Boards", 1)
	sockets := cmp.Or(boards*small("SocketsPerBoard", 0), small("Sockets", boards)) // Sockets counts those of all boards
	threads, cores := max(small("ThreadsPerCore", 1), 1), sockets*small("CoresPerSocket", 1)
	total := s.number(rec, "CPUTot", s.number(rec, "CPUs", 0))
	if total == 0 && cores*threads == 1 {
		s.notef(rec.at, "No number of CPUs is stated, so the instance has no cpu.")
		return 0
	}
	switch total {
	case 0:
		total = cores * threads
	case cores: // the node schedules cores, not threads
		threads = 1
	}
	reserved := max(s.number(rec, "CoreSpecCount", 0), s.coresIn(rec, threads)) * threads
	if reserved > 0 {
		s.notef(rec.at, "The CPUs that Slurm keeps for the system are taken off cpu. Its numbers for them are not the kernel's, so set cores if it matters which.")
	}
	return total - reserved
}

// coresIn counts the cores that CpuSpecList touches. Slurm numbers the threads of a core in a row.
func (s slurmNodes) coresIn(rec record, threads int64) int64 {
	list := rec.values["cpuspeclist"]
	if list == "" {
		return 0
	}
	spans, count, _, err := parseSpans(list)
	if err != nil || count > api.MaxCores {
		s.failf(rec.at, `CpuSpecList is %s, which is not a list of this node's CPUs, such as "0-3". Correct it.`, spell.Quote(list))
		return 0
	}
	cores := map[uint64]bool{}
	for _, span := range spans {
		for n := span.first; n <= span.last; n++ {
			cores[n/uint64(threads)] = true
		}
	}
	return int64(len(cores))
}

func (s slurmNodes) memoryMiB(rec record) int64 {
	const unstated = 1 // Slurm's default
	total, reserved := s.number(rec, "RealMemory", unstated), s.number(rec, "MemSpecLimit", 0)
	if total == unstated {
		s.notef(rec.at, "No RealMemory is stated, so the instance has no memory.")
		return 0
	}
	if reserved > 0 {
		s.notef(rec.at, "MemSpecLimit is taken off memory.")
	}
	return total - reserved
}

// flags are a node's features, as many as one type can declare.
func (s slurmNodes) flags(rec record) []string {
	var flags []string
	for feature := range strings.SplitSeq(rec.values["features"], ",") {
		switch feature = strings.TrimSpace(feature); {
		case feature == "" || slices.Contains(flags, feature):
		case !s.features[feature] && len(s.features) == api.MaxAttributes:
			s.notef(rec.at, "A type has at most %d attributes, so features beyond those are left out.", api.MaxAttributes)
		default:
			s.features[feature], flags = true, append(flags, feature)
		}
	}
	return flags
}

// markDown drains the instances that DownNodes lines name.
func (s slurmNodes) markDown(instances []api.ResourceInstance, down []record) {
	if len(down) == 0 {
		return
	}
	byName := make(map[string]*api.ResourceInstance, len(instances))
	for i := range instances {
		byName[instances[i].Name] = &instances[i]
	}
	named := 0
	for _, rec := range down {
		names := s.hosts(rec.at, rec.values["downnodes"])
		if named += len(names); !s.fewEnough(rec.at, named) || s.stopped() {
			return
		}
		for _, name := range names {
			if instance := byName[name]; instance != nil {
				instance.Drain = new(true)
				s.notef(rec.at, "The instances in DownNodes are drained.")
			} else {
				s.notef(rec.at, "DownNodes names a node that this file does not define.")
			}
		}
	}
}
