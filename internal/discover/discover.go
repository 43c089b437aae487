// Package discover turns what other systems know of a fleet (this host,
// nvidia-smi, Kubernetes, Slurm, a spreadsheet) into resource types and
// instances, and writes them as HCL or as YAML for the fleet module.
//
// What it returns has passed the parser that the provider uses, so what it writes
// validates. It guesses no value: input that reads two ways is an [Error] with the
// place and the cause, and whatever it leaves out or interprets is a [Note].
// Time and memory are linear in the input, which [MaxFileBytes] and
// [MaxInstances] bound, host ranges included.
package discover

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Limits on input. Past one comes a quick error that names it.
const (
	MaxFileBytes = 64 << 20 // in a file, and again with its host ranges written out
	MaxInstances = 100_000  // in all files together
)

// DefaultType is the resource type of an instance whose source names none.
const DefaultType = "server"

// Format is a kind of input.
type Format string

// The formats.
const (
	NvidiaSMI  Format = "nvidia-smi" // -L, or --query-gpu as CSV
	Kubernetes Format = "kubernetes" // kubectl get nodes -o json
	Slurm      Format = "slurm"      // slurm.conf, or scontrol show nodes
	CSV        Format = "csv"        // a spreadsheet
)

// Formats lists every format.
func Formats() []Format { return []Format{NvidiaSMI, Kubernetes, Slurm, CSV} }

// Options supply what the input does not say. Messages call each by its flag.
type Options struct {
	Format   Format // --from; detected if empty
	Encoding string // --encoding; detected if empty
	Name     string // --name: of this host, or of the one on which nvidia-smi ran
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
	// Progress, if set, is told often how many instances a source has given so far.
	Progress func(source string, instances int)
}

// Source is one input.
type Source struct {
	// Path is that of the file, or empty for standard input.
	Path string
	// Reader, if nil, is the file, which is open only while it is read.
	Reader io.Reader
}

// Fleet is what was found. Instances are in the order of the input.
type Fleet struct {
	Types     []api.ResourceType     `json:"types"`
	Instances []api.ResourceInstance `json:"instances"`
	Notes     []Note                 `json:"notes"`
}

// Read makes one fleet of all the sources.
func Read(options Options, sources ...Source) (*Fleet, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	r := newReader(options)
	for _, source := range sources {
		if r.stopped() {
			break
		}
		r.read(source)
	}
	return r.finish()
}

func (r *reader) read(source Source) {
	r.path, r.source, r.writtenOut = source.Path, cmp.Or(source.Path, "standard input"), 0
	instances, problems := len(r.instances), len(r.problems)
	text, ok := r.text(source)
	if !ok {
		return
	}
	// Programs write no hard spaces, but pages and mail put them in. A spreadsheet's are its own.
	output := strings.ReplaceAll(text, "\u00a0", " ")
	switch r.detect(output) {
	case NvidiaSMI:
		r.nvidiaSMI(output)
	case Kubernetes:
		r.kubernetes(output)
	case Slurm:
		r.slurm(output)
	case CSV:
		r.sheet(text)
	default:
		r.failf(whole, "%s", unrecognised(text))
	}
	if len(r.instances) == instances && len(r.problems) == problems {
		r.failf(whole, "It lists no machines. Check that it is the right file, and complete.")
	}
}

// Summary counts the instances and their cards: "2 instances with 8 H100 and 2 T4".
func (f *Fleet) Summary() string {
	byModel := map[string]int64{}
	for _, instance := range f.Instances {
		for _, d := range instance.Devices {
			byModel[d.Model] += *d.Count
		}
	}
	var counts []string
	for _, model := range slices.Sorted(maps.Keys(byModel)) {
		counts = append(counts, spell.Int(byModel[model])+" "+model)
	}
	return spell.Count(len(f.Instances), "instance") + " with " + cmp.Or(spell.AndMore(counts, 20), "no cards")
}
