package sheet

import (
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
)

// This file checks the columns that are left as text, for an amount that the sheet would otherwise lack.

var (
	cardWords   = strings.Fields("gpu gpus cards accelerator accelerators")
	coreWords   = strings.Fields("cpu cpus vcpu vcpus cores processors")
	memoryWords = strings.Fields("memory mem ram")

	// sameAmountWords leave a header about the machine's own amount, as in "GPUs fitted" or "Usable RAM".
	sameAmountWords = strings.Fields(`fitted usable available avail present equipped populated attached configured
		allocatable schedulable actual current real online onboard working installed total physical
		number num no nr nb count qty of in on the each host server machine system nvidia amd`)

	// otherMeasures make a header such as "GPU power" about something other than an amount.
	otherMeasures = strings.Fields(`speed clock freq frequency ghz mhz power w watt watts tdp temp temperature util
		utilization utilisation usage load used free idle allocated price cost driver version gen generation id ids
		index slot slots year cuda tensor hour hours score flops tflops bandwidth channel channels dimm dimms cache
		serial model type arch architecture family capability rate percent port ports per limit quota mark
		node socket sockets vram`)
)

// checkUnreadColumns reports the text columns whose cells look like an amount that no other column gives. Keeping
// "GPUs fitted" as text would make the fleet smaller than it is, so that is a problem. A header with any other word,
// such as "Network cards" or "Swap memory", is likely about something else, and gets a note.
func (s *sheet) checkUnreadColumns() {
	lacksCards, lacksCores, lacksMemory := !s.countsCards(), !s.has(cpu, coresPerSocket), !s.has(memory)
	for _, i := range s.having(attribute) {
		c := s.columns[i]
		if c.chosen || c.mentions(otherMeasures) {
			continue
		}
		cards, cores, size := c.mentions(cardWords), c.mentions(coreWords), c.mentions(memoryWords)
		// On other equipment, "memory" is as likely to be a camera's card or an oscilloscope's record length.
		mayBeRAM := s.listsComputers() || slices.Contains(c.words, "ram")
		switch {
		case cards && !cores && !size && lacksCards && c.unit == "" && s.allCells(i, isCardCount):
			s.reportUnread(i, "cards", gpuCount)
		case cores && !cards && !size && lacksCores && s.allCells(i, isCores):
			s.reportUnread(i, "cores", cpu)
		case size && !cards && lacksMemory && mayBeRAM && s.allCells(i, isSize):
			s.reportUnread(i, "memory", memory)
		}
	}
}

func (c column) mentions(words []string) bool {
	return slices.ContainsFunc(c.words, func(word string) bool { return slices.Contains(words, word) })
}

func (s *sheet) reportUnread(i int, what string, as role) {
	expected := slices.Concat(cardWords, coreWords, memoryWords, sameAmountWords)
	isOtherWord := func(word string) bool { return !slices.Contains(expected, word) }
	if !slices.ContainsFunc(s.columns[i].words, isOtherWord) {
		s.refuseUnread(i, what, as)
		return
	}
	message := source.Messagef("This column is kept as text, and no other gives each machine's %s.", what)
	s.report.Note(s.table.ColumnPlace(i), message.With(s.advice("If this one does", i, as)))
}

func (s *sheet) refuseUnread(i int, what string, as role) {
	message := source.Messagef("This column could be each machine's %s, which no other column gives.", what).
		With(s.advice("If it is", i, as), s.advice("To keep it as text", i, attribute))
	s.report.Fail(s.table.ColumnPlace(i), message.Err())
}
