package blueprint_test

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint"
)

func TestAlternativesBecomeConditionsOrAreRefused(t *testing.T) {
	t.Parallel()
	for selector, want := range map[string]string{
		`any-of: [attributes: [a: '{{ .inputs.x }}'], attributes: [a: 1]]`:      `map[] [a in (1, "x), y")]`,
		`any-of: [attributes: [a: 1, b: 2], attributes: [a: 3, b: 2]]`:          "map[] [a in (1, 3) b in (2)]",
		`any-of: [type: s, type: s]`:                                            "s map[] []",
		`attributes: [a: 1], any-of: [attributes: [a: 2], attributes: [a: '']]`: " map[a:1] []",
		`type: s, any-of: []`: "s map[] []",

		`any-of: [attributes: [a: 1], attributes: [b: 1]]`:             "differ in the value of one",
		`any-of: [attributes: [a: 1, b: 1], attributes: [a: 2, b: 2]]`: "differ in the value of one",
		`any-of: [type: s, attributes: [a: 1]]`:                        `"s", and item 2 has no type`,
		`type: s, any-of: [type: t]`:                                   "Keep one of the two",
		`any-of: [{}]`:                                                 "is empty",
		`any-of: [quantity: 2]`:                                        "in an item of any-of",
		`any-of: a`:                                                    "must be a list",
	} {
		source := "inputs: {x: {}}\nresources: {r: {selector: {" + selector + "}}}"
		read, err := blueprint.Read(source, map[string]string{"x": "x), y"})
		got := fmt.Sprint(err)
		if err == nil {
			s := read.Requests[0].Selector
			got = fmt.Sprint(ptr.Deref(s.Type, ""), " ", s.Attributes, " ", s.Where)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s\ngot  %s\nwant %s", selector, got, want)
		}
	}
}
