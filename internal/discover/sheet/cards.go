package sheet

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/table"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// These are the ways of writing a count beside a model. Each has the groups "count" and "product".
var (
	countFirst  = regexp.MustCompile(`^(?<count>\d{1,3}|\d{5,9})\s*[xX×*]\s*(?<product>\S.*)$`) // 8x H100
	countBefore = []*regexp.Regexp{
		countFirst,
		regexp.MustCompile(`^(?<count>\d{1,2})\s+(?<product>\pL.*)$`), // 8 H100
	}
	countAfter = []*regexp.Regexp{
		regexp.MustCompile(`^(?<product>.+?)(?:\s+[xX]\s*|\s*[×*:]\s*)(?<count>\d{1,9})$`), // H100 x8, H100:8
		regexp.MustCompile(`^(?<product>.+?)\s*\([xX×]?(?<count>\d{1,2})[xX×]?\)$`),        // H100 (8)
		regexp.MustCompile(`^(?<product>.*\d{3})[xX](?<count>\d{1,2})$`),                   // H100x8
		regexp.MustCompile(`^(?<product>.+?)\s+(?<count>\d{1,2})\s?[xX×]$`),                // H100 8x
	}
	kindSeparator = regexp.MustCompile(`\s*(?:[,;&\n+/]|\sand\s)\s*`)
)

// These match what may look like the count of a cell, and is not surely that.
var (
	// 32 GB V100
	sizeFirst = regexp.MustCompile(`(?i)^\d+\s+gi?b?\b`)
	// L4 PCIe x16
	lanesLast = regexp.MustCompile(`(?i)\bpcie( gen ?\d| \d\.0)? x16$`)
	// V100 (32)
	countOrSize = regexp.MustCompile(`\((16|24|32|40|48|64|80|94|96)\)$`)
	// A100 x4 80GB
	countInside = regexp.MustCompile(`(?i)[\s,;+/(]\d{1,2} ?[x×] ?(\pL|\d{3})|\s[x×] ?\d{1,2}\s`)
	// A100 - 4
	looseCount = regexp.MustCompile(`(?i)(^|[\s(])(dual|quad|\d{1,2}([.,-]\d+)?[x×]?)($|\)|\s([^g]|g[^bi]))`)
)

// displayAdapter matches what a column such as "Graphics card" says of a machine without an accelerator.
var displayAdapter = regexp.MustCompile(
	`(?i)^(integrated|on-?board|built-?in|igpu|aspeed|matrox|(intel\S* )?(u?hd|iris))\b[^+,;&]*$`)

// uncounted is the count of cards for which a cell gives none.
const uncounted = -1

// cardCells is what the cells of one row say of cards.
type cardCells struct {
	// kinds has the products that are named, and common has what the other columns say of all of them.
	kinds  []source.Cards
	common source.Cards
	// mainColumn is the column of the products, or else the first one about cards.
	mainColumn int
}

// cards reads the cards of a row, and reports whether it could.
func (s *sheet) cards(row table.Row) ([]source.Cards, bool) {
	cells := cardCells{common: source.Cards{Count: uncounted}, mainColumn: -1}
	for i, c := range s.columns {
		if !c.role.isAboutCards() || isNone(row.Cell(i)) {
			continue
		}
		if cell := row.Cell(i); c.guessed && displayAdapter.MatchString(cell) {
			s.report.Notef(s.table.CellPlace(row, i), "%s is no accelerator, and is left out.", spell.Quote(cell))
			continue
		}
		if cells.mainColumn < 0 {
			cells.mainColumn = i
		}
		if strings.Contains(strings.ToLower(s.table.Header.Cell(i)), "gpu") || (c.guessed && c.role != modelCount) {
			cells.common.LikelyClass = api.GPU
		}
		if err := s.readCardCell(&cells, i, row.Cell(i)); err != nil {
			s.report.Fail(s.table.CellPlace(row, i), err)
			return nil, false
		}
	}
	if cells.mainColumn < 0 {
		return nil, true
	}
	cells.common.At = s.table.CellPlace(row, cells.mainColumn)
	all, err := s.combine(row, cells)
	if err != nil {
		s.report.Fail(cells.common.At, err)
	}
	return all, err == nil
}

func (s *sheet) readCardCell(cells *cardCells, i int, cell string) (err error) {
	common := &cells.common
	switch r := s.columns[i].role; r {
	case gpu, gpuModel, gpuCount:
		if r == gpuModel || (r == gpu && isProduct(cell)) {
			return s.readProducts(cells, i, cell)
		}
		return s.readCount(common, i, cell)
	case modelCount:
		kind := source.Cards{Product: s.headerModel(i)}
		kind.Count, err = s.numbers.Count(cell)
		if kind.Count > 0 {
			cells.kinds = append(cells.kinds, kind)
		}
	case gpuMemory:
		var bytes int64
		bytes, err = s.size(i, cell, table.MemoryBase)
		common.MemoryMiB = bytes >> 20
		s.report.Notef(s.table.ColumnPlace(i),
			"This is read as the memory of one card, and only to tell cards of one name apart.")
	case gpuClass:
		common.Class = parseClass(cell)
		if common.Class == "" {
			err = fmt.Errorf("%s is not a class of device. Choose %s.", spell.Quote(cell), spell.Or(api.Classes()))
			return s.orKeepAsText(err, i)
		}
	case gpuIndex:
		common.Index = new(int64)
		*common.Index, err = s.numbers.Count(cell)
	case gpuUUID:
		common.UUID = cell
	case migMode:
		common.MIG, err = table.ParseBool(cell)
	case shares:
		common.Shares, err = s.numbers.Count(cell)
	case topology:
		common.Partition = cell
	case sliceName:
		common.Slice = cell
	}
	return err
}

func (s *sheet) readCount(common *source.Cards, i int, cell string) error {
	n, err := s.numbers.Count(cell)
	if err != nil {
		return s.orKeepAsText(err, i)
	}
	if common.Count != uncounted && common.Count != n {
		err = fmt.Errorf("This counts %d cards, and another column %d. Correct one.", n, common.Count)
		return s.orKeepAsText(err, i)
	}
	common.Count = n
	return nil
}

// isProduct tells a product, even one such as "4090", from a count, even a faulty one.
func isProduct(cell string) bool {
	if strings.ContainsFunc(cell, unicode.IsLetter) {
		return true
	}
	if isCount(cell) {
		return !isCardCount(cell)
	}
	return strings.Trim(cell, "0123456789.,-−() ") != ""
}

// parseClass returns "" if the text is not a class.
func parseClass(text string) api.Class {
	for _, class := range api.Classes() {
		if spell.Alike(text, string(class)) {
			return class
		}
	}
	return ""
}

// readProducts reads a cell such as "H100" or "4x A100 + 2x T4".
func (s *sheet) readProducts(cells *cardCells, i int, cell string) (err error) {
	switch {
	case cells.kinds != nil:
		err = fmt.Errorf("Both this and %s could name the cards.", s.table.ColumnPlace(cells.mainColumn))
		return s.orKeepAsText(err, i)
	case len(cell) > api.MaxValueBytes:
		return errors.New("This cell is past the limit of 4 KiB. Shorten it.")
	case slices.Contains([]string{"yes", "y", "true", "x", "?", "tbd", "unknown"}, strings.ToLower(cell)):
		err = fmt.Errorf(`%s neither counts nor names cards. Write them like "8x H100".`, spell.Quote(cell))
		return s.orKeepAsText(err, i)
	}
	cells.mainColumn = i
	cells.kinds, err = s.splitKinds(cell)
	return err
}

// splitKinds splits a cell only if each part has a count, since a comma also stands inside names.
func (s *sheet) splitKinds(cell string) ([]source.Cards, error) {
	var kinds []source.Cards
	productsNamed := 0
	for _, part := range kindSeparator.Split(cell, -1) {
		if match := countOrSize.FindStringSubmatch(part); match != nil {
			if _, isCounted := matchCount(countBefore, part); !isCounted {
				return nil, fmt.Errorf(`In %s, %s could be a count or a size. Write "x%[2]s" or "%[2]s GB".`,
					spell.Quote(part), match[1])
			}
		}
		kind := parseCounted(part)
		if table.HasDigits(kind.Product) && s.isCard(kind.Product) {
			productsNamed++
		}
		kinds = append(kinds, kind)
	}
	if slices.ContainsFunc(kinds, func(kind source.Cards) bool { return kind.Count == uncounted }) {
		kinds = []source.Cards{parseCounted(cell)}
	}
	// A name that matches several models of the catalog is refused later, with a message that lists them.
	hidesProduct := productsNamed > len(kinds) && len(s.products.Identify(cell, 0).Models) == 1
	hidesCount := slices.ContainsFunc(kinds, func(kind source.Cards) bool {
		return countInside.MatchString(kind.Product)
	})
	if hidesProduct || hidesCount {
		return nil, fmt.Errorf(`%s names several cards or counts. `+
			`Put a count before each card, as in "2x A100 + 1x T4".`, spell.Quote(cell))
	}
	return kinds, nil
}

// parseCounted reads one product, with any count that stands before or after it.
func parseCounted(text string) source.Cards {
	if cards, found := matchCount(countBefore, text); found && !sizeFirst.MatchString(text) {
		return cards
	}
	if cards, found := matchCount(countAfter, text); found && !lanesLast.MatchString(text) {
		return cards
	}
	return source.Cards{Product: strings.Join(strings.Fields(text), " "), Count: uncounted}
}

func matchCount(forms []*regexp.Regexp, text string) (source.Cards, bool) {
	for _, form := range forms {
		match := form.FindStringSubmatch(text)
		if match == nil {
			continue
		}
		n, _ := strconv.ParseInt(match[form.SubexpIndex("count")], 10, 64) // The forms allow only digits.
		product := strings.Join(strings.Fields(match[form.SubexpIndex("product")]), " ")
		if strings.EqualFold(product, "gpu") || strings.EqualFold(product, "gpus") {
			product = ""
		}
		return source.Cards{Product: product, Count: n}, true
	}
	return source.Cards{}, false
}

// combine gives each kind of card its count, and what the other columns say of all kinds.
func (s *sheet) combine(row table.Row, cells cardCells) ([]source.Cards, error) {
	common := cells.common
	isOneCard := common.Index != nil || common.UUID != ""
	kinds := cells.kinds
	if kinds == nil && (common.Count > 0 || isOneCard) {
		kinds = []source.Cards{{Count: uncounted}}
	}
	hasCountColumn := s.find(gpuCount) >= 0 || (s.find(gpu) >= 0 && s.find(gpu) != cells.mainColumn)

	var all []source.Cards
	var total int64
	for _, kind := range kinds {
		cards := common
		cards.Product = kind.Product
		switch {
		case kind.Count != uncounted:
			cards.Count = kind.Count
		case common.Count != uncounted:
		case isOneCard:
			cards.Count = 1
		case hasCountColumn:
			return nil, fmt.Errorf("%s has no count in this row. Fill it in; 0 means none.", spell.Quote(kind.Product))
		case looseCount.MatchString(kind.Product):
			return nil, fmt.Errorf(`%s may hold a count. Write one before the model, as in "1x H100".`,
				spell.Quote(kind.Product))
		default:
			cards.Count = 1
			s.report.Notef(row.Place(), "A model without a count is one card.")
		}
		if cards.Count == 0 {
			s.report.Notef(row.Place(), "A model with a count of 0 is left out.")
			continue
		}
		total += cards.Count
		all = append(all, cards)
	}
	if common.Count != uncounted && common.Count != total {
		return nil, fmt.Errorf("This counts %s, and another column %d. Correct one.",
			spell.Count(total, "card"), common.Count)
	}
	if isOneCard && total != 1 {
		return nil, fmt.Errorf("An index or a UUID belongs to one card, and this row has %d. "+
			"Give each card a row.", total)
	}
	return all, nil
}
