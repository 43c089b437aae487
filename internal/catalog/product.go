package catalog

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Product is what a vendor's, a cloud's or a person's name for a card tells.
type Product struct {
	// Models has one name, or each of them if the text names several.
	// A model outside the catalog is spelled in the catalog's manner, as in "RTX_2070_SUPER".
	Models []string
	// Class is empty if the text does not tell the vendor.
	Class api.Class
	// SizeUnstated marks a bare "A100" or "A800". That is the catalog's name for the 40 GB card, and many people's
	// name for the 80 GB card too.
	SizeUnstated bool
}

// otherNames maps runs of words to models, where the model's own name is not enough.
var otherNames = map[string]string{
	"A30": "A30", "V5 LITE": "V5E", "V5E": "V5E", "TRILLIUM": "V6E",
	"INFERENTIA1": "Inf1", "INFERENTIA2": "Inf2", "TRAINIUM1": "Trn1", "TRAINIUM2": "Trn2",
	"INFERENTIA 1": "Inf1", "INFERENTIA 2": "Inf2", "TRAINIUM 1": "Trn1", "TRAINIUM 2": "Trn2",
	"GAUDI 1": "Gaudi1", "DL1": "Gaudi1", "APPLE": "AppleSilicon",
}

// modelsByWords has the models that are found wherever their words stand in a name.
var modelsByWords = func() map[string]string {
	models := maps.Clone(otherNames)
	for _, a := range flyteModels {
		if a.ShareOf == "" && a.Name != "A100_80G" { // The size tells that one from an A100.
			models[strings.Join(splitWords(a.Name), " ")] = a.Name
		}
	}
	return models
}()

const longestRun = 3 // The words of RTX PRO 6000.

// classWords are the words that tell a class: brands, and families of cards.
var classWords = []struct {
	class api.Class
	word  *regexp.Regexp
}{
	{api.GPU, regexp.MustCompile(`^(NVIDIA|TESLA|GEFORCE|QUADRO|GRID|TITAN|[GR]TX\w*|K80|M60|P4|P40|P100|V100S|` +
		`A16|A30|A40|A[2-6][05]00|[AH]800|[HL]20|L40|G[HB][23]00|B300)$`)},
	{api.AMDGPU, regexp.MustCompile(`^(AMD|RADEON|INSTINCT|MI\d+[AX]?)$`)},
	{api.TPU, regexp.MustCompile(`^(TPU\w*|V5E)$`)},
	{api.Neuron, regexp.MustCompile(`^(NEURON|(INF|TRN)\d\w*|(INFERENTIA|TRAINIUM)\d*)$`)},
	{api.HabanaGaudi, regexp.MustCompile(`^(HABANA|GAUDI\d*)$`)},
	{api.NPU, regexp.MustCompile(`^(NPU|ASCEND\w*)$`)},
}

var (
	brands      = []string{"NVIDIA", "TESLA", "GEFORCE", "AMD", "INSTINCT"}
	plainName   = regexp.MustCompile(`^[\w .-]+$`)
	virtualCard = regexp.MustCompile(`(?i)\bGRID\b|[a-z]\d+[a-z]*-\d{1,2}[qcba]$`) // a vGPU, such as A10-4Q
	statedSize  = regexp.MustCompile(`\b(\d{1,3}) ?(?:G|GB|GI|GIB)\b|\b(?:A100|A800) (40|80)$`)
	partWord    = regexp.MustCompile(`^(MIG|[1-7]G|VGPU|SLICE)$`)
	// runTogether has a group for each word of a name that is written without spaces, as Slurm's often are.
	runTogether = regexp.MustCompile(
		`^(?:([AHPV][128]00)(\d\dGB?|SXM\d?|PCIE|NVL)|([GR]TX)?(PRO)?(A?\d{3,4})(TI|ADA|SUPER)?|(TITAN)(RTX|XP|V))$`)
	// plural matches names such as "A100s". It leaves out the L40S and the V100S, and "2080s", which is the Super.
	plural = regexp.MustCompile(`^([ABH][1-8]00|A10G?|A[34]0|A[2-6][05]00|P100|[LT]4|K80|(?:RTX)?[345]090|MI\d+X?)S$`)
	// lspciName matches a chip with its product in brackets, as in "TU102 [GeForce RTX 2080 Ti]".
	lspciName = regexp.MustCompile(`\b(?:G[KMPVAHB]|TU|AD)\d{3}\w* \[([^\]]+)\]`)
)

// Identify reads a product name such as "NVIDIA H100 80GB HBM3", "h100" or "nvidia-tesla-t4". It matches whole words,
// so an A10G is not an A10 and a GH200 is not an H200. A part of a card, such as "a100_3g", is a model of its own.
// The memory of one card, if it is not 0, decides a size that the name omits.
func Identify(name string, memoryMiB int64) Product {
	if match := lspciName.FindStringSubmatch(name); match != nil {
		name = "NVIDIA " + match[1]
	}
	words := splitWords(name)
	models := modelsIn(words)
	if len(models) == 0 {
		models = furtherModel(words)
	}
	product := Product{Models: models, Class: classOf(words)}
	if len(models) > 0 {
		known, _ := Lookup(models[0])
		product.Class = known.Class
	}
	isPart := virtualCard.MatchString(name) ||
		(product.Class == api.GPU && slices.ContainsFunc(words, partWord.MatchString)) ||
		(product.Class == api.AMDGPU && slices.Contains(words, "SLICE"))
	switch {
	case len(models) == 0 || isPart:
		product.Models = []string{customName(name, words, product.Class)}
	case len(models) == 1:
		product.Models[0], product.SizeUnstated = sizedModel(models[0], words, memoryMiB)
	}
	return product
}

func splitWords(name string) []string {
	isSeparator := func(c rune) bool { return !unicode.IsLetter(c) && !unicode.IsDigit(c) }
	var words []string
	for _, word := range strings.FieldsFunc(strings.ToUpper(name), isSeparator) {
		if match := plural.FindStringSubmatch(word); match != nil {
			word = match[1]
		}
		if match := runTogether.FindStringSubmatch(word); match != nil {
			words = append(words, slices.DeleteFunc(match[1:], func(group string) bool { return group == "" })...)
		} else {
			words = append(words, word)
		}
	}
	return words
}

func modelsIn(words []string) []string {
	var models []string
	for start := range words {
		for end := start + 1; end <= min(start+longestRun, len(words)); end++ {
			model, found := modelsByWords[strings.Join(words[start:end], " ")]
			if found && !slices.Contains(models, model) {
				models = append(models, model)
			}
		}
	}
	return models
}

// detailWord matches the words of a name that do not tell one model from another: brands, form factors and
// kinds of memory.
var detailWord = regexp.MustCompile(`^(NVIDIA|TESLA|GEFORCE|GPUS?|CARDS?|SKU|MODEL|TYPE|TENSOR|CORE|` +
	`PCIE|PCI|E|SXM\d?|NVLINK|NVL\d+|HGX|AC|ACTIVE|SUPERCHIP|GRACE|HOPPER|BLACKWELL|LOVELACE|GENERATION|GEN|` +
	`FOUNDERS|EDITION|FE|OC|HBM\d?E?|GDDR\dX?|VRAM)$`)

// furtherModel finds one of NVIDIA's cards beyond Flyte's list. Those have close relatives, such as the RTX 4090 D
// and the RTX 4090 Laptop GPU, so every word of the name must be accounted for.
func furtherModel(words []string) []string {
	unsized := strings.Fields(statedSize.ReplaceAllStringFunc(strings.Join(words, " "), func(size string) string {
		if strings.HasPrefix(size, "A800") {
			return "A800"
		}
		return ""
	}))
	name := strings.Join(slices.DeleteFunc(unsized, detailWord.MatchString), "_")
	families := []string{"", "RTX_", "GTX_"}
	if _, err := strconv.Atoi(name); err == nil && classOf(words) != api.GPU {
		families = families[:1] // A bare number could be any vendor's.
	}
	if name == "RTX_8000" { // The other Quadro numbers were used again for later cards.
		name = "QUADRO_RTX_8000"
	}
	for _, family := range families {
		if known, found := Lookup(family + name); found && known.BeyondFlyte {
			return []string{known.Name}
		}
	}
	return nil
}

func classOf(words []string) api.Class {
	for _, c := range classWords {
		if slices.ContainsFunc(words, c.word.MatchString) {
			return c.class
		}
	}
	return ""
}

// customName spells a graphics card in the catalog's manner, and leaves any other name alone.
func customName(name string, words []string, class api.Class) string {
	words = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return slices.Contains(brands, word) })
	isGraphicsCard := class == api.GPU || class == api.AMDGPU
	if !isGraphicsCard || len(words) == 0 || !plainName.MatchString(name) {
		return name
	}
	return strings.Join(words, "_")
}

// boardGB has the size under which a board with several GPUs is sold. Each of its GPUs is a device.
var boardGB = map[string]int{"K80": 24, "A16": 64}

// sizedModel tells apart the cards that share a name but not their MIG profiles. A card with a size that is not sold
// under its name, such as a modified RTX 4090 with 48 GB, gets a model of its own.
func sizedModel(model string, words []string, memoryMiB int64) (sized string, unstated bool) {
	stated := statedGB(words)
	gb := stated
	if gb == 0 {
		gb = nearestGB(memoryMiB)
	}
	withSize := model + "_" + strconv.Itoa(gb) + "G"
	known, _ := Lookup(model)
	// Sites name MIG partitions and virtual cards for their memory, as in "h200_35gb". The largest is about half.
	if known.Class == api.GPU && stated != 0 && stated*3 < known.MemoryGB*2 {
		if known.BeyondFlyte {
			return withSize + "B", false
		}
		return withSize, false
	}
	switch model {
	case "A100", "A800":
		if gb == 0 || gb == 40 {
			return model, gb == 0
		}
		return withSize, false
	case "H100", "H800":
		if slices.Contains(words, "NVL") || gb == 94 {
			return model + "_NVL", false
		}
		if gb != 0 && gb != 80 {
			return withSize, false
		}
	case "GH200": // In "GH200 480GB", the size is that of the processor's memory.
		if gb == 144 {
			return withSize, false
		}
	case "A30", "V5E", "GB200", "B300", "GB300": // Sources give these several sizes for the same card.
	default:
		isSoldAs := stated == known.MemoryGB || stated == largerVariantGB[model] || stated == boardGB[model]
		if known.BeyondFlyte && stated != 0 && !isSoldAs {
			return withSize + "B", false
		}
	}
	return model, false
}

// statedGB returns 0 if the name has no size.
func statedGB(words []string) int {
	match := statedSize.FindStringSubmatch(strings.Join(words, " "))
	if match == nil {
		return 0
	}
	gb, _ := strconv.Atoi(match[1] + match[2]) // One group has digits, and the other is empty.
	return gb
}

// nearestGB returns the size, of those that tell cards apart, that is within 1 GiB of the memory, or else 0.
func nearestGB(memoryMiB int64) int {
	for _, gb := range []int{40, 80, 94, 144} {
		if off := memoryMiB - int64(gb)<<10; -1024 <= off && off <= 1024 {
			return gb
		}
	}
	return 0
}
