package sheet

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/table"
)

// role is what a column means. Most roles are also a header that has that meaning.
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

	gpu       role = "gpu" // a count, a model or both
	gpuModel  role = "gpu model"
	gpuCount  role = "gpu count"
	gpuMemory role = "gpu memory"
	gpuClass  role = "class"
	gpuIndex  role = "gpu index"
	gpuUUID   role = "gpu uuid"
	migMode   role = "mig"
	shares    role = "shares"
	topology  role = "tpu topology"
	sliceName role = "tpu slice"
	// modelCount counts the cards of the model that its header names, such as "H100".
	modelCount role = "model count"

	// These two may be about the machine or its cards. Their cells and the other columns decide.
	model role = "model"
	count role = "count"

	// These are read, and are also kept as attributes.
	sockets        role = "sockets"
	coresPerSocket role = "cores per socket"
	machineCount   role = "number of machines"
)

func (r role) isAboutCards() bool {
	return slices.Contains([]role{
		gpu, gpuModel, gpuCount, gpuMemory, gpuClass, gpuIndex, gpuUUID, migMode, shares,
		topology, sliceName, modelCount,
	}, r)
}

// exactHeaders lists the headers that have a role whatever their cells hold, as [table.Title.Key] spells them.
var exactHeaders = map[role]string{
	instanceName: "name host hostname node nodename machine machinename server servername instance instancename",
	typeName:     "type resourcetype",
	cpu: "cpu cpus vcpu vcpus cores cpucores cpucount corecount numcpus numcores numberofcpus numberofcores " +
		"corespernode cpuspernode",
	memory: "memory mem ram realmemory systemmemory hostmemory totalmemory memorysize mainmemory systemram ramsize " +
		"memorypernode rampernode",
	disk:     "disk storage disksize diskspace diskcapacity localdisk localstorage tmpdisk",
	drain:    "drain drained",
	gpu:      "gpu gpus accelerator accelerators",
	gpuModel: "gpumodel gputype gpuname gpuproduct acceleratormodel acceleratortype devicemodel cardmodel",
	gpuCount: "gpucount gpuqty gpuquantity numgpu numgpus ngpus numberofgpus noofgpus ofgpus gpuspernode " +
		"acceleratorcount devicecount cards",
	gpuMemory: "gpumemory gpumem gpuram vram memorypergpu",
	gpuClass:  "class deviceclass gpuclass",
	gpuIndex:  "gpuindex",
	gpuUUID:   "gpuuuid",
	migMode:   "mig migmode migenabled",
	shares:    "shares",
	topology:  "tputopology",
	sliceName: "tpuslice",
	model:     "model",
	count:     "count qty quantity",
}

var rolesByKey = func() map[string]role {
	byKey := map[string]role{}
	for r, keys := range exactHeaders {
		for key := range strings.FieldsSeq(keys) {
			byKey[key] = r
		}
	}
	return byKey
}()

// column is one column of a sheet.
type column struct {
	role role
	// key and words are the header without its unit.
	key   string
	words []string
	unit  string
	// attribute is the name under which the column is kept as text.
	attribute string
	// chosen says that the user gave the role, which is then not doubted.
	// guessed says that the header only resembles the role.
	chosen, guessed bool
}

var runTogetherUnit = regexp.MustCompile(`[mgt]i?b$`)

func parseColumn(cell string) column {
	title := table.ParseTitle(cell)
	c := column{key: title.Key(), words: title.Name, unit: title.Unit, attribute: strings.Join(title.Words, "_")}
	if unit := runTogetherUnit.FindString(c.key); c.unit == "" && unit != "" { // as in "memoryGB"
		if key := strings.TrimSuffix(c.key, unit); rolesByKey[key] != "" || memoryHeader.MatchString(key) {
			c.key, c.unit = key, unit
		}
	}
	c.role = rolesByKey[c.key]
	if c.role == "" {
		c.role = attribute
	}
	return c
}

// column reads one cell of a header row, with any replacement that the user chose.
func (s Settings) column(cell string, header table.Row) column {
	replacement, chosen := cell, false
	if s.Header != nil {
		replacement, chosen = s.Header(cell, header.Cells)
	}
	c := parseColumn(replacement)
	c.chosen = chosen
	switch {
	case cell == "", chosen && role(c.key) == ignored:
		c.role = ignored
	case chosen && role(c.key) == attribute:
		c.attribute = parseColumn(cell).attribute
	}
	if c.attribute == "" {
		c.attribute = cell
	}
	return c
}

// IsMachineHeader reports whether a header cell is about a whole machine, and so is no field of a card's own tool.
func IsMachineHeader(cell string) bool {
	return slices.Contains([]role{typeName, cpu, memory, disk, gpu, gpuCount, model}, parseColumn(cell).role)
}

// HasNameColumn reports whether one of the top rows is a header with a column such as "name" or "host".
func HasNameColumn(text string, settings Settings) bool {
	_, found := table.Find(text, settings.scoreExactHeader)
	return found
}

// HasHeader reports whether one of the top rows could be a header, even one without a column of names.
func HasHeader(text string, settings Settings) bool {
	_, found := settings.findTable(text)
	return found
}

// findTable prefers a header with an exact column of names. A row of data such as "n1,server,gpu" passes for one,
// so it gives way to a likely header above it.
func (s Settings) findTable(text string) (table.Table, bool) {
	exact, hasExact := table.Find(text, s.scoreExactHeader)
	if hasExact && !exact.Header.HasDigits() {
		return exact, true
	}
	likely, hasLikely := table.Find(text, s.scoreLikelyHeader)
	isAbove := hasLikely && likely.Header.Number < exact.Header.Number &&
		likely.Header.Filled() >= exact.Header.Filled() && !likely.Header.HasDigits()
	if hasExact && !isAbove {
		return exact, true
	}
	return likely, hasLikely
}

// scoreExactHeader counts the columns that have a role, in a row that has a column of names.
func (s Settings) scoreExactHeader(row table.Row) int {
	known, hasName := 0, false
	for _, cell := range row.Cells {
		r := s.column(cell, row).role
		hasName = hasName || r == instanceName
		if r != attribute && r != ignored {
			known++
		}
	}
	if !hasName {
		return 0
	}
	return known
}

// scoreLikelyHeader counts the columns that have a role or resemble one. A first row of words scores too.
func (s Settings) scoreLikelyHeader(row table.Row) int {
	if row.Filled() < 2 {
		return 0
	}
	points := 0
	if row.Number == 1 && !row.HasDigits() {
		points++
	}
	for _, cell := range row.Cells {
		c := s.column(cell, row)
		if (c.role != attribute && c.role != ignored) || resemblesRole(c.key) {
			points += 2
		}
	}
	return points
}

var pickNameColumn = source.Advice{Goal: "To pick one", Setting: source.ColumnSetting, Value: string(instanceName)}

func noHeader() error {
	return source.Messagef(`None of the first %d rows is a header with a column such as "name" or "host".`,
		table.MaxHeaderRow).With(pickNameColumn).Err()
}
