package demand

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Unknown is the set of fields whose values Terraform does not know yet. They
// are left at their zero values, and only the checks that need them are skipped.
// The service passes nil.
type Unknown map[api.Path]bool

// Covers reports whether p, or something that holds p, is unknown.
func (u Unknown) Covers(p api.Path) bool {
	for ; len(u) > 0 && p != api.Root; p = p.Parent() {
		if u[p] {
			return true
		}
	}
	return u[api.Root]
}

// Touches reports whether p, anything that holds it or anything in it is unknown.
func (u Unknown) Touches(p api.Path) bool {
	for unknown := range u {
		if strings.HasPrefix(string(unknown), string(p)+"/") {
			return true
		}
	}
	return u.Covers(p)
}

// maxProblems keeps the reply to a huge, wholly wrong object small and quick.
const maxProblems = 200

// checker collects the problems of one object. A method that is named after a sort of value, such as name or
// duration, checks one value of that sort. Its parameter "at" is the path of the field, and "what" is the noun that
// messages use for it.
type checker struct {
	unknown  Unknown
	problems api.Problems
	// failures counts the checks that have failed, reported or not. A function compares it before and after a group
	// of checks to learn whether they all passed.
	failures int
}

// fail reports a problem and the next steps that mend it, unless the field is unknown.
func (c *checker) fail(at api.Path, summary, detail string, hints ...api.Hint) {
	c.failures++
	if c.unknown.Covers(at) || c.full() {
		return
	}
	problem := api.Problem{Field: at, Summary: summary, Detail: detail, Hints: hints}
	if len(c.problems) == maxProblems {
		problem = api.Problem{
			Summary: "Too many errors",
			Detail:  fmt.Sprintf("Only the first %d errors are shown. Fix those to see the rest.", maxProblems),
		}
	}
	c.problems = append(c.problems, problem)
}

// failf reports a problem whose formatted detail includes its fix.
func (c *checker) failf(at api.Path, summary, format string, args ...any) {
	c.fail(at, summary, fmt.Sprintf(format, args...))
}

// removeField is the hint to leave a field out.
func removeField(at api.Path) api.Hint {
	return api.Hint{ID: api.HintRemoveField, Field: at}
}

// full reports whether further problems would go unreported.
func (c *checker) full() bool { return len(c.problems) > maxProblems }

// known reports whether a check that reads all these fields can run.
func (c *checker) known(paths ...api.Path) bool {
	return !slices.ContainsFunc(paths, c.unknown.Covers)
}

// name checks text that identifies something, and reports whether it is usable.
func (c *checker) name(at api.Path, what, name string) bool {
	summary := "Invalid " + what
	switch {
	case strings.TrimSpace(name) == "":
		c.failf(at, summary, "The %s is empty. Give it at least one visible character.", what)
	case len(name) > api.MaxNameBytes:
		c.failf(at, summary,
			"The %s is %s bytes long, and the limit is %d. Shorten it.", what, spell.Int(len(name)), api.MaxNameBytes)
	case unprintable(name) != "":
		c.failf(at, summary,
			"The %s %s has %s, which is not printable. Remove it.", what, spell.Quote(name), unprintable(name))
	case strings.TrimSpace(name) != name:
		c.failf(at, summary,
			"The %s %s starts or ends with a space. Write %s.",
			what, spell.Quote(name), spell.Quote(strings.TrimSpace(name)))
	default:
		return true
	}
	return false
}

// unprintable names the first character of text that may not stand in a name, or
// is "". It allows the zero-width non-joiner and joiner, which Persian, Indic
// scripts and emoji need.
func unprintable(text string) string {
	if !utf8.ValidString(text) {
		return "a byte outside UTF-8"
	}
	for _, r := range text {
		if !unicode.IsGraphic(r) && r != '\u200c' && r != '\u200d' {
			return fmt.Sprintf("the character %U", r)
		}
	}
	return ""
}

// optionalName checks a name that may be omitted, and returns it or "".
func (c *checker) optionalName(at api.Path, what string, name *string) string {
	if name == nil || !c.name(at, what, *name) {
		return ""
	}
	return *name
}

// value checks free text: an attribute, a label or a description.
func (c *checker) value(at api.Path, value string) bool {
	switch {
	case len(value) > api.MaxValueBytes:
		c.failf(at, "Value too long", "This value is %s bytes long, and the limit is %s (4 KiB). Shorten it.",
			spell.Int(len(value)), spell.Int(api.MaxValueBytes))
	case !utf8.ValidString(value) || strings.ContainsRune(value, 0):
		c.failf(at, "Invalid text",
			"This value has a NUL character or is not UTF-8. Remove the character, or encode the value.")
	default:
		return true
	}
	return false
}

func (c *checker) description(at api.Path, description *string) {
	if description != nil {
		c.value(at, *description)
	}
}

// fewEnough checks the length of a list or map, before any work is spent on its elements.
func (c *checker) fewEnough(at api.Path, what string, count, most int) bool {
	if count > most {
		c.failf(at, "Too many "+what,
			"There are %s %s, and the limit is %s. Remove some.", spell.Int(count), what, spell.Int(most))
	}
	return count <= most
}

// pairs checks a map of attributes or labels.
func (c *checker) pairs(at api.Path, what string, pairs map[string]string) {
	if !c.fewEnough(at, what+"s", len(pairs), api.MaxAttributes) {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		entryAt := c.entryPath(at, key)
		c.name(entryAt, what+" name", key)
		c.value(entryAt, pairs[key])
	}
}

// entryPath is the path at which to report a problem with an entry of a map. It
// is the path of the map itself in two cases: when the key is too long to show,
// and when the value is unknown, since a problem with the key would then be dropped.
func (c *checker) entryPath(at api.Path, key string) api.Path {
	if len(key) <= api.MaxValueBytes && c.known(at.Field(key)) {
		return at.Field(key)
	}
	return at
}

// oneOf checks that text is one of a few fixed words.
func oneOf[T ~string](c *checker, at api.Path, what, text string, choices []T) (T, bool) {
	if slices.Contains(choices, T(text)) {
		return T(text), true
	}
	c.failf(at, "Unknown "+what,
		"%s is not a %s.%s Choose %s.", spell.Quote(text), what, spell.DidYouMean(text, choices), spell.Or(choices))
	return "", false
}

// between checks a whole number against its bounds.
func (c *checker) between(at api.Path, what string, n, least, most int64) bool {
	if n < least || n > most {
		c.failf(at, "Invalid "+what,
			"The %s is %d. Choose a whole number from %d to the limit of %s.", what, n, least, spell.Int(most))
	}
	return least <= n && n <= most
}

// optionalBetween checks a number that may be omitted, and returns it or the fallback.
// It reports whether the number is known and valid.
func (c *checker) optionalBetween(at api.Path, what string, n *int64, fallback, least, most int64) (int64, bool) {
	if n == nil {
		return fallback, c.known(at)
	}
	if !c.between(at, what, *n, least, most) {
		return fallback, false
	}
	return *n, true
}
