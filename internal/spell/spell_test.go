package spell_test

import (
	"math"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// checkTexts compares pairs of what was spelled and what should have been.
func checkTexts(t *testing.T, pairs [][2]string) {
	t.Helper()
	for _, pair := range pairs {
		if pair[0] != pair[1] {
			t.Errorf("got %q, want %q", pair[0], pair[1])
		}
	}
}

func TestListsReadAsProse(t *testing.T) {
	abc := []string{"a", "b", "c"}
	checkTexts(t, [][2]string{
		{spell.Or(abc[:0]), ""},
		{spell.Or(abc[:1]), "a"},
		{spell.Or(abc[:2]), "a or b"},
		{spell.And(abc), "a, b and c"},
		{spell.AndMore(abc, 3), "a, b and c"},
		{spell.AndMore(abc, 2), "a, b and 1 more"},
		{spell.Or(spell.QuoteAll(abc[:2])), `"a" or "b"`},
	})
}

func TestQuotedTextStaysOnOneShortLine(t *testing.T) {
	checkTexts(t, [][2]string{
		{spell.Quote("训练 1"), `"训练 1"`},
		{spell.Quote("a\"\n\x1b[0m"), `"a\"\n\x1b[0m"`},
		{spell.Quote(strings.Repeat("é", 80)), `"` + strings.Repeat("é", 80) + `"`},
		{spell.Quote(strings.Repeat("é", 81)), `"` + strings.Repeat("é", 80) + `"...`},
	})
}

func TestNumbersAreEasyToRead(t *testing.T) {
	checkTexts(t, [][2]string{
		{spell.Int(0), "0"},
		{spell.Int(999), "999"},
		{spell.Int(-999), "-999"},
		{spell.Int(-1000), "-1,000"},
		{spell.Int(int64(math.MinInt64)), "-9,223,372,036,854,775,808"},
		{spell.Count(0, "card"), "0 cards"},
		{spell.Count(1, "card"), "1 card"},
		{spell.Count(5000, "card"), "5,000 cards"},
		{spell.Number(0), "0"},
		{spell.Number(0.00005), "0.00005"},
		{spell.Number(4e9), "4000000000"},
		{spell.Number(-1e300), "-1e+300"},
		{spell.Number(1e-300), "1e-300"},
		{spell.Bytes(0), "0"},
		{spell.Bytes(1023), "1023"},
		{spell.Bytes(1024), "1Ki"},
		{spell.Bytes(3 << 39), "1.5Ti"},
		{spell.Bytes(1<<30 - 1), "1023.99Mi"},
		{spell.Bytes(math.MaxInt64), "7.99Ei"},
	})
}

// A refusal offers a spelled size as the most that fits, so asking for it must not ask for more.
func FuzzBytesIsNeverMoreAndAtMostOnePercentLess(f *testing.F) {
	for shift := range 63 {
		f.Add(int64(1)<<shift - 1)
		f.Add(int64(1)<<shift + int64(1)<<shift/3)
	}
	f.Fuzz(func(t *testing.T, n int64) {
		n = max(n, 0)
		if read := new(resource.MustParse(spell.Bytes(n))).Value(); read > n || read < n-n/100 {
			t.Errorf("%d is spelled %s, which is %d", n, spell.Bytes(n), read)
		}
	})
}

func TestNearestFindsAMisspellingAndNothingElse(t *testing.T) {
	long := strings.Repeat("rack", 20)
	candidates := []string{"A10", "A100", "STRICT_PACK", "STRICT_SPREAD", "机架", long}
	for text, want := range map[string]string{
		"a100":                "A100",
		"A 10":                "A10",
		"A101":                "A10", // as near to A100, which comes later
		"strict-pak":          "STRICT_PACK",
		"stirctspread":        "STRICT_SPREAD",
		strings.ToUpper(long): long,
		long + "s":            "",
		"机器":                  "",
		"spread":              "",
		"":                    "",
	} {
		if got, found := spell.Nearest(text, candidates); got != want || found != (want != "") {
			t.Errorf("the nearest to %q is %q (found: %t), want %q", text, got, found, want)
		}
	}
	checkTexts(t, [][2]string{
		{spell.DidYouMean("a100", candidates), ` Did you mean "A100"?`},
		{spell.DidYouMean("T4", candidates), ""},
	})
}

func TestNamesAreAlikeButForCaseAndPunctuation(t *testing.T) {
	if !spell.Alike("rtx pro-6000", "RTX_PRO_6000") || spell.Alike("A10", "A100") {
		t.Error("Alike must overlook case and punctuation, and nothing else")
	}
}
