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
	// Models has one name, or each of them if the text names several. A model
	// outside the catalog is spelled one way however the text was: "RTX_4090".
	Models []string
	// Class is empty if the text does not tell the vendor.
	Class api.Class
	// SizeUnstated marks a bare "A100", which is the catalog's name for the 40 GB
	// card and many people's for both.
	SizeUnstated bool
}

// otherNames maps runs of words to models, where the model's own name is not enough.
var otherNames = map[string]string{
	"A30":     "A30",
	"V5 LITE": "V5E", "V5E": "V5E", "TRILLIUM": "V6E",
	"INFERENTIA1": "Inf1", "INFERENTIA2": "Inf2", "TRAINIUM1": "Trn1", "TRAINIUM2": "Trn2",
	"INFERENTIA 1": "Inf1", "INFERENTIA 2": "Inf2", "TRAINIUM 1": "Trn1", "TRAINIUM 2": "Trn2",
	"GAUDI 1": "Gaudi1", "DL1": "Gaudi1", "APPLE": "AppleSilicon",
}

// modelsByWords is otherNames and the catalog's own.
var modelsByWords = func() map[string]string {
	models := maps.Clone(otherNames)
	for _, a := range accelerators {
		if a.ShareOf == "" && a.Name != "A100_80G" { // bySize tells that from an A100
			models[strings.Join(words(a.Name), " ")] = a.Name
		}
	}
	return models
}()

const longestRun = 3 // RTX PRO 6000

// classWords are the words that tell a class: brands, and cards outside the catalog.
var classWords = []struct {
	class api.Class
	word  *regexp.Regexp
}{
	{api.GPU, regexp.MustCompile(`^(NVIDIA|TESLA|GEFORCE|QUADRO|GRID|TITAN|[GR]TX\w*|K80|M60|P4|P40|P100|V100S|A16|A30|A40|A[2-6][05]00|[AH]800|[HL]20|L40|G[HB][23]00|B300)$`)},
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
	statedSize  = regexp.MustCompile(`\b(\d{2,3}) ?(G|GB|GI|GIB)\b|\bA100 (40|80)$`)
	partWord    = regexp.MustCompile(`^(MIG|[1-7]G|VGPU|SLICE)$`)
	// runTogether has a group for each word of a name written without spaces, as Slurm's often are.
	runTogether = regexp.MustCompile(`^(?:([AHV][12]00)(\d\dGB?|SXM\d?|PCIE|NVL)|([GR]TX)?(PRO)?(A?\d{3,4})(TI|ADA|SUPER)?)$`)
)

// Identify reads a product name such as "NVIDIA H100 80GB HBM3", "h100" or
// "nvidia-tesla-t4". It matches whole words, so that an A10G is not an A10 nor a
// GH200 an H200, and a part of a card, such as "a100_3g", is a model of its own.
// The memory of one card, if not 0, settles a size that the name omits.
func Identify(name string, memoryMiB int64) Product {
	split := words(name)
	models := modelsIn(split)
	p := Product{Models: models, Class: classOf(split)}
	if len(models) > 0 {
		if known, ok := Lookup(models[0]); ok {
			p.Class = known.Class
		}
	}
	if len(models) == 0 || virtualCard.MatchString(name) || p.Class == api.GPU && slices.ContainsFunc(split, partWord.MatchString) {
		p.Models = []string{customName(name, split, p.Class)}
		return p
	}
	if len(models) == 1 {
		p.Models[0], p.SizeUnstated = bySize(models[0], split, memoryMiB)
	}
	return p
}

func words(name string) []string {
	var split []string
	for _, word := range strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if m := runTogether.FindStringSubmatch(word); m != nil {
			split = append(split, slices.DeleteFunc(m[1:], func(group string) bool { return group == "" })...)
		} else {
			split = append(split, word)
		}
	}
	return split
}

func modelsIn(words []string) []string {
	var models []string
	for start := range words {
		for end := start + 1; end <= min(start+longestRun, len(words)); end++ {
			if model, ok := modelsByWords[strings.Join(words[start:end], " ")]; ok && !slices.Contains(models, model) {
				models = append(models, model)
			}
		}
	}
	return models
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
	if class != api.GPU && class != api.AMDGPU || len(words) == 0 || !plainName.MatchString(name) {
		return name
	}
	return strings.Join(words, "_")
}

// bySize tells apart the cards that share a name but not their MIG profiles.
func bySize(model string, words []string, memoryMiB int64) (sized string, unstated bool) {
	gb := sizeGB(strings.Join(words, " "), memoryMiB)
	switch {
	case model == "A100" && gb == 80:
		return "A100_80G", false
	case model == "A100" && (gb == 0 || gb == 40):
		return model, gb == 0
	case model == "H100" && (slices.Contains(words, "NVL") || gb == 94):
		return "H100_NVL", false
	case model == "A100", model == "H100" && gb != 0 && gb != 80:
		return model + "_" + strconv.Itoa(gb) + "G", false
	default:
		return model, false
	}
}

// sizeGB is the size in the name or else, of those that matter, the one that the memory is near.
func sizeGB(words string, memoryMiB int64) int {
	if m := statedSize.FindStringSubmatch(words); m != nil {
		gb, _ := strconv.Atoi(m[1] + m[3])
		return gb
	}
	for _, gb := range []int{40, 80, 94} {
		if off := memoryMiB - int64(gb)<<10; -1024 <= off && off <= 1024 {
			return gb
		}
	}
	return 0
}
