package discover

import (
	"fmt"
	"maps"
	"slices"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

func (o Options) check() error {
	if o.Format != "" && !slices.Contains(Formats(), o.Format) {
		return fmt.Errorf("--from %s is not a format.%s Choose %s.", spell.Quote(o.Format), spell.DidYouMean(string(o.Format), Formats()), spell.Or(Formats()))
	}
	if _, err := htmlindex.Get(o.Encoding); o.Encoding != "" && err != nil {
		return fmt.Errorf("--encoding %s is not known. Give a name such as utf-8, windows-1251 or shift_jis.", spell.Quote(o.Encoding))
	}
	if o.Decimal != "" && o.Decimal != "." && o.Decimal != "," {
		return fmt.Errorf("--decimal %s is not a decimal mark. Give a point or a comma.", spell.Quote(o.Decimal))
	}
	return nil
}

// use records that an option, or one entry of it, has had an effect.
func (r *reader) use(flag, key string) { r.used[[2]string{flag, key}] = true }

// replaced looks a name up in an option, whatever its case, spaces and punctuation.
// A key that is exactly one of the names beside it is for that name alone.
func (r *reader) replaced(flag string, option map[string]string, name string, beside ...string) (string, bool) {
	if len(option) == 0 {
		return name, false
	}
	if value, exact := option[name]; exact {
		r.use(flag, name)
		return value, true
	}
	for _, key := range slices.Sorted(maps.Keys(option)) {
		if spell.Alike(key, name) && !slices.Contains(beside, key) {
			r.use(flag, key)
			return option[key], true
		}
	}
	return name, false
}

// noteUnused keeps a misspelt option from passing for one that worked.
func (r *reader) noteUnused() {
	r.source = ""
	for _, option := range []struct {
		flag, what string
		entries    map[string]string
	}{{"model", "card", r.Models}, {"column", "spreadsheet column", r.Columns}, {"label", "node label", r.Labels}} {
		for _, key := range slices.Sorted(maps.Keys(option.entries)) {
			if !r.used[[2]string{option.flag, key}] {
				r.notef(whole, "--%s %s had no effect: no %s has that name.", option.flag, spell.Quote(key), option.what)
			}
		}
	}
	if r.Name != "" && !r.used[[2]string{"name"}] {
		r.notef(whole, "--name had no effect: the input names its own machines.")
	}
	if r.Query != nil && !r.used[[2]string{"query"}] {
		r.notef(whole, "--query had no effect: it is for nvidia-smi CSV without a header.")
	}
}
