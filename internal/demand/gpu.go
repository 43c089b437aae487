package demand

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var (
	bareNumber = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)$`)
	// Other tools' spellings: "H100x8", "H100 8" and "H100=8"; "8xH100" and "8:H100".
	countLast  = regexp.MustCompile(`^(.+?)[ x*=]+(\d+)$`)
	countFirst = regexp.MustCompile(`^(\d+)[ x*:]+(.+)$`)
)

const partOfACard = `For part of a card, ask for a share ("T4 shared:1"), a MIG partition (a device block) or a fraction (a bundle of a resource group).`

// gpu reads a count of any NVIDIA cards, or a catalog string. It returns nil for
// no cards and for a problem.
func (c *checker) gpu(at api.Path, text string) *Device {
	const summary = "Invalid GPU string"
	if !c.shortEnough(at, summary, text, `a count, or a model and a count such as "H100:8"`) {
		return nil
	}
	if bareNumber.MatchString(text) {
		return c.gpuCount(at, text)
	}
	name, countText, _ := strings.Cut(text, ":")
	if known, ok := catalog.Lookup(name); ok && slices.Contains(known.Strings(), text) {
		count, _ := strconv.Atoi(countText) // AppleSilicon may stand alone
		return &Device{Class: known.Class, Name: name, Quantity: max(count, 1)}
	}
	c.failf(at, summary, "%s is not a GPU string. %s", spell.Quote(text), respellGPU(text))
	return nil
}

func (c *checker) gpuCount(at api.Path, text string) *Device {
	const summary = "Invalid GPU count"
	whole, fraction, _ := strings.Cut(text, ".")
	count, err := strconv.ParseUint(whole, 10, 16)
	switch {
	case strings.Trim(fraction, "0") != "":
		c.failf(at, summary, "%s is not a whole number of cards. %s", spell.Quote(text), partOfACard)
	case err != nil || count > api.MaxDevices:
		c.failf(at, summary, "%s is not a count of cards. Write a whole number from 0 to the limit of %d on one instance.",
			spell.Quote(text), api.MaxDevices)
	case count > 0:
		return &Device{Class: api.GPU, Quantity: int(count)}
	}
	return nil
}

// respellGPU works out what a near miss was meant to say.
func respellGPU(text string) string {
	name, countText := guessNameAndCount(strings.TrimSpace(text))
	nearest, found := spell.Nearest(name, catalog.Names())
	known, _ := catalog.Lookup(nearest)
	exact := found && spell.Alike(name, nearest)
	count, err := strconv.Atoi(countText)
	if err != nil {
		count = 1
	}
	switch {
	case !exact && strings.HasSuffix(name, catalog.SharedSuffix):
		return "The catalog has shares only as " + spell.Or(spell.QuoteAll(shareStrings())) + ". " + outsideCatalog(name)
	case !found:
		return `Write a count, or a catalog model and a count such as "H100:8". ` + outsideCatalog(name)
	case known.Class == api.TPU:
		return fmt.Sprintf("A TPU has no string form. Use a device block with name = %q and a partition such as %q.", known.Name, known.Partitions[0])
	case !exact:
		if !slices.Contains(known.Counts, count) {
			count = 1
		}
		return fmt.Sprintf(`Did you mean "%s:%d"? %s`, known.Name, count, outsideCatalog(name))
	case strings.Contains(countText, "."):
		return fmt.Sprintf("The count of %s is %s. %s", known.Name, countChoices(known.Counts), partOfACard)
	case !slices.Contains(known.Counts, count):
		return countAdvice(known, count)
	default:
		return fmt.Sprintf(`Write "%s:%d".`, known.Name, count)
	}
}

func guessNameAndCount(text string) (name, count string) {
	inCatalog := func(name string) bool {
		return slices.ContainsFunc(catalog.Names(), func(known string) bool { return spell.Alike(name, known) })
	}
	if m := countFirst.FindStringSubmatch(text); m != nil && inCatalog(m[2]) {
		return m[2], m[1]
	}
	if m := countLast.FindStringSubmatch(text); m != nil && inCatalog(m[1]) {
		return m[1], m[2]
	}
	name, count, _ = strings.Cut(text, ":")
	return strings.TrimSpace(name), strings.TrimSpace(count)
}

func shareStrings() []string {
	var spellings []string
	for _, known := range catalog.All() {
		if known.ShareOf != "" {
			spellings = append(spellings, known.Strings()...)
		}
	}
	return spellings
}

func outsideCatalog(name string) string {
	advice := "The provider's dibs_accelerators data source lists the catalog"
	if name == "" {
		return advice + "."
	}
	return fmt.Sprintf(`%s; for a model outside it, use a device block with name = %s and a class such as "GPU".`, advice, spell.Quote(name))
}

func countAdvice(known catalog.Accelerator, count int) string {
	advice := fmt.Sprintf("The count of %s is %s.", known.Name, countChoices(known.Counts))
	switch {
	case count < 1:
		return advice + " For no cards, omit gpu or write gpu = 0."
	case known.ShareOf != "":
		return advice + " A share is access to one card; for several, set the quantity of a selector."
	case count > api.MaxDevices:
		return advice + " For several instances, set the quantity of a selector."
	default:
		return fmt.Sprintf("%s For %d on one instance, use a device block with name = %q, quantity = %d and class = %q; "+
			"for several instances, set the quantity of a selector.", advice, count, known.Name, count, known.Class)
	}
}

// countChoices spells ascending counts: "1", "1 to 8" or "1, 4, 8 or 16".
func countChoices(counts []int) string {
	if last := counts[len(counts)-1]; last == len(counts) && last > 2 {
		return fmt.Sprintf("1 to %d", last)
	}
	choices := make([]string, len(counts))
	for i, count := range counts {
		choices[i] = strconv.Itoa(count)
	}
	return spell.Or(choices)
}
