package where_test

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

func condition(attribute string, operator where.Operator, values ...string) where.Condition {
	return where.Condition{Attribute: attribute, Operator: operator, Values: values}
}

var valid = map[string]where.Condition{
	"rack == r2":                    condition("rack", where.Equal, "r2"),
	"rack!=r2":                      condition("rack", where.NotEqual, "r2"),
	" driver\t>=\n550.54 ":          condition("driver", where.AtLeast, "550.54"),
	"driver >= v550":                condition("driver", where.AtLeast, "v550"),
	"offset<-1.5e+3":                condition("offset", where.Less, "-1.5e+3"),
	"ports <= 8":                    condition("ports", where.AtMost, "8"),
	"ports > 8":                     condition("ports", where.Greater, "8"),
	"fabric in (ib, roce)":          condition("fabric", where.In, "ib", "roce"),
	`fabric notin("a, b",c)`:        condition("fabric", where.NotIn, "a, b", "c"),
	"example.com/zone":              condition("example.com/zone", where.Has),
	"! rack":                        condition("rack", where.Lacks),
	"@instance != gpu-01":           condition("", where.NotEqual, "gpu-01"),
	`"@instance" == a`:              condition("@instance", where.Equal, "a"),
	`"asset tag" == "it's \"A\\\""`: condition("asset tag", where.Equal, `it's "A\"`),
	"in in (in, notin)":             condition("in", where.In, "in", "notin"),
	"not":                           condition("not", where.Has),
	"机架 == 北京":                      condition("机架", where.Equal, "北京"),
}

func TestParse(t *testing.T) {
	for text, want := range valid {
		if got, err := where.Parse(text); err != nil || !got.Equal(want) {
			t.Errorf("%s gives %#v and %v, want %#v", text, got, err, want)
		}
	}
}

var mistakes = []struct {
	text     string
	position int
	says     string
}{
	{"rack = r2", 6, `"=" is not an operator. Write "rack == r2".`},
	{"rack=r2", 5, `Write "rack == r2".`},
	{"rack <> r2", 6, `Write "rack != r2".`},
	{"rack ≠ r2", 6, `Write "rack != r2".`},
	{"rack is not r2", 6, `Write "rack != r2".`},
	{"ports => 8", 7, `Write "ports >= 8".`},
	{"ports > = 8", 9, `Write "ports >= 8".`},
	{"ports >=", 9, `A value is missing. Add one after ">=".`},
	{"rack not in (a, b)", 6, `"not in" is not an operator. Write "rack notin (a, b)".`},
	{"rack IN (a)", 6, `Write "rack in (a)".`},
	{"rack in [a, b]", 9, `Write "rack in (a, b)".`},
	{"rack in a, b", 9, `Write "rack in (a, b)".`},
	{"rack in (a, b", 14, `never closed. Write "rack in (a, b)".`},
	{"rack in (a, b,)", 15, `Write "rack in (a, b)".`},
	{"rack in (a b)", 12, "Separate the values with commas"},
	{"rack in ()", 10, "The list is empty."},
	{"rack == (a, b)", 9, `Write "rack in (a, b)".`},
	{"rack != a,b", 10, `Write "rack notin (a, b)".`},
	{"rack == a|b", 10, `Write "rack in (a, b)".`},
	{"a == 1 && b == 2", 8, `joined with "&&". Give each condition by itself.`},
	{"a == 1, b == 2", 7, "Give each condition by itself."},
	{"a == 1 AND b == 2", 8, "Give each condition by itself."},
	{"a and b", 3, "Give each condition by itself."},
	{"a == 1 || a == 2", 8, "fabric in (ib, roce)"},
	{"rack == 'r 2'", 9, `Write "rack == \"r 2\"".`},
	{"机架 == “r2”", 7, `straight double quotes hold text. Write "机架 == r2".`},
	{`rack == "r2`, 9, "never closed"},
	{`path == "C:\temp"`, 12, "write two"},
	{`rack == ""`, 9, "To ask for no value"},
	{"room == lab 2", 13, "Put a value that has spaces in double quotes"},
	{"asset tag == 7", 7, "Put a name that has spaces in double quotes"},
	{"rack == r*", 10, "no patterns"},
	{"rack =~ r.+", 6, "no patterns"},
	{"owner == a@b", 11, `"@b" has no meaning here.`},
	{"rack == r2\u200b", 11, `"\u200b" has no meaning here.`},
	{"@name == a", 1, `Write "@instance == a".`},
	{"@type == server", 1, "the selector's own field"},
	{"@instance > a", 1, "names have no order"},
	{"!@instance", 1, "Every instance has a name"},
	{"!rack == r2", 7, "use != or notin"},
	{"!(rack == r2)", 2, "use != or notin"},
	{"not rack", 1, `Write "!rack".`},
	{"rack exists", 6, "write the name alone"},
	{"== r2", 1, "The name of an attribute is missing."},
	{"", 1, "The name of an attribute is missing."},
}

func TestAnErrorGivesThePositionAndTheFix(t *testing.T) {
	for _, test := range mistakes {
		_, err := where.Parse(test.text)
		syntax, refused := errors.AsType[*where.Error](err)
		if !refused || syntax.Position != test.position || !strings.Contains(err.Error(), test.says) {
			t.Errorf("%s gives %v, want character %d and %s", test.text, err, test.position, test.says)
		}
	}
}

func TestGuess(t *testing.T) {
	for value, want := range map[string]string{
		"!r2":       "rack != r2",
		"!= r2":     "rack != r2",
		"not r2":    "rack != r2",
		">=550":     "rack >= 550",
		"a,b":       "rack in (a, b)",
		"a | b":     "rack in (a, b)",
		"[a, b]":    "rack in (a, b)",
		"in (a, b)": "rack in (a, b)",
		"!a,b":      "rack notin (a, b)",
		"r2":        "",
		"lab 2":     "",
		"in stock":  "",
		"!":         "",
		"":          "",
	} {
		got := ""
		if c, looksLikeOne := where.Guess("rack", value); looksLikeOne {
			got = c.String()
		}
		if got != want {
			t.Errorf("%q is taken for %q, want %q", value, got, want)
		}
	}
}

// The allocations stand for the work, which must stay linear however a text is wrong.
func TestALongTextTakesLinearWork(t *testing.T) {
	for _, piece := range []string{"(", "!", "a,", "a = ", "'", `"a"`, "not ", "@"} {
		const repeats = 2000
		text := "a in (" + strings.Repeat(piece, repeats)
		if allocations := testing.AllocsPerRun(1, func() { _, _ = where.Parse(text) }); allocations > 5*repeats {
			t.Errorf("a run of %q takes %v allocations", piece, allocations)
		}
	}
}

func expectRoundTrip(t *testing.T, c where.Condition) {
	t.Helper()
	if again, err := where.Parse(c.String()); err != nil || !again.Equal(c) {
		t.Fatalf("%#v is written as %s, which gives %#v and %v", c, c, again, err)
	}
}

func FuzzParse(f *testing.F) {
	for text := range valid {
		f.Add(text)
	}
	for _, test := range mistakes {
		f.Add(test.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if guess, looksLikeOne := where.Guess("rack", text); looksLikeOne {
			expectRoundTrip(t, guess)
		}
		if text != "" {
			expectRoundTrip(t, condition(text, where.In, text, "b"))
		}

		c, err := where.Parse(text)
		syntax, refused := errors.AsType[*where.Error](err)
		if !refused {
			expectRoundTrip(t, c)
			return
		}
		isInText := 1 <= syntax.Position && syntax.Position <= utf8.RuneCountInString(text)+1
		if !isInText || syntax.Cause == "" || syntax.Fix == "" {
			t.Fatalf("%q gives %#v", text, syntax)
		}
		if _, err := where.Parse(syntax.Corrected); syntax.Corrected != "" && err != nil {
			t.Fatalf("the correction of %q gives %v", text, err)
		}
	})
}
