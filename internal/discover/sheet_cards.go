package discover

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The ways of writing a count beside a model: "8x H100", "8 H100", "H100 x8", "H100:8", "H100 (8)", "H100 8x".
var (
	countFirst = regexp.MustCompile(`^(\d{1,3}|\d{5,9})\s*[xX×*]\s*(\S.*)$|^(\d{1,2})\s+(\pL.*)$`)
	countLast  = regexp.MustCompile(`^(.+?)(?:\s+[xX]\s*|\s*[×*:]\s*)(\d{1,9})$|^(.+?)\s*\([xX×]?(\d{1,2})[xX×]?\)$|^(.*\d{3})[xX](\d{1,2})$|^(.+?)\s+(\d{1,2})\s?[xX×]$`)
	nextKind   = regexp.MustCompile(`\s*(?:[,;&\n+/]|\sand\s)\s*`)
)

// What may look like the count of a cell, and is not surely that.
var (
	sizeFirst   = regexp.MustCompile(`(?i)^\d+\s+gi?b?\b`)                                                     // 32 GB V100
	lanesLast   = regexp.MustCompile(`(?i)\bpcie( gen ?\d| \d\.0)? x16$`)                                      // L4 PCIe x16
	countOrSize = regexp.MustCompile(`\((16|24|32|40|48|64|80|94|96)\)$`)                                      // V100 (32)
	countInside = regexp.MustCompile(`(?i)[\s,;+/(]\d{1,2} ?[x×] ?(\pL|\d{3})|\s[x×] ?\d{1,2}\s`)              // A100 x4 80GB
	looseCount  = regexp.MustCompile(`(?i)(^|[\s(])(dual|quad|\d{1,2}([.,-]\d+)?[x×]?)($|\)|\s([^g]|g[^bi]))`) // A100 - 4
)

// uncounted is the count of cards for which a cell gives none.
const uncounted = -1

// cards reads what a row says of cards.
func (s *sheet) cards(w row) ([]cards, bool) {
	said := cardCells{shared: cards{count: uncounted}, first: -1}
	for i, c := range s.columns[:min(len(w.cells), len(s.columns))] {
		if !slices.Contains(cardRoles, c.role) || isNone(w.cells[i]) {
			continue
		}
		if err := s.cardCell(&said, i, w.cells[i]); err != nil {
			s.failf(s.cellPlace(w, i), "%v", err)
			return nil, false
		}
	}
	all, err := s.combine(w, said)
	if err != nil {
		s.failf(s.cellPlace(w, said.first), "%v", err)
	}
	for _, c := range all {
		if _, ok := s.identify(s.cellPlace(w, said.first), c); !ok {
			return nil, false
		}
	}
	return all, err == nil
}

// cardCells is the cells of a row that are about cards, read.
type cardCells struct {
	// kinds has the products named, and shared what the other columns say of them all.
	kinds  []cards
	shared cards
	// first is the column of the products, or else of the count.
	first int
}

func (s *sheet) cardCell(said *cardCells, i int, cell string) (err error) {
	c := &said.shared
	if said.first < 0 {
		said.first = i
	}
	if strings.Contains(strings.ToLower(s.header.cell(i)), "gpu") {
		c.likelyClass = api.GPU
	}
	switch role := s.columns[i].role; role {
	case gpu, gpuCount:
		if role == gpu && isProduct(cell) {
			return s.products(said, i, cell)
		}
		var n int64
		if n, err = parseCount(cell, s.mark); err == nil && c.count != uncounted && c.count != n {
			return fmt.Errorf("This counts %d cards, and another column %d. Correct one, or pass %s.", n, c.count, s.flag(i, attribute))
		}
		c.count = n
	case gpuModel:
		return s.products(said, i, cell)
	case gpuMemory:
		c.memoryMiB, err = s.size(i, cell, memoryBase)
		c.memoryMiB >>= 20
		s.notef(s.columnPlace(i), "This is read as the memory of one card, and only to tell cards of one name apart.")
	case gpuClass:
		if c.class = classNamed(cell); c.class == "" {
			return fmt.Errorf("%s is not a class of device. Choose %s, or pass %s.", spell.Quote(cell), spell.Or(api.Classes()), s.flag(i, attribute))
		}
	case gpuIndex:
		c.index = new(int64)
		*c.index, err = parseCount(cell, s.mark)
	case gpuUUID:
		c.uuid = cell
	case migMode:
		c.mig, err = parseBool(cell)
	case shares:
		c.shares, err = parseCount(cell, s.mark)
	case topology:
		c.partition = cell
	case sliceName:
		c.slice = cell
	}
	return err
}

// isProduct tells a product, even one such as "4090", from a count, even a faulty one.
func isProduct(cell string) bool {
	if strings.ContainsFunc(cell, unicode.IsLetter) {
		return true
	}
	if n, err := parseCount(cell, noMark); err == nil {
		return n > api.MaxDevices
	}
	return strings.Trim(cell, "0123456789.,-−() ") != ""
}

// classNamed is "" if the text is not a class.
func classNamed(text string) api.Class {
	for _, class := range api.Classes() {
		if spell.Alike(text, string(class)) {
			return class
		}
	}
	return ""
}

// products reads a cell such as "H100" or "4x A100 + 2x T4".
func (s *sheet) products(said *cardCells, i int, cell string) error {
	if said.kinds != nil {
		return fmt.Errorf("Both this and %s could name the cards. Keep the other one as text, as with %s.", s.columnPlace(said.first), s.flag(i, attribute))
	}
	if len(cell) > api.MaxValueBytes {
		return errors.New("This cell is past the limit of 4 KiB. Shorten it.")
	}
	if slices.Contains([]string{"yes", "y", "true", "x", "?", "tbd", "unknown"}, strings.ToLower(cell)) {
		return fmt.Errorf(`%s neither counts nor names cards. Write them like "8x H100", or pass %s.`, spell.Quote(cell), s.flag(i, attribute))
	}
	var err error
	said.first = i
	said.kinds, err = s.kinds(cell)
	return err
}

// kinds splits a cell only if each part has a count, since a comma also stands inside names.
func (s *sheet) kinds(cell string) ([]cards, error) {
	var kinds []cards
	named, split := 0, true
	for _, part := range nextKind.Split(cell, -1) {
		c := counted(part)
		if m := countOrSize.FindStringSubmatch(part); m != nil && !countFirst.MatchString(part) {
			return nil, fmt.Errorf(`In %s, %s could be a count or a size. Write "x%[2]s" or "%[2]s GB".`, spell.Quote(part), m[1])
		}
		if hasDigits(c.product) && s.isCard(c.product) {
			named++
		}
		kinds, split = append(kinds, c), split && c.count != uncounted
	}
	if !split {
		kinds = []cards{counted(cell)}
	}
	hidden := named > len(kinds) && len(s.product(cell, 0).Models) == 1 // identify refuses several of the catalog
	if hidden || slices.ContainsFunc(kinds, func(c cards) bool { return countInside.MatchString(c.product) }) {
		return nil, fmt.Errorf(`%s names several cards or counts. Put a count before each card, as in "2x A100 + 1x T4".`, spell.Quote(cell))
	}
	return kinds, nil
}

func counted(text string) cards {
	product, number := text, ""
	if m := countFirst.FindStringSubmatch(text); m != nil && !sizeFirst.MatchString(text) {
		product, number = m[2]+m[4], m[1]+m[3]
	} else if m := countLast.FindStringSubmatch(text); m != nil && !lanesLast.MatchString(text) {
		product, number = m[1]+m[3]+m[5]+m[7], m[2]+m[4]+m[6]+m[8]
	}
	n, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		n = uncounted
	} else if strings.EqualFold(product, "gpu") || strings.EqualFold(product, "gpus") {
		product = ""
	}
	return cards{product: strings.Join(strings.Fields(product), " "), count: n}
}

// combine gives each kind of card its count, and what the other columns say.
func (s *sheet) combine(w row, said cardCells) ([]cards, error) {
	single := said.shared.index != nil || said.shared.uuid != ""
	if said.kinds == nil && (said.shared.count > 0 || single) {
		said.kinds = []cards{{count: uncounted}}
	}
	var all []cards
	var total int64
	for _, kind := range said.kinds {
		c := said.shared
		c.product = kind.product
		switch {
		case kind.count != uncounted:
			c.count = kind.count
		case c.count != uncounted:
		case !single && (s.find(gpuCount) >= 0 || s.find(gpu) >= 0 && s.find(gpu) != said.first):
			return nil, fmt.Errorf("%s has no count in this row. Fill it in; 0 means none.", spell.Quote(c.product))
		case !single && looseCount.MatchString(c.product):
			return nil, fmt.Errorf(`%s may hold a count. Write one before the model, as in "1x H100".`, spell.Quote(c.product))
		default:
			if c.count = 1; !single {
				s.notef(w.place(), "A model without a count is one card.")
			}
		}
		if total += c.count; c.count > 0 {
			all = append(all, c)
		} else {
			s.notef(w.place(), "A model with a count of 0 is left out.")
		}
	}
	switch stated := said.shared.count; {
	case stated != uncounted && stated != total:
		return nil, fmt.Errorf("This counts %s, and another column %d. Correct one.", spell.Count(total, "card"), stated)
	case single && total != 1:
		return nil, fmt.Errorf("An index or a UUID belongs to one card, and this row has %d. Give each card a row.", total)
	}
	return all, nil
}
