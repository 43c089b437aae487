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

var bareNumber = regexp.MustCompile(`^[+-]?(\d+\.?\d*|\.\d+)$`)

// gpu reads a count of any NVIDIA cards, or a catalog string. It returns nil for
// no cards and for a problem.
func (c *checker) gpu(at api.Path, text string) *Device {
	if bareNumber.MatchString(text) {
		return c.gpuCount(at, text)
	}
	name, countText, _ := strings.Cut(text, ":")
	if known, ok := catalog.Lookup(name); ok && slices.Contains(known.Strings(), text) {
		count, _ := strconv.Atoi(countText)
		return &Device{Class: known.Class, Name: name, Quantity: max(count, 1)}
	}
	c.failf(at, "Invalid GPU string", "%s is not a GPU string. %s", spell.Quote(text), respellGPU(text))
	return nil
}

func (c *checker) gpuCount(at api.Path, text string) *Device {
	const summary = "Invalid GPU count"
	count, err := strconv.ParseUint(text, 10, 16)
	switch {
	case strings.Contains(text, "."):
		c.failf(at, summary, `%s is not a whole number of cards. For part of a card, ask for a share ("T4 shared:1"), `+
			`a MIG partition (a device block) or a fraction (a bundle of a resource group).`, spell.Quote(text))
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
	name, countText, hasCount := strings.Cut(text, ":")
	name = strings.TrimSpace(name)
	nearest, found := spell.Nearest(name, catalog.Names())
	if !found {
		return `Write a count, or a catalog model and a count such as "H100:8". ` + outsideCatalog(name)
	}
	known, _ := catalog.Lookup(nearest)
	count, err := strconv.Atoi(strings.TrimSpace(countText))
	if !hasCount || err != nil {
		count = 1
	}
	switch {
	case known.Class == api.TPU:
		return fmt.Sprintf("A TPU has no string form. Write device { name = %q, partition = %q }, one attribute a line.", known.Name, known.Partitions[0])
	case !slices.Contains(known.Counts, count):
		return countAdvice(known, count)
	case spell.Alike(name, known.Name):
		return fmt.Sprintf(`Write "%s:%d".`, known.Name, count)
	default:
		return fmt.Sprintf(`Did you mean "%s:%d"? %s`, known.Name, count, outsideCatalog(name))
	}
}

func outsideCatalog(name string) string {
	advice := "The dibs_accelerators data source lists the catalog"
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
