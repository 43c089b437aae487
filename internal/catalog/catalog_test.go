package catalog_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
)

func readVectors[T any](t *testing.T, file string) T {
	t.Helper()
	var vectors T
	data, err := os.ReadFile("../../testdata/vectors/" + file)
	if err == nil {
		err = json.Unmarshal(data, &vectors)
	}
	if err != nil {
		t.Fatal(err)
	}
	return vectors
}

func TestTheCatalogSpellsExactlyTheListedStrings(t *testing.T) {
	var got []string
	for _, accelerator := range catalog.All() {
		got = append(got, accelerator.Strings()...)
	}
	want := readVectors[[]string](t, "gpu-strings.json")
	slices.Sort(got)
	slices.Sort(want)
	if diff := cmp.Diff(want, got); diff != "" || len(got) != 154 {
		t.Errorf("%d strings (-want +got):\n%s", len(got), diff)
	}
}

// variants are the profiles that the vectors leave out. Each has the shape of the profile without its suffix.
var variants = map[string][]string{
	"A30":          {"2g.12gb+me"},
	"RTX_PRO_4500": {"1g.16gb+gfx", "1g.16gb+me.all", "1g.16gb-me", "2g.32gb+gfx"},
	"RTX_PRO_6000": {
		"1g.24gb+me", "1g.24gb+gfx", "1g.24gb+me.all", "1g.24gb-me", "2g.48gb+gfx", "2g.48gb+me.all", "2g.48gb-me",
		"4g.96gb+gfx",
	},
}

func TestMIGGeometryIsThatOfTheVectors(t *testing.T) {
	cards := readVectors[struct {
		Cards map[string]struct {
			ComputeSlices   int  `json:"compute_slices"`
			MemorySlices    int  `json:"memory_slices"`
			StartsConfirmed bool `json:"starts_confirmed"`
			Profiles        []catalog.MIGProfile
		}
	}](t, "mig.json").Cards
	for _, model := range catalog.MIGModels() {
		_, hasVectors := cards[model]
		if _, inCatalog := catalog.Lookup(model); !inCatalog || (!hasVectors && catalog.MIG(model).StartsConfirmed) {
			t.Errorf("%s is not in the catalog, or has confirmed starts that no vector shows", model)
		}
	}
	for model, card := range cards {
		want := catalog.MIGCard(card)
		for _, name := range variants[model] {
			variant := *want.Profile(name[:strings.IndexAny(name, "+-")])
			variant.Name = name
			if strings.Contains(name, "+me") {
				variant.Max = 1
			}
			want.Profiles = append(want.Profiles, variant)
		}
		byName := cmpopts.SortSlices(func(a, b catalog.MIGProfile) bool { return a.Name < b.Name })
		if diff := cmp.Diff(want, *catalog.MIG(model), byName); diff != "" {
			t.Errorf("%s (-want +got):\n%s", model, diff)
		}
	}
}

func TestInferredGeometriesHaveTheShapeOfTheH100AndTheirOwnMemory(t *testing.T) {
	unnamed := cmpopts.IgnoreFields(catalog.MIGProfile{}, "Name")
	for model := range strings.FieldsSeq("A800 A800_80G H800 H800_NVL H20 GH200 GH200_144G GB200 B300 GB300") {
		profiles := catalog.MIG(model).Profiles
		if diff := cmp.Diff(catalog.MIG("H100").Profiles, profiles, unnamed); diff != "" {
			t.Errorf("%s (-H100 +got):\n%s", model, diff)
		}
		var gb int
		_, err := fmt.Sscanf(profiles[len(profiles)-1].Name, "7g.%dgb", &gb)
		if card, _ := catalog.Lookup(model); err != nil || gb > card.MemoryGB || gb < card.MemoryGB*9/10 {
			t.Errorf("%s has %d GB, and its largest profile has %d: %v", model, card.MemoryGB, gb, err)
		}
	}
}

func TestEachCatalogPartitionExistsOnItsHardware(t *testing.T) {
	for _, accelerator := range catalog.All() {
		for _, partition := range accelerator.Partitions {
			if card := catalog.MIG(accelerator.Name); card != nil {
				if card.Profile(partition) == nil || !slices.Contains(card.ProfileNames(), partition) {
					t.Errorf("%s has no profile %s", accelerator.Name, partition)
				}
			} else if _, ok := catalog.Chips(partition); !ok {
				t.Errorf("%s of %s is neither a MIG profile nor a topology", partition, accelerator.Name)
			}
		}
	}
}

func TestLookupIsByExactName(t *testing.T) {
	for _, name := range catalog.Names() {
		if found, ok := catalog.Lookup(name); !ok || found.Name != name {
			t.Errorf("%s finds %q", name, found.Name)
		}
	}
	if _, ok := catalog.Lookup("h100"); ok {
		t.Error("h100 is found")
	}
}

func TestAShareIsNamedAsTheCatalogSpellsIt(t *testing.T) {
	names := map[string]string{"T4": "T4 shared", "L40s": "L40S shared", "L40": "L40 shared", "": " shared"}
	for model, want := range names {
		if got := catalog.ShareName(model); got != want {
			t.Errorf("a share of %q is named %q, want %q", model, got, want)
		}
	}
}

func TestChipsAreTheProductOfTwoOrThreeDimensions(t *testing.T) {
	for topology, want := range map[string]int64{
		"1x1": 1, "2x4": 8, "16x16x24": 6144, "9999x9999x9999": 999_700_029_999,
		"": 0, "8": 0, "2x2x2x2": 0, "0x2": 0, "02x2": 0, "2X2": 0, "2x2\n": 0, "10000x1": 0,
	} {
		if got, ok := catalog.Chips(topology); got != want || ok != (want > 0) {
			t.Errorf("%q has %d chips (well formed: %t), want %d", topology, got, ok, want)
		}
	}
}

func TestATPUHasTheTopologiesOfItsHardware(t *testing.T) {
	for _, c := range []struct {
		model, topology string
		want            bool
	}{
		{"V5P", "2x2x1", true},
		{"V5P", "2x2x4", true},
		{"V5P", "4x4x12", true},
		{"V5P", "4x4", false},
		{"V5P", "2x2x8", false},
		{"V5P", "16x16x28", false},
		{"V5E", "16x16", true},
		{"V5E", "2x2x2", false},
		{"V6E", "2x4", true},
		{"V6E", "4x4x4", false},
		{"v7", "3x5", true},
		{"v7", "large", false},
		{"T4", "2x2", true}, // as a TPU, this name is outside the catalog
	} {
		if got := catalog.HasTopology(c.model, c.topology); got != c.want {
			t.Errorf("%s has %s: %t", c.model, c.topology, got)
		}
	}
}
