package sheet

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/table"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// This file finds the columns whose headers are not exact, but resemble a role. Such a column gets the role only if
// no exact column has it, and only if its cells suit it.

// These are the words that may stand around the name of an amount without changing its meaning.
const (
	amountPrefix = `(?:number|num|nb|nr|no|n|count|qty|quantity|amount|of|total|installed|physical|logical|max|` +
		`node|host|server|machine|system)*`
	amountSuffix = `(?:number|num|cnt|counts?|qty|quantity|amount|total|installed|physical|logical|size|capacity|` +
		`configuration|config|each|(?:per)?(?:node|host|server|machine|system))*`
	cardNoun = `(?:(?:gpu|gpgpu|accelerator)(?:card|device|board)?|(?:graphics?|video)?card)s?`
)

func amountHeader(noun string) *regexp.Regexp {
	return regexp.MustCompile(`^` + amountPrefix + `(?:` + noun + `)` + amountSuffix + `$`)
}

// Each of these matches the key of a header.
var (
	nameHeader = regexp.MustCompile(`^(compute|gpu|cpu|worker|cluster|lab)*` +
		`(node|host|server|machine|system|computer|workstation|instance)s?(names?|list|ids?)?$|^(names|fqdn)$`)
	machineCountHeader = regexp.MustCompile(
		`^(number|num|no|n|total)?(of)?(node|host|server|machine|system)(s|s?count)$`)

	cardsHeader     = amountHeader(cardNoun)
	cardModelHeader = regexp.MustCompile(`^` + cardNoun + `(model|type|name|product|kind|sku)s?$`)
	memoryHeader    = amountHeader(`(?:cpu|main)?(?:memory|mem|d?ram)`)
	// cpuHeaders are in the order in which they are preferred. "Processors" often counts sockets.
	cpuHeaders = []*regexp.Regexp{
		amountHeader(`(?:cpu|processor)?cores?`), amountHeader(`v?cpus?|procs?`),
		amountHeader(`(?:cpu)?threads?`), amountHeader(`processors?`),
	}
	socketsHeader        = amountHeader(`(?:cpu)?sockets?`)
	coresPerSocketHeader = regexp.MustCompile(`^(cpu)?cores(per)?(socket|cpu|processor)$`)
)

// notAmounts are keys that match the patterns above, but whose columns say yes or no, or name a part.
var notAmounts = []string{"gpunode", "cpunode", "card", "core", "processor"}

// maxSockets is the most processors that a server has. A larger count is of cores.
const maxSockets = 8

// otherMeasures are the words that make a header such as "GPU power" about something other than an amount.
var otherMeasures = strings.Fields(`speed clock freq frequency ghz mhz power w watt watts tdp temp temperature util
	utilization utilisation usage load used free idle allocated price cost driver version gen generation id ids index
	slot slots year cuda tensor hour hours score flops tflops bandwidth channel channels dimm dimms cache serial model
	type arch architecture family capability rate percent port ports per limit quota mark`)

func resemblesRole(key string) bool {
	headers := append([]*regexp.Regexp{nameHeader, cardsHeader, cardModelHeader, memoryHeader}, cpuHeaders...)
	return slices.ContainsFunc(headers, func(header *regexp.Regexp) bool { return header.MatchString(key) })
}

// candidates returns the columns without a role whose headers match.
func (s *sheet) candidates(header *regexp.Regexp) []int {
	return slices.DeleteFunc(s.having(attribute), func(i int) bool {
		c := s.columns[i]
		isNoAmount := header != nameHeader && slices.Contains(notAmounts, c.key)
		return c.chosen || isNoAmount || !header.MatchString(c.key)
	})
}

func (s *sheet) guess(i int, r role) {
	s.columns[i].role = r
	s.columns[i].guessed = true
}

// guessNames finds the columns that name and count machines, and reports whether one names them.
func (s *sheet) guessNames() bool {
	for _, i := range s.candidates(machineCountHeader) {
		if !s.has(machineCount) && s.allCells(i, isCount) {
			s.guess(i, machineCount)
		}
	}
	for _, i := range s.candidates(nameHeader) {
		if !s.has(instanceName) && !s.allCells(i, isCount) {
			s.guess(i, instanceName)
		}
	}
	if s.has(instanceName) {
		return true
	}
	headers := slices.DeleteFunc(slices.Clone(s.table.Header.Cells), func(cell string) bool { return cell == "" })
	message := source.Messagef(`No column has the names of machines, as "name" or "host" would. The headers are %s.`,
		spell.AndMore(spell.QuoteAll(headers), 20))
	s.report.Fail(s.table.Header.Place(), message.With(pickNameColumn).Err())
	return false
}

func (s *sheet) guessHardware() {
	s.guessCards()
	s.guessCores()
	s.guessSockets()
	if s.has(memory) {
		return
	}
	for _, i := range s.candidates(memoryHeader) {
		if s.anyCell(i, table.HasDigits) {
			s.guess(i, memory)
		}
	}
}

func (s *sheet) guessCards() {
	namesCards := s.has(gpuModel) || s.confirms(gpu, isProduct)
	for _, i := range slices.Concat(s.candidates(cardModelHeader), s.candidates(cardsHeader)) {
		if !namesCards && s.anyCell(i, s.isCard) {
			s.guess(i, gpu)
			namesCards = true
		}
	}
	if s.countsCards() {
		return
	}
	for _, i := range s.candidates(cardsHeader) {
		if s.anyCell(i, isCardCount) {
			s.guess(i, gpuCount)
		}
	}
	if namesCards || s.has(gpuCount) {
		return
	}
	for _, i := range s.having(attribute) {
		if !s.columns[i].chosen && s.headerModel(i) != "" && s.allCells(i, isCardCount) {
			s.guess(i, modelCount)
		}
	}
}

// countsCards reports whether some column says how many cards a machine has.
func (s *sheet) countsCards() bool {
	hasCount := func(cell string) bool { return !isProduct(cell) || parseCounted(cell).Count != uncounted }
	if s.has(gpuCount, gpuIndex, gpuUUID, modelCount) || (s.has(count) && s.has(gpu, gpuModel, model)) {
		return true
	}
	return slices.ContainsFunc(s.firstTwo(gpu), func(i int) bool { return s.anyCell(i, hasCount) }) ||
		slices.ContainsFunc(s.firstTwo(gpuModel), func(i int) bool { return s.anyCell(i, countFirst.MatchString) })
}

var countWord = regexp.MustCompile(`^(number|num|no|n|of|count|qty|quantity|gpus?|cards?)$`)

// headerModel returns the product that a header such as "H100 GPUs" counts, or "" if it names none of the catalog.
func (s *sheet) headerModel(i int) string {
	words := slices.DeleteFunc(strings.Split(s.columns[i].attribute, "_"), countWord.MatchString)
	if slices.ContainsFunc(words, func(word string) bool { return slices.Contains(otherMeasures, word) }) {
		return ""
	}
	product := strings.ToUpper(strings.Join(words, " "))
	if _, inCatalog := catalog.Lookup(s.products.Identify(product, 0).Models[0]); !inCatalog {
		return ""
	}
	return product
}

// guessCores takes the best kind of header. It replaces an exact column such as "CPUs" only if that counts sockets.
func (s *sheet) guessCores() {
	exact := s.having(cpu)
	headers := cpuHeaders
	if len(exact) > 0 {
		if !s.couldCountSockets(exact[0]) {
			return
		}
		headers = cpuHeaders[:1]
	}
	for _, header := range headers {
		found := slices.DeleteFunc(s.candidates(header), func(i int) bool { return !s.anyCell(i, isCores) })
		if len(found) == 0 {
			continue
		}
		s.changeRole(cpu, attribute)
		for _, i := range found {
			s.guess(i, cpu)
		}
		return
	}
}

func (s *sheet) couldCountSockets(i int) bool {
	isFew := func(cell string) bool {
		n, err := table.Numbers{}.Count(cell)
		return err == nil && n <= maxSockets
	}
	c := s.columns[i]
	return !c.chosen && !strings.Contains(c.key, "core") && !strings.Contains(c.key, "vcpu") && s.allCells(i, isFew)
}

// guessSockets finds the two columns whose product is the number of cores, unless a column has that number.
func (s *sheet) guessSockets() {
	perSocket := s.candidates(coresPerSocketHeader)
	if len(perSocket) == 0 || !s.anyCell(perSocket[0], isCount) {
		return
	}
	socketColumns, cpuColumns := s.candidates(socketsHeader), s.having(cpu)
	switch {
	case len(cpuColumns) == 0 && len(socketColumns) > 0:
		s.guess(socketColumns[0], sockets)
	case len(cpuColumns) == 0:
		s.doubt(perSocket[0], "cores", cpu)
		return
	case len(socketColumns) == 0 && s.couldCountSockets(cpuColumns[0]):
		s.guess(cpuColumns[0], sockets)
	default:
		return
	}
	s.guess(perSocket[0], coresPerSocket)
}

// doubtUnreadCounts reports a column such as "GPUs fitted" or "Usable RAM" whose cells look like the amount that the
// sheet otherwise lacks. Keeping it as text would make the fleet smaller than it is.
func (s *sheet) doubtUnreadCounts() {
	lacksCards, lacksCores, lacksMemory := !s.countsCards(), !s.has(cpu, coresPerSocket), !s.has(memory)
	// On other equipment, "memory" is as likely to be a camera's card or an oscilloscope's record length.
	listsComputers := s.has(cpu, coresPerSocket, gpu, gpuModel, gpuCount, modelCount)
	for _, i := range s.having(attribute) {
		c := s.columns[i]
		mentions := func(words ...string) bool {
			return slices.ContainsFunc(c.words, func(word string) bool { return slices.Contains(words, word) })
		}
		if c.chosen || mentions(otherMeasures...) || mentions("node", "socket", "sockets", "vram") {
			continue
		}
		cards := mentions("gpu", "gpus", "cards", "accelerator", "accelerators")
		cores := mentions("cpu", "cpus", "vcpu", "vcpus", "cores", "processors")
		size := mentions("memory", "mem", "ram")
		switch {
		case cards && !cores && !size && lacksCards && s.allCells(i, isCardCount):
			s.doubt(i, "cards", gpuCount)
		case cores && !cards && !size && lacksCores && s.allCells(i, isCores):
			s.doubt(i, "cores", cpu)
		case size && !cards && lacksMemory && (listsComputers || mentions("ram")) && s.allCells(i, isSize):
			s.doubt(i, "memory", memory)
		}
	}
}

func (s *sheet) doubt(i int, what string, as role) {
	message := source.Messagef("This column could be each machine's %s, which no other column gives.", what).
		With(s.advice("If it is", i, as), s.advice("To keep it as text", i, attribute))
	s.report.Fail(s.table.ColumnPlace(i), message.Err())
}

func isCount(cell string) bool {
	_, err := table.Numbers{}.Count(cell)
	return err == nil
}

func isCardCount(cell string) bool {
	n, err := table.Numbers{}.Count(cell)
	return err == nil && n <= api.MaxDevices
}
