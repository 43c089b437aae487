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
	// These match the forms that other tools use: "H100x8", "H100 8" and "H100=8"; "8xH100" and "8:H100".
	countLast  = regexp.MustCompile(`^(.+?)[ x*=]+(\d+)$`)
	countFirst = regexp.MustCompile(`^(\d+)[ x*:]+(.+)$`)
	// betweenModels matches what separates the models of a list: "H100,A100", "H100|A100" and "H100 or A100".
	betweenModels = regexp.MustCompile(`\s*[,|]\s*|\s+or\s+`)
)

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
	accelerator, found := catalog.Lookup(name)
	if found && slices.Contains(accelerator.Strings(), text) {
		count, _ := strconv.Atoi(countText) // AppleSilicon may have no count, which means 1.
		return &Device{Class: accelerator.Class, Name: name, Quantity: max(count, 1)}
	}
	advice, hints := suggestGPU(text)
	c.fail(at, summary, spell.Quote(text)+" is not a GPU string. "+advice, hints...)
	return nil
}

// gpuCount reads a bare number of cards. It returns nil for 0 and for a problem.
func (c *checker) gpuCount(at api.Path, text string) *Device {
	const summary = "Invalid GPU count"
	whole, fraction, _ := strings.Cut(text, ".")
	count, err := strconv.ParseUint(whole, 10, 16)
	switch {
	case strings.Trim(fraction, "0") != "":
		detail := spell.Quote(text) + " is not a whole number of cards."
		c.fail(at, summary, detail, api.Hint{ID: api.HintAskForPartOfCard})
	case err != nil || count > api.MaxDevices:
		c.failf(at, summary,
			"%s is not a count of cards. Write a whole number from 0 to the limit of %d on one instance.",
			spell.Quote(text), api.MaxDevices)
	case count > 0:
		return &Device{Class: api.GPU, Quantity: int(count)}
	}
	return nil
}

// suggestGPU works out what an invalid GPU string was meant to say. It returns advice in sentences, and hints.
func suggestGPU(text string) (string, []api.Hint) {
	if list, isList := asListOfModels(text); isList {
		return "It names several models.", []api.Hint{{ID: api.HintUseDeviceNames, Value: list}}
	}
	name, countText := guessNameAndCount(strings.TrimSpace(text))
	count, err := strconv.Atoi(countText)
	if err != nil {
		count = 1
	}
	nearest, found := spell.Nearest(name, catalog.Names())
	if product := catalog.Identify(name, 0); isBeyondFlyte(product.Models[0]) {
		name, nearest, found = product.Models[0], product.Models[0], true
	}
	model, _ := catalog.Lookup(nearest)
	sameName := found && spell.Alike(name, nearest)
	validCount := slices.Contains(model.Counts, count)

	switch {
	case !sameName && strings.HasSuffix(name, catalog.SharedSuffix):
		shares := spell.Or(spell.QuoteAll(shareStrings()))
		return "The catalog has shares only as " + shares + ".", unknownModelHints(name)
	case !found:
		return `Write a count, or a catalog model and a count such as "H100:8".`, unknownModelHints(name)
	case model.Class == api.TPU:
		return "A TPU has no string form.", []api.Hint{{ID: api.HintUseTPUDevice, Value: model.Name}}
	case !sameName && model.BeyondFlyte:
		return fmt.Sprintf("The catalog has no %s. Its nearest name is %s.", spell.Quote(name), model.Name),
			unknownModelHints(name)
	case !sameName:
		if !validCount {
			count = 1
		}
		return fmt.Sprintf(`Did you mean "%s:%d"?`, model.Name, count), unknownModelHints(name)
	case strings.Contains(countText, "."):
		return countRule(model), []api.Hint{{ID: api.HintAskForPartOfCard}}
	case !validCount:
		return countRule(model), wrongCountHints(model, count)
	default:
		return fmt.Sprintf(`Write "%s:%d".`, model.Name, count), nil
	}
}

// asListOfModels rewrites a text that lists several models of the catalog, in the form "H100,A100:2".
// It reports whether the text is such a list.
func asListOfModels(text string) (string, bool) {
	var names []string
	count := 1
	for _, item := range betweenModels.Split(strings.TrimSpace(text), -1) {
		name, countText, _ := strings.Cut(item, ":")
		if _, found := catalog.Lookup(name); !found {
			return "", false
		}
		names = append(names, name)
		if given, err := strconv.Atoi(countText); err == nil {
			count = max(count, given)
		}
	}
	return fmt.Sprintf("%s:%d", strings.Join(names, ","), count), len(names) > 1
}

func isBeyondFlyte(model string) bool {
	accelerator, _ := catalog.Lookup(model)
	return accelerator.BeyondFlyte
}

// DeviceOfUnlistedGPU returns the device that a text such as "MI300X:8" or "B300:8" stands for: whole cards of a
// catalog model, which are no GPU string only because Flyte's list lacks them. It returns nil for any other text.
func DeviceOfUnlistedGPU(text string) *api.DeviceRequest {
	// A larger count is more likely meant for several instances, which the error for the string explains.
	const mostOnOneMachine = 16
	name, countText, _ := strings.Cut(text, ":")
	model, found := catalog.Lookup(name)
	count, err := strconv.ParseUint(countText, 10, 16)
	isWholeCards := found && model.Class != api.TPU && model.ShareOf == ""
	if !isWholeCards || err != nil {
		return nil
	}
	if count < 1 || count > mostOnOneMachine || slices.Contains(model.Counts, int(count)) {
		return nil
	}
	return &api.DeviceRequest{Name: &name, Quantity: new(int64(count)), Class: new(string(model.Class))}
}

// guessNameAndCount splits a text that may be in the form of another tool.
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

// shareStrings lists the GPU strings of the catalog that ask for a share.
func shareStrings() []string {
	var texts []string
	for _, accelerator := range catalog.All() {
		if accelerator.ShareOf != "" {
			texts = append(texts, accelerator.Strings()...)
		}
	}
	return texts
}

// unknownModelHints has the next steps for a model that is not in the catalog.
func unknownModelHints(name string) []api.Hint {
	hints := []api.Hint{{ID: api.HintListCatalog}}
	if name != "" {
		hints = append(hints, api.Hint{ID: api.HintUseCustomDevice, Value: name})
	}
	return hints
}

// countRule says which counts a GPU string may have for a model.
func countRule(model catalog.Accelerator) string {
	if model.BeyondFlyte {
		return fmt.Sprintf("The GPU strings are those of Flyte, which lacks %s.", model.Name)
	}
	rule := fmt.Sprintf("The count of %s is %s.", model.Name, countChoices(model.Counts))
	if model.ShareOf != "" {
		rule += " A share is access to one card."
	}
	return rule
}

// wrongCountHints has the next steps for a count that the catalog does not list for a model.
func wrongCountHints(model catalog.Accelerator, count int) []api.Hint {
	switch {
	case count < 1:
		return []api.Hint{{ID: api.HintOmitGPU}}
	case model.ShareOf != "":
		return []api.Hint{{ID: api.HintRepeatRequest}}
	case count > api.MaxDevices:
		return []api.Hint{{ID: api.HintSpanInstances}}
	case model.BeyondFlyte:
		return []api.Hint{{ID: api.HintUseDeviceCount, Value: fmt.Sprintf("%s:%d", model.Name, count)}}
	default:
		return []api.Hint{
			{ID: api.HintUseDeviceCount, Value: fmt.Sprintf("%s:%d", model.Name, count)},
			{ID: api.HintSpanInstances},
		}
	}
}

// countChoices words a list of ascending counts: "1", "1 to 8" or "1, 4, 8 or 16".
func countChoices(counts []int) string {
	last := counts[len(counts)-1]
	if last == len(counts) && last > 2 {
		return fmt.Sprintf("1 to %d", last)
	}
	return spell.Or(decimals(counts))
}
