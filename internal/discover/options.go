package discover

import (
	"fmt"
	"maps"
	"slices"

	"golang.org/x/net/html/charset"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Options supply what the input does not say. Messages call each option by its flag.
type Options struct {
	Format   Format // --from; detected if empty
	Encoding string // --encoding: of text without a byte-order mark
	Name     string // --name: of this host, or of the one on which nvidia-smi or amd-smi ran
	Type     string // --type
	Decimal  string // --decimal: a spreadsheet's decimal mark, "." or ","
	// Query (--query) has the fields of nvidia-smi CSV that lacks a header.
	Query []string
	// Models (--model) replaces product names before they are looked up.
	Models map[string]string
	// Columns (--column) replaces a spreadsheet's headers before they are looked up.
	Columns map[string]string
	// Labels (--label) maps Kubernetes node labels to the attributes that they become.
	Labels map[string]string
	// Progress, if it is set, is told often how many instances there are so far, and which source is being read.
	Progress func(source string, instances int)
}

func (o Options) check() error {
	if o.Format != "" && !slices.Contains(Formats(), o.Format) {
		return fmt.Errorf("--from %s is not a format.%s Choose %s.",
			spell.Quote(o.Format), spell.DidYouMean(string(o.Format), Formats()), spell.Or(Formats()))
	}
	if named, _ := charset.Lookup(o.Encoding); o.Encoding != "" && named == nil {
		return fmt.Errorf("--encoding %s is not known. Give a name such as utf-8, windows-1251 or shift_jis.",
			spell.Quote(o.Encoding))
	}
	if o.Decimal != "" && o.Decimal != "." && o.Decimal != "," {
		return fmt.Errorf("--decimal %s is not a decimal mark. Give a point or a comma.", spell.Quote(o.Decimal))
	}
	return nil
}

// run is the state that all the sources of one discovery share.
type run struct {
	options  Options
	products source.Products
	// used has the options that have had an effect.
	used map[optionEntry]bool
	// slurmFiles has the absolute paths of the Slurm files that have been read, as sources or through Include.
	slurmFiles map[string]bool
}

// optionEntry is a flag, and the key of one of its entries if it has several.
type optionEntry struct{ flag, key string }

func newRun(options Options) *run {
	return &run{
		options: options, products: source.Products{}, used: map[optionEntry]bool{}, slurmFiles: map[string]bool{},
	}
}

func (r *run) markUsed(flag, key string) { r.used[optionEntry{flag, key}] = true }

func (r *run) replaceProduct(name string) (string, bool) {
	return r.replace("model", r.options.Models, name, nil)
}

func (r *run) replaceHeader(cell string, row []string) (string, bool) {
	return r.replace("column", r.options.Columns, cell, row)
}

// replace looks a name up in an option, whatever its case, spaces and punctuation.
// A key that is exactly one of the neighbouring names is for that name alone.
func (r *run) replace(flag string, entries map[string]string, name string, neighbours []string) (string, bool) {
	if len(entries) == 0 {
		return name, false
	}
	if value, exact := entries[name]; exact {
		r.markUsed(flag, name)
		return value, true
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if spell.Alike(key, name) && !slices.Contains(neighbours, key) {
			r.markUsed(flag, key)
			return entries[key], true
		}
	}
	return name, false
}

// unusedOptions returns a sentence for each option that had no effect, since it may be misspelt.
func (r *run) unusedOptions() []string {
	var notes []string
	check := func(flag, subject string, entries map[string]string) {
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if !r.used[optionEntry{flag, key}] {
				notes = append(notes,
					fmt.Sprintf("--%s %s had no effect: no %s has that name.", flag, spell.Quote(key), subject))
			}
		}
	}
	check("model", "card", r.options.Models)
	check("column", "spreadsheet column", r.options.Columns)
	check("label", "node label", r.options.Labels)
	if r.options.Name != "" && !r.used[optionEntry{flag: "name"}] {
		notes = append(notes, "--name had no effect: the input names its own machines.")
	}
	if r.options.Query != nil && !r.used[optionEntry{flag: "query"}] {
		notes = append(notes, "--query had no effect: it is for nvidia-smi CSV without a header.")
	}
	return notes
}
