package discover

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The ways of writing a count beside a model: "8x H100", "8 H100", "H100 x8", "H100:8", "H100 (8)".
var (
	countFirst = regexp.MustCompile(`^(\d{1,9})\s*[xX×*]\s*(\S.*)$|^(\d{1,2})\s+(\pL.*)$`)
	countLast  = regexp.MustCompile(`^(.+?)(?:\s+[xX]\s*|\s*[×*:]\s*)(\d{1,9})$|^(.+?)\s*\([xX×]?(\d{1,2})[xX×]?\)$|^(.*\d{3})[xX](\d{1,2})$`)
	nextKind   = regexp.MustCompile(`\s*(?:[,;&\n+]|\sand\s)\s*`)
)

// uncounted is the count of cards for which a cell gives none.
const uncounted = -1

// countsOnly reports whether the column "gpu", if there is one, starts with a count alone.
func (s *sheet) countsOnly() bool {
	for w := range s.rows() {
		if cell := w.cell(s.find(gpu)); w.number > s.header.number && (s.find(gpu) < 0 || !noCards(cell)) {
			_, err := parseCount(cell, s.mark)
			return cell == "" || err == nil
		}
	}
	return true
}

func noCards(cell string) bool {
	return isMissing(cell) || slices.Contains([]string{"none", "no", "na", "null"}, strings.ToLower(cell))
}

// cards reads what a row says of cards.
func (s *sheet) cards(w row) ([]cards, bool) {
	said := cardCells{shared: cards{count: uncounted}, first: -1}
	for i, c := range s.columns[:min(len(w.cells), len(s.columns))] {
		if !slices.Contains(cardRoles, c.role) || noCards(w.cells[i]) {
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
		var n int64
		if n, err = parseCount(cell, s.mark); role == gpu && !isNumeric(cell, n, err) {
			return s.products(said, i, cell)
		}
		if err == nil && c.count != uncounted && c.count != n {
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
		c.class, err = s.class(i, cell)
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

// isNumeric tells a count, even a faulty one, from a product such as "4090".
func isNumeric(cell string, n int64, err error) bool {
	return err == nil && n <= api.MaxDevices || err != nil && strings.Trim(cell, "0123456789.,-−() ") == ""
}

func (s *sheet) class(i int, cell string) (api.Class, error) {
	for _, class := range api.Classes() {
		if spell.Alike(cell, string(class)) {
			return class, nil
		}
	}
	return "", fmt.Errorf("%s is not a class of device. Choose %s, or pass %s.", spell.Quote(cell), spell.Or(api.Classes()), s.flag(i, attribute))
}

// products reads a cell such as "H100" or "4x A100 + 2x T4".
func (s *sheet) products(said *cardCells, i int, cell string) error {
	if said.kinds != nil {
		return fmt.Errorf("Both this and %s could name the cards. Keep the other one as text, as with %s.", s.columnPlace(said.first), s.flag(i, attribute))
	}
	if len(cell) > api.MaxValueBytes {
		return errors.New("This cell is past the limit of 4 KiB. Shorten it.")
	}
	said.first = i
	for _, part := range nextKind.Split(cell, -1) {
		said.kinds = append(said.kinds, counted(part))
	}
	if slices.ContainsFunc(said.kinds, func(c cards) bool { return c.count == uncounted }) {
		said.kinds = []cards{counted(cell)}
	}
	return nil
}

func counted(text string) cards {
	product, number := text, ""
	if m := countFirst.FindStringSubmatch(text); m != nil {
		product, number = m[2]+m[4], m[1]+m[3]
	} else if m := countLast.FindStringSubmatch(text); m != nil {
		product, number = m[1]+m[3]+m[5], m[2]+m[4]+m[6]
	}
	n, err := strconv.ParseInt(number, 10, 64)
	if err != nil {
		n = uncounted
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
