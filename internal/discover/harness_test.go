package discover_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

type options = discover.Options

func fixture(t testing.TB, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func read(o options, texts ...string) (*discover.Fleet, error) {
	sources := make([]discover.Source, len(texts))
	for i, text := range texts {
		sources[i] = discover.Source{Path: fmt.Sprintf("in%d.txt", i), Reader: strings.NewReader(text)}
	}
	return discover.Read(o, sources...)
}

func mustRead(t testing.TB, o options, texts ...string) *discover.Fleet {
	t.Helper()
	fleet, err := read(o, texts...)
	if err != nil {
		t.Fatal(err)
	}
	return fleet
}

func optional[T any](name string, value *T) string {
	if value == nil {
		return ""
	}
	return fmt.Sprintf(" %s=%v", name, *value)
}

func listed[T any](name string, values []T) string {
	if values == nil {
		return ""
	}
	return fmt.Sprintf(" %s=%v", name, values)
}

// describe gives a line for each instance, with all that it has but the default type.
func describe(instances []api.ResourceInstance) []string {
	var lines []string
	for _, i := range instances {
		line := i.Name + optional("cpu", i.CPU) + optional("cores", i.Cores) + optional("memory", i.Memory) +
			optional("disk", i.Disk) + optional("drain", i.Drain)
		if i.Type != discover.DefaultType {
			line += " type=" + i.Type
		}
		pieces := []string{line}
		for _, name := range slices.Sorted(maps.Keys(i.Attributes)) {
			pieces = append(pieces, " "+name+":"+i.Attributes[name])
		}
		for _, d := range i.Devices {
			pieces = append(pieces, fmt.Sprintf(" | %d %s", *d.Count, d.Model),
				optional("class", d.Class), optional("mig", d.MIG), optional("shares", d.Shares),
				optional("partition", d.Partition), optional("slice", d.Slice),
				listed("indices", d.Indices), listed("drained", d.DrainedIndices), listed("uuids", d.UUIDs))
		}
		lines = append(lines, strings.ReplaceAll(strings.Join(pieces, ""), "-1111-2222-3333-444455556666", ""))
	}
	return lines
}

func expectInstances(t testing.TB, fleet *discover.Fleet, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, describe(fleet.Instances)); diff != "" {
		t.Errorf("instances (-want +got):\n%s", diff)
	}
}

func expectPhrases(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in:\n%s", phrase, text)
		}
	}
}

func expectNotes(t testing.TB, fleet *discover.Fleet, phrases ...string) {
	t.Helper()
	var notes strings.Builder
	for _, note := range fleet.Notes {
		fmt.Fprintln(&notes, note)
	}
	expectPhrases(t, notes.String(), phrases...)
}

// reading is an input, and either the instances that it gives with one of its notes, or its error.
type reading struct {
	input   string
	options options
	// instances has a line for each.
	instances, note string
	refusal         string
}

func expectReadings(t *testing.T, readings map[string]reading) {
	t.Helper()
	for name, r := range readings {
		t.Run(name, func(t *testing.T) {
			fleet, err := read(r.options, r.input)
			switch _, refused := errors.AsType[*discover.Error](err); {
			case r.refusal != "" && refused:
				expectPhrases(t, err.Error(), r.refusal)
			case err != nil:
				t.Error(err)
			case r.refusal != "":
				t.Errorf("got %q, want the refusal %q", describe(fleet.Instances), r.refusal)
			default:
				expectInstances(t, fleet, strings.Split(r.instances, "\n")...)
				expectNotes(t, fleet, r.note)
			}
		})
	}
}
