package demand_test

import (
	"flag"
	"fmt"
	"math"
	"math/big"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/cpuset"
	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// TestMain fixes the seed of the property tests. The flags -rapid.seed and -rapid.checks explore further.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

var decimals = rapid.StringMatching(`\+?([0-9]{1,19}(\.[0-9]{0,10})?|\.[0-9]{1,10})`)

func exact(t *rapid.T, decimal string) *big.Rat {
	number, ok := new(big.Rat).SetString(decimal)
	if !ok {
		t.Fatalf("%q is not a decimal", decimal)
	}
	return number
}

func TestASizeIsItsExactValueRoundedUpOrElseTooLarge(t *testing.T) {
	units := [][2]string{
		{"", "1"}, {"k", "1e3"}, {"M", "1e6"}, {"G", "1e9"}, {"T", "1e12"}, {"P", "1e15"}, {"E", "1e18"},
		{"Ki", "0x1p10"}, {"Mi", "0x1p20"}, {"Gi", "0x1p30"}, {"Ti", "0x1p40"}, {"Pi", "0x1p50"}, {"Ei", "0x1p60"},
		{"e3", "1e3"}, {"E+12", "1e12"}, {"e-4", "1e-4"}, {"e99", "1e99"}, {"e-99", "1e-99"},
	}
	rapid.Check(t, func(t *rapid.T) {
		number, unit := decimals.Draw(t, "number"), rapid.SampledFrom(units).Draw(t, "unit")
		text, value := number+unit[0], new(big.Rat).Mul(exact(t, number), exact(t, unit[1]))
		want, rest := new(big.Int).QuoRem(value.Num(), value.Denom(), new(big.Int))
		want.Add(want, big.NewInt(int64(rest.Sign())))

		got, problems := demand.Bytes("/size", text)
		fits := value.Cmp(big.NewRat(math.MaxInt64, 1)) < 0 && len(text) <= api.MaxQuantityBytes
		if fits != (len(problems) == 0) {
			t.Fatalf("%s has the problems %v", text, problems)
		} else if fits {
			checkEqual(t, got, want.Int64())
			checkEqual(t, got, new(resource.MustParse(text)).Value())
		}
	})
}

func TestCPUIsItsExactValueOrElseRefused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		amounts := rapid.StringMatching(`[0-9]{1,7}(\.[0-9]{0,4}0*)?(m|e-[1-3])?`)
		text := amounts.Filter(func(s string) bool { return len(s) <= 32 }).Draw(t, "cpu")
		millis := new(big.Rat).Mul(exact(t, strings.Replace(text, "m", "e-3", 1)), big.NewRat(1000, 1))
		got, problems := demand.ParseResources(api.Resources{CPU: (*api.Quantity)(&text)})
		if valid := millis.IsInt() && millis.Num().Int64() <= api.MaxCores*1000; valid != (len(problems) == 0) {
			t.Fatalf("%s has the problems %v", text, problems)
		} else if valid {
			checkEqual(t, got.CPUMillis, millis.Num().Int64())
			checkEqual(t, got.CPUMillis, new(resource.MustParse(text)).MilliValue())
		}
	})
}

func TestEverySuggestedSpellingIsAccepted(t *testing.T) {
	suggestion := regexp.MustCompile(`(?:Write|or|Did you mean) ("[^"]*")`)
	nearMisses := map[string]*rapid.Generator[string]{
		"memory": rapid.StringMatching(` ?[0-9]{1,3}(\.[0-9])? ?[kKmMgGtT]?[iI]?[bB]?`),
		"cpu":    rapid.StringMatching(`[0-9]{1,3}(\.[0-9]{4}|\.[0-9]m| m| ?M)`),
		"gpu": rapid.Custom(func(t *rapid.T) string {
			name := strings.ToLower(rapid.SampledFrom(catalog.Names()).Draw(t, "name"))
			return name + rapid.StringMatching(`[a-z0-9]?([:x ] ?[0-9]{1,2})?`).Draw(t, "count")
		}),
	}
	for field, texts := range nearMisses {
		followed := 0
		rapid.Check(t, func(t *rapid.T) {
			for _, problem := range resources.problems(t, fmt.Sprintf(`{%q: %q}`, field, texts.Draw(t, field)), nil) {
				for _, match := range suggestion.FindAllStringSubmatch(problem.Detail, -1) {
					if again := resources.problems(t, fmt.Sprintf(`{%q: %s}`, field, match[1]), nil); len(again) > 0 {
						t.Fatalf("%s But then: %s", problem.Detail, again[0].Detail)
					}
					followed++
				}
			}
		})
		if followed < 100 {
			t.Errorf("only %d suggestions for %s were tried", followed, field)
		}
	}
}

func TestOnlyTheListedStringsNameAModel(t *testing.T) {
	listed := readVectors[string](t, "gpu-strings.json")
	for _, name := range catalog.Names() {
		for _, count := range append(strings.Split(numbered(18, ":%d"), ","), "", ":", ":01", ":1 ", ":1:1") {
			valid := len(resources.problems(t, `{"gpu": "`+name+count+`"}`, nil)) == 0
			if valid != slices.Contains(listed, name+count) {
				t.Errorf("%q: valid is %t", name+count, valid)
			}
		}
	}
}

func TestRespellingOrReorderingRequestsChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var plain, respelled []string
		for i := range rapid.IntRange(1, 4).Draw(t, "requests") {
			millis, mib := rapid.IntRange(1, 64_000).Draw(t, "millis"), rapid.IntRange(1, 1<<20).Draw(t, "mib")
			model := rapid.SampledFrom([]string{"T4", "H100", "Inf1"}).Draw(t, "model")
			cards := rapid.IntRange(1, 8).Draw(t, "cards")
			plain = append(plain, fmt.Sprintf(
				`{"name": "r%d", "resources": {"cpu": "%dm", "memory": "%dMi", "gpu": "%s:%d"}}`,
				i, millis, mib, model, cards))
			respelled = append(respelled, fmt.Sprintf(
				`{"name": "r%d", "selector": {"quantity": 1, "attributes": {}}, "resources": {"cpu": %v, `+
					`"memory": %d, "disk": 0, "device": {"name": %q, "quantity": %d}}}`,
				i, float64(millis)/1000, mib<<20, model, cards))
		}
		respelled = rapid.Permutation(respelled).Draw(t, "order")
		a := reservations.must(t, requests(strings.Join(plain, ",")))
		b := reservations.must(t, `{"strategy": "PACK", "requests": [`+strings.Join(respelled, ",")+`]}`)
		checkEqual(t, a, b)
		checkEqual(t, a.Totals, b.Totals)
	})
}

func TestEffectiveBundlesAskForTheSameAndAreTheirOwnEffect(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		written := api.Bundle{
			"CPU":              float64(rapid.IntRange(0, 8000).Draw(t, "cpu")),
			"Memory":           rapid.Float64Range(0, 4096).Draw(t, "memory"),
			"GPU/T4/count":     rapid.Float64Range(0.0001, 1).Draw(t, "fraction"),
			"NPU/.+/count":     float64(rapid.IntRange(0, 8).Draw(t, "count")),
			"NPU/.+/stream":    float64(rapid.IntRange(0, 2).Draw(t, "stream")),
			"GPU/H100/latency": rapid.Float64Range(0, 100).Draw(t, "latency"),
		}
		first := groups.must(t, encode(t, api.ResourceGroup{Bundles: []api.Bundle{written}}))
		second := groups.must(t, encode(t, api.ResourceGroup{Bundles: first.EffectiveBundles}))
		checkEqual(t, second.Demand, first.Demand)
		checkEqual(t, second.EffectiveBundles, first.EffectiveBundles)
	})
}

func TestEveryFractionOfFourDecimalsIsHeldExactly(t *testing.T) {
	for want := int64(1); want < api.WholeCard; want++ {
		got, _ := demand.ParseGroup(api.ResourceGroup{
			Bundles: []api.Bundle{{"GPU/T4/count": float64(want) / api.WholeCard}},
		}, nil)
		if fraction := got.Parts[0].Devices[0].Fraction; fraction != want {
			t.Fatalf("0.%04d of a card is held as %d ten-thousandths", want, fraction)
		}
	}
}

func TestACoreListReadsAsKubernetesWritesIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		set := cpuset.New(rapid.SliceOfN(rapid.IntRange(0, 40), 1, 40).Draw(t, "cores")...)
		checkEqual(t, instances.must(t, instance(`"cores": "`+set.String()+`"`)).Cores, set.List())
	})
}

func TestNumbersCompareEqualExactlyWhenTheyAre(t *testing.T) {
	// With so few digits, equal numbers in different spellings come up often.
	numbers := rapid.StringMatching(`[+-]?([08]{1,2}(\.[08]{0,2})?|\.[08]{1,2})([eE][+-]?[01])?`)
	rapid.Check(t, func(t *rapid.T) {
		a, b := numbers.Draw(t, "a"), numbers.Draw(t, "b")
		canonicalA, okA := demand.Number.Canonical(a)
		canonicalB, okB := demand.Number.Canonical(b)
		if !okA || !okB || (canonicalA == canonicalB) != (exact(t, a).Cmp(exact(t, b)) == 0) {
			t.Fatalf("%s is %q and %s is %q", a, canonicalA, b, canonicalB)
		}
	})
}
