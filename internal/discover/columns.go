package discover

import (
	"slices"
	"strings"
	"unicode"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const needsHeader = `A spreadsheet needs a header row with a column such as "name" or "host"; to pick another, pass --column HEADER=name.`

// role is what a spreadsheet's column means. Each is also a header that has it.
type role string

const (
	attribute    role = "attribute"
	ignored      role = "ignore"
	instanceName role = "name"
	typeName     role = "type"
	cpu          role = "cpu"
	memory       role = "memory"
	disk         role = "disk"
	drain        role = "drain"
	gpu          role = "gpu" // a count, a model or both
	gpuModel     role = "gpu model"
	gpuCount     role = "gpu count"
	gpuMemory    role = "gpu memory"
	gpuClass     role = "class"
	gpuIndex     role = "gpu index"
	gpuUUID      role = "gpu uuid"
	migMode      role = "mig"
	shares       role = "shares"
	topology     role = "tpu topology"
	sliceName    role = "tpu slice"
	// These may be about the machine, so their cells and the other columns decide.
	model role = "model"
	count role = "count"
)

// cardRoles are those of the columns that describe cards.
var cardRoles = []role{gpu, gpuModel, gpuCount, gpuMemory, gpuClass, gpuIndex, gpuUUID, migMode, shares, topology, sliceName}

// roles maps folded headers to what they mean.
var roles = func() map[string]role {
	byKey := map[string]role{}
	for r, keys := range map[role]string{
		instanceName: "name host hostname node nodename machine machinename server servername instance instancename",
		typeName:     "type resourcetype",
		cpu:          "cpu cpus vcpu vcpus cores cpucores cpucount corecount numcpus numcores numberofcpus numberofcores corespernode cpuspernode",
		memory:       "memory mem ram realmemory systemmemory hostmemory totalmemory memorysize mainmemory systemram ramsize memorypernode rampernode",
		disk:         "disk storage disksize diskspace diskcapacity localdisk localstorage tmpdisk",
		drain:        "drain drained",
		gpu:          "gpu gpus accelerator accelerators",
		gpuModel:     "gpumodel gputype gpuname gpuproduct acceleratormodel acceleratortype devicemodel cardmodel",
		gpuCount:     "gpucount gpuqty gpuquantity numgpu numgpus ngpus numberofgpus noofgpus ofgpus gpuspernode acceleratorcount devicecount cards",
		gpuMemory:    "gpumemory gpumem gpuram vram memorypergpu",
		gpuClass:     "class deviceclass gpuclass",
		gpuIndex:     "gpuindex",
		gpuUUID:      "gpuuuid",
		migMode:      "mig migmode migenabled",
		shares:       "shares",
		topology:     "tputopology",
		sliceName:    "tpuslice",
		model:        "model",
		count:        "count qty quantity",
	} {
		for key := range strings.FieldsSeq(keys) {
			byKey[key] = r
		}
	}
	return byKey
}()

// header is a column's title, whatever its case, spaces and punctuation.
type header struct {
	words []string
	// key is the words but for the unit, run together.
	key  string
	unit string
}

func parseHeader(text string) header {
	h := header{words: strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N, unicode.M) })}
	words := h.words
	if last := len(words) - 1; last > 1 && words[last] == "b" { // GiB, cut at its capitals
		words = append(slices.Clone(words[:last-1]), words[last-1]+"b")
	}
	if last := len(words) - 1; last > 0 {
		if _, isUnit := unitBytes(words[last], memoryBase); isUnit || words[last] == "milli" {
			h.unit, words = words[last], words[:last]
		}
		if h.unit != "" && last > 1 && words[last-1] == "in" {
			words = words[:last-1]
		}
	}
	h.key = strings.Join(words, "")
	for _, unit := range []string{"mib", "gib", "tib", "mb", "gb", "tb"} { // as in memoryGB
		if key, cut := strings.CutSuffix(h.key, unit); cut && h.unit == "" && roles[key] != "" {
			h.key, h.unit = key, unit
		}
	}
	return h
}

func (h header) role() role {
	if r, known := roles[h.key]; known {
		return r
	}
	return attribute
}

// column is one column of a spreadsheet, understood.
type column struct {
	role role
	unit string
	// attribute is the name under which an attribute column is kept.
	attribute string
	// chosen is set if --column gave the role, which is then not doubted.
	chosen bool
}

func (r *reader) column(title string, header row) column {
	replacement, chosen := r.replaced("column", r.Columns, title, header.cells...)
	h := parseHeader(replacement)
	c := column{role: h.role(), unit: h.unit, chosen: chosen}
	switch {
	case title == "", chosen && role(h.key) == ignored:
		c.role = ignored
	case chosen && role(h.key) == attribute:
		h = parseHeader(title)
	}
	if c.attribute = strings.Join(h.words, "_"); c.attribute == "" {
		c.attribute = title
	}
	return c
}

func (r *reader) sheetTable(text string) (table, bool) {
	return findTable(text, func(w row) int {
		known, named := 0, false
		for _, cell := range w.cells {
			role := r.column(cell, w).role
			if named = named || role == instanceName; role != attribute && role != ignored {
				known++
			}
		}
		if !named {
			return 0
		}
		return known
	})
}

// readHeader gives each column its role, and reports whether each has a meaning of its own.
func (s *sheet) readHeader() bool {
	for _, title := range s.header.cells {
		s.columns = append(s.columns, s.column(title, s.header))
	}
	s.settleColumns()

	before := len(s.problems)
	first := map[column]int{}
	var attributes []string
	for i, c := range s.columns {
		s.positions[c.role] = i
		meaning := column{role: c.role}
		if c.role == attribute {
			meaning.attribute, attributes = c.attribute, append(attributes, c.attribute)
		}
		if j, taken := first[meaning]; taken && c.role != ignored {
			s.failf(s.cellPlace(s.header, i), "This and %s both give the %s. Rename one, or pass --column HEADER=attribute to keep it as text.",
				s.columnPlace(j), strings.TrimSpace(string(c.role)+" "+meaning.attribute))
		}
		first[meaning] = i
	}
	if len(attributes) > api.MaxAttributes {
		s.failf(s.header.place(), "%d columns would be attributes, and the limit is %d. Remove some.", len(attributes), api.MaxAttributes)
	} else if attributes != nil {
		s.notef(whole, "These columns are kept as attributes: %s. To give one another meaning, pass --column.", spell.And(spell.QuoteAll(attributes)))
	}
	return len(s.problems) == before
}
