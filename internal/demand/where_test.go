package demand_test

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

func sortKeyOf(t interface{ Fatalf(string, ...any) }, valueType demand.ValueType, text string) (canonical, key string) {
	canonical, valid := valueType.Canonical(text)
	if again, _ := valueType.Canonical(canonical); !valid || again != canonical {
		t.Fatalf("%q is %q and then %q as a %s", text, canonical, again, valueType)
	}
	return canonical, valueType.SortKey(canonical)
}

func TestVersionsAreOrderedByTheirNumbers(t *testing.T) {
	// Each row has equal versions, and is less than the next.
	rows := [][]string{
		{"0", "0.0", "v00"},
		{"0.1"},
		{"1.2-alpha"},
		{"1.2-alpha.1"},
		{"1.2-rc1", "1.2.0-rc01"},
		{"1.2-rc2"},
		{"1.2-rc10"},
		{"1.2", "V1.2.0+build.5"},
		{"1.2-1"},
		{"1.2.0-9-generic"},
		{"1.2.0-91-generic"},
		{"1.2.0.1-rc1"},
		{"1.2.3-rc1"},
		{"1.2.3"},
		{"v1.30.2"},
		{"12.4"},
		{"12.9"},
		{"12.10"},
		{"12.40"},
		{"535.104.05", "535.104.5"},
		{"550", "550.0", "v550.0.0"},
		{"550.54"},
		{"550.54.15"},
		{"550.127"},
		{"18446744073709551616"},
		{"18446744073709551617"},
	}
	rank := map[string]int{}
	for i, row := range rows {
		for _, version := range row {
			rank[version] = i
		}
	}
	for a := range rank {
		canonicalA, keyA := sortKeyOf(t, demand.Version, a)
		for b := range rank {
			canonicalB, keyB := sortKeyOf(t, demand.Version, b)
			want := cmp.Compare(rank[a], rank[b])
			if got := cmp.Compare(keyA, keyB); got != want || (canonicalA == canonicalB) != (want == 0) {
				t.Errorf("%s and %s are %s and %s, and compare as %d, want %d", a, b, canonicalA, canonicalB, got, want)
			}
		}
	}
	for _, text := range []string{"", "v", "1.", ".1", "1..2", "1.x", "1.2rc1", "1-", "-1", "1 ", "1\n", "latest"} {
		if _, valid := demand.Version.Canonical(text); valid {
			t.Errorf("%q is taken for a version", text)
		}
	}
}

func TestNumbersAreOrderedExactly(t *testing.T) {
	number := rapid.StringMatching(`[-+]?(9007199254740)?[0129]{1,3}(\.[0129]{0,3})?(e-?[0-2])?`)
	rapid.Check(t, func(t *rapid.T) {
		texts := rapid.SliceOfN(number, 6, 6).Draw(t, "numbers")
		for _, a := range texts {
			for _, b := range texts {
				exactA, _ := new(big.Rat).SetString(a)
				exactB, _ := new(big.Rat).SetString(b)
				_, keyA := sortKeyOf(t, demand.Number, a)
				_, keyB := sortKeyOf(t, demand.Number, b)
				if got, want := cmp.Compare(keyA, keyB), exactA.Cmp(exactB); got != want {
					t.Fatalf("%s and %s compare as %d, want %d", a, b, got, want)
				}
			}
		}
	})
}

func TestEachConditionIsCheckedOnItsOwnPath(t *testing.T) {
	tooLong := "rack in (" + strings.Repeat("a,", api.MaxConditionValues) + "a)"
	for _, test := range []struct {
		where, prefer []string
		field         api.Path
		says          string
	}{
		{where: []string{"rack", "rack = r2"}, field: "/selector/where/1", says: "at character 6"},
		{prefer: []string{"rack", "rack = r2"}, field: "/selector/prefer/1", says: `Write "rack == r2"`},
		{where: []string{"vram >= 40Gi"}, field: "/selector/where/0", says: "needs a number or a version"},
		{where: []string{`" rack" == a`}, field: "/selector/where/0", says: "starts or ends with a space"},
		{where: []string{`@instance == " a"`}, field: "/selector/where/0", says: "instance name"},
		{where: []string{tooLong}, field: "/selector/where/0", says: "the limit is 256"},
		{where: []string{strings.Repeat("a", 5000)}, field: "/selector/where/0", says: "4 KiB"},
		{where: slices.Repeat([]string{"rack"}, 33), field: "/selector/where", says: "the limit is 32"},
		{prefer: slices.Repeat([]string{"rack"}, 9), field: "/selector/prefer", says: "the limit is 8"},
	} {
		group := api.ResourceGroup{
			Selector: &api.Selector{Where: test.where, Prefer: test.prefer},
			Bundles:  []api.Bundle{{"CPU": 1000}},
		}
		_, problems := demand.ParseGroup(group, nil)
		if len(problems) != 1 || problems[0].Field != test.field || !strings.Contains(problems[0].Detail, test.says) {
			t.Errorf("got %+v, want %q on %s", problems, test.says, test.field)
		}
		if _, problems := demand.ParseGroup(group, demand.Unknown{test.field: true}); len(problems) > 0 {
			t.Errorf("with %s unknown, got %+v", test.field, problems)
		}
	}
}

func TestASelectorThatOnlyFiltersHasNoPreferences(t *testing.T) {
	_, problems := demand.ParseSelector(api.Root, &api.Selector{Prefer: []string{"rack"}}, nil)
	if len(problems) != 1 || problems[0].Field != "/prefer" {
		t.Errorf("got %+v", problems)
	}
}

func TestGrantedOnAcceptsARenamedInstance(t *testing.T) {
	for written, want := range map[string]string{
		"@instance == new":          "@instance == new",
		"@instance == old":          "@instance in (old, new)",
		"@instance != other":        "@instance != other",
		"@instance notin (new, b)":  "@instance notin (b)",
		"@instance != new":          "",
		"rack in (old, new, other)": "rack in (old, new, other)",
	} {
		selector, _ := demand.ParseSelector(api.Root, &api.Selector{Where: []string{written}}, nil)
		got := strings.Trim(fmt.Sprint(selector.GrantedOn("new").Where), "[]")
		if got != want || selector.Where[0].String() != written {
			t.Errorf("%s becomes %q, want %q, and is left as %s", written, got, want, selector.Where[0])
		}
	}
}
