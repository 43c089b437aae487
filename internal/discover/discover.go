// Package discover turns what other systems know of a fleet into resource types and instances, and writes those as
// HCL or as YAML for the fleet module.
//
// The work has three steps. This package decodes each source and detects its format. A reader, one subpackage for each
// format, turns the text into machines in the source's own words. This package then matches their cards to the
// catalog, and checks each instance with the provider's parser, so that what it writes validates.
//
// Nothing is guessed silently. Input that reads two ways is an [Error] with the place and the cause, and whatever is
// left out or interpreted is a [Note]. No machine gets more cards than its source counts.
// [MaxFileBytes] and [MaxInstances] bound the input, host ranges included.
package discover

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/host"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The limits on input. Past one comes a quick error that names it.
const (
	MaxFileBytes = source.MaxFileBytes // in a file, and again with its host ranges written out
	MaxInstances = source.MaxInstances // in all files together
)

// DefaultType is the resource type of an instance whose source names none.
const DefaultType = "server"

// Source is one input.
type Source struct {
	// Path is empty for standard input.
	Path string
	// Reader, if it is not nil, is read in place of the file.
	Reader io.Reader
}

// Fleet is what was found. Instances are in the order of the input.
type Fleet struct {
	Types     []api.ResourceType     `json:"types"`
	Instances []api.ResourceInstance `json:"instances"`
	Notes     []Note                 `json:"notes"`
}

// input is a source that has been read.
type input struct {
	// name is what messages call the source.
	name    string
	listing *source.Listing
}

// Read makes one fleet of all the sources.
func Read(options Options, sources ...Source) (*Fleet, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	run := newRun(options)
	var inputs []input
	problems, instances := 0, 0
	for _, s := range sources {
		listing := run.read(s)
		inputs = append(inputs, input{name: cmp.Or(s.Path, "standard input"), listing: listing})
		problems += len(listing.Problems)
		for _, m := range listing.Machines {
			if !m.CardsOnly {
				instances += len(m.Names)
			}
		}
		if problems >= source.MaxProblems || !listing.CheckInstanceLimit(source.Whole, instances) {
			break
		}
	}
	mergeCardRecords(inputs)
	return run.build(inputs)
}

// Host makes a fleet of the machine that it runs on.
func Host(ctx context.Context, options Options) (*Fleet, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	run := newRun(options)
	run.markUsed("name", "")
	listing := host.Examine(ctx)
	name := options.Name
	if name == "" {
		var err error
		if name, err = os.Hostname(); err != nil {
			listing.Failf(source.Whole, "Its name cannot be read: %v. Pass --name.", err)
		}
	}
	for i := range listing.Machines {
		listing.Machines[i].Names = []string{norm.NFC.String(name)}
	}
	return run.build([]input{{name: "this host", listing: listing}})
}

// Summary counts the instances and their cards, as in "2 instances with 8 H100 and 2 T4".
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
