package demand

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Memory is the memory of a card in bytes: as declared, or else as the catalog has it. It is 0 if neither says.
func (c *Card) Memory() int64 {
	if c.DeclaredMemory > 0 {
		return c.DeclaredMemory
	}
	smaller, _ := catalog.DeviceMemory(c.Class, c.Model)
	return smaller
}

// cardMemory reads an optional amount of memory on one card, and reports whether one was given and is valid.
func (c *checker) cardMemory(at api.Path, text *api.Quantity) (int64, bool) {
	bytes, valid := c.bytes(at, text)
	if valid && bytes < mebibyte {
		c.failf(at, "Invalid device memory",
			`%s is %s, which is less than any card has. Write the size with a unit, such as "40Gi".`,
			spell.Quote(*text), spell.Count(bytes, "byte"))
		return 0, false
	}
	return bytes, valid
}

// declaredMemory reads the optional memory of a device block whose cards are like a template.
//
// A model of the catalog may not have more than its larger variant. Otherwise it could serve a request by min_memory
// whose totals do not list it, and so escape a policy's limit on that model.
func (r *cardReader) declaredMemory(at api.Path, template Card, text *api.Quantity) int64 {
	bytes, valid := r.cardMemory(at, text)
	if (text != nil && !valid) || !r.known(at) || template.Class == "" {
		return 0
	}
	if _, most := catalog.DeviceMemory(template.Class, template.Model); most > 0 && bytes > most {
		detail := fmt.Sprintf("A device of the model %s has at most %s, not %s. "+
			"A card with more memory is another model, so name that one, or give it a name of its own and a class.",
			template.Model, spell.Bytes(most), spell.Bytes(bytes))
		r.fail(at, "More memory than the model has", detail, removeField(at))
		return 0
	}

	template.DeclaredMemory = bytes
	model := modelKey{template.Class, template.Model}
	earlier, seen := r.memoryOf[model]
	if !seen {
		r.memoryOf[model] = template.Memory()
	} else if earlier != template.Memory() && template.Model != "" {
		r.failf(at, "One model with two sizes",
			"An earlier device of this instance is also a %s, and has other memory. "+
				"Set the same memory on both, or give them different models.", spell.Quote(template.Model))
	}
	return bytes
}

// catalogModelsWith lists the models of a class whose cards may have at least so much memory, the smallest first.
func catalogModelsWith(class api.Class, minMemory int64) []string {
	var models []string
	sizes := map[string]int64{}
	for _, known := range catalog.All() {
		smaller, larger := catalog.DeviceMemory(class, known.Name)
		// Where the catalog has no size, an instance may declare any.
		if known.Class != class || known.ShareOf != "" || (larger > 0 && larger < minMemory) {
			continue
		}
		models = append(models, known.Name)
		sizes[known.Name] = smaller
		if smaller < minMemory {
			sizes[known.Name] = larger
		}
	}
	slices.SortFunc(models, func(a, b string) int { return cmp.Or(cmp.Compare(sizes[a], sizes[b]), cmp.Compare(a, b)) })
	return models
}
