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
	amountPrefix = `(?:number|num|nb|nr|no|n|count|qty|quantity|amount|of|total|installed|physical|` +
		`node|host|server|machine|system)*`
	amountSuffix = `(?:number|num|cnt|counts?|qty|quantity|amount|total|installed|physical|each|` +
		`(?:per)?(?:node|host|server|machine|system))*`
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
	cardModelHeader = regexp.MustCompile(`^` + cardNoun + `(model|type|name|product|kind|sku|config(uration)?)s?$`)
	memoryHeader    = amountHeader(`(?:cpu|main)?(?:memory|mem|d?ram)(?:size|capacity|config(?:uration)?)?`)
	threadsHeader   = amountHeader(`(?:cpu)?threads?`)
	// cpuHeaders are in the order in which they are preferred. "Processors" often counts sockets.
	cpuHeaders = []*regexp.Regexp{
		amountHeader(`(?:cpu|processor)?cores?`), amountHeader(`v?cpus?|procs?`),
		amountHeader(`logical(?:cpu|core|processor)s?|(?:cpu|core)s?logical`), threadsHeader,
		amountHeader(`processors?`),
	}
	socketsHeader        = amountHeader(`(?:cpu)?sockets?`)
	coresPerSocketHeader = regexp.MustCompile(`^(cpu)?cores(per)?(socket|cpu|processor)$`)
)

// notAmounts are keys that match the patterns above, but whose columns say yes or no, or name or number one part.
var notAmounts = []string{"gpunode", "cpunode", "card", "cardnumber", "gpudevice", "core", "processor"}

// maxSockets is the most processors that a server has. A larger count is of cores.
const maxSockets = 8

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
	s.guessMemory()
	s.guessCards()
	s.guessCores()
	s.guessSockets()
}

var computerWord = regexp.MustCompile(`host|node|server|computer|workstation|fqdn`)

// listsComputers tells a sheet of computers from one of other equipment, whose headers and names mean other things.
func (s *sheet) listsComputers() bool {
	namesComputers := func(i int) bool { return computerWord.MatchString(s.columns[i].key) }
	return s.has(cpu, coresPerSocket, memory, disk, gpu, gpuModel, gpuCount, modelCount) ||
		slices.ContainsFunc(s.having(instanceName), namesComputers)
}

// resemblesSize matches a bare number, or one with a unit of bytes. It does not match "DDR4" or "10 Mpts".
var resemblesSize = regexp.MustCompile(`(?i)^[\d.,'’\pZ]+$|\d\pZ*[kmgtp]i?[bo]?\b`)

func (s *sheet) guessMemory() {
	if s.has(memory) {
		return
	}
	for _, i := range s.candidates(memoryHeader) {
		if s.anyCell(i, resemblesSize.MatchString) {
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
		if s.columns[i].unit == "" && s.anyCell(i, isCardCount) {
			s.guess(i, gpuCount)
		}
	}
	if !namesCards && !s.has(gpuCount) {
		s.guessModelCounts()
	}
}

// guessModelCounts finds the columns that are headed with a model, and count its cards.
func (s *sheet) guessModelCounts() {
	found := slices.DeleteFunc(s.having(attribute), func(i int) bool {
		return s.columns[i].chosen || s.headerModel(i) == "" || !s.allCells(i, isCardCount)
	})
	// On other equipment, a header of two characters such as "A2" or "L4" is as likely to be a position.
	isLong := func(i int) bool { return len(s.columns[i].key) > 2 }
	if !s.listsComputers() && !slices.ContainsFunc(found, isLong) {
		return
	}
	for _, i := range found {
		s.guess(i, modelCount)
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

var (
	countWord = regexp.MustCompile(`^(number|num|no|n|of|count|qty|quantity|total|installed|gpus?|cards?)$`)
	// productOnly matches the words of a card's name, with nothing else that the column could be about.
	productOnly = regexp.MustCompile(
		`^( ?(\w*\d\w*( GB)?|NVIDIA|TESLA|GEFORCE|QUADRO|[GR]TX|PRO|TI|ADA|NVL|SXM|PCIE|AMD|INSTINCT)\b)+$`)
)

// headerModel returns the product that a header such as "H100 GPUs" counts, or "" if it names none of the catalog.
// A header such as "H100 price" counts none.
func (s *sheet) headerModel(i int) string {
	words := slices.DeleteFunc(strings.Split(s.columns[i].attribute, "_"), countWord.MatchString)
	product := strings.ToUpper(strings.Join(words, " "))
	isInGB := len(words) == 2 && s.columns[i].unit != "" // "H100 GB" is a size, and "H100 80 GB" a product.
	if isInGB || !productOnly.MatchString(product) {
		return ""
	}
	if _, inCatalog := catalog.Lookup(s.products.Identify(product, 0).Models[0]); !inCatalog {
		return ""
	}
	return product
}

// guessCores takes the best kind of header. It replaces an exact column such as "CPUs" only if that counts sockets.
func (s *sheet) guessCores() {
	if exact := s.having(cpu); len(exact) > 0 {
		for _, i := range s.candidates(cpuHeaders[0]) {
			if s.countsSockets(exact[0], i) {
				s.changeRole(cpu, attribute)
				s.guess(i, cpu)
				return
			}
		}
		return
	}
	for _, header := range cpuHeaders {
		for _, i := range s.candidates(header) {
			// On other equipment, threads may be those of a screw.
			isOfProcessor := header != threadsHeader || s.listsComputers() || s.columns[i].mentions(coreWords)
			if isOfProcessor && s.anyCell(i, isCores) {
				s.guess(i, cpu)
			}
		}
		if s.has(cpu) {
			return
		}
	}
}

// countsSockets reports whether a column such as "CPUs" counts sockets. Its numbers are then all small, and in some
// row less than those of a column of cores.
func (s *sheet) countsSockets(cpuColumn, coresColumn int) bool {
	isFew := func(cell string) bool {
		n, err := table.Numbers{}.Count(cell)
		return err == nil && n <= maxSockets
	}
	c := s.columns[cpuColumn]
	if c.chosen || strings.Contains(c.key, "core") || strings.Contains(c.key, "vcpu") || !s.allCells(cpuColumn, isFew) {
		return false
	}
	for row := range s.table.Rows() {
		cpus, cpusErr := table.Numbers{}.Count(row.Cell(cpuColumn))
		cores, coresErr := parseCores(table.Numbers{}, row.Cell(coresColumn))
		if cpusErr == nil && coresErr == nil && cpus < cores {
			return true
		}
	}
	return false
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
		s.refuseUnread(perSocket[0], "cores", cpu)
		return
	case len(socketColumns) == 0 && s.countsSockets(cpuColumns[0], perSocket[0]):
		s.guess(cpuColumns[0], sockets)
	default:
		return
	}
	s.guess(perSocket[0], coresPerSocket)
}

func isCount(cell string) bool {
	_, err := table.Numbers{}.Count(cell)
	return err == nil
}

func isCardCount(cell string) bool {
	n, err := table.Numbers{}.Count(cell)
	return err == nil && n <= api.MaxDevices
}
