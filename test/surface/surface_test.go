//go:build unix

// Package surface holds on to everything that the last release offered to programs, so that it can only grow.
//
// The surface is a list of facts, each a path such as "resource dibs_project > quota > cpu > is number".
// testdata/released.txt has those of the release. To record it again after a release, change release.Commit and run
//
//	go test ./test/surface -record
//
// That runs this package inside the release's source, so it may import only packages that the release has too.
package surface

import (
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/checkout"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/release"
)

var (
	record  = flag.Bool("record", false, "record the surface of the release before comparing with it")
	writeTo = flag.String("write-to", "", "write the surface of this source to a file, and compare nothing")
)

const recording = "testdata/released.txt"

// separator joins the steps of a fact.
const separator = " > "

// The last steps of restrictions, which are the facts that break programs by appearing, not by disappearing.
const (
	required  = "is required"
	sensitive = "is sensitive"
)

// surface is a set of facts.
type surface map[string]bool

// add states a fact, and returns it so that others can be stated below it.
func (s surface) add(steps ...string) string {
	fact := strings.Join(steps, separator)
	s[fact] = true
	return fact
}

func (s surface) sorted() []string { return slices.Sorted(maps.Keys(s)) }

// split cuts the last step off a fact.
func split(fact string) (parent, last string) {
	i := strings.LastIndex(fact, separator)
	if i < 0 {
		return "", fact
	}
	return fact[:i], fact[i+len(separator):]
}

// breaks lists the ways in which a program that was written for the released surface may fail on the current one.
func breaks(released, current surface) []string {
	var found []string
	for _, fact := range released.sorted() {
		parent, last := split(fact)
		lostWithParent := released[parent] && !current[parent]
		if !current[fact] && last != required && last != sensitive && !lostWithParent {
			found = append(found, "Gone: "+fact)
		}
	}
	for _, fact := range current.sorted() {
		field, last := split(fact)
		owner, _ := split(field)
		// A field may be required inside something new, and a new field may be sensitive.
		restricts := last == required && released[owner] || last == sensitive && released[field]
		if restricts && !released[fact] {
			found = append(found, "Stricter: "+fact)
		}
	}
	return found
}

func TestTheReleasedSurfaceOnlyGrows(t *testing.T) {
	if *record {
		recordRelease(t)
	}
	current := surface{}
	root := checkout.Root()
	current.addProvider(t)
	current.addRoutes(t, root)
	current.addCommandLine(t, root)
	current.addMakefile(t, root)
	current.addModules(t, root)
	if *writeTo != "" {
		must(t, os.WriteFile(*writeTo, []byte(strings.Join(current.sorted(), "\n")+"\n"), 0o644))
		return
	}

	released := surface{}
	for line := range strings.Lines(readFile(t, recording)) {
		released.add(strings.TrimSpace(line))
	}
	if len(released) == 0 {
		t.Fatalf("%s is empty.", recording)
	}
	for _, problem := range breaks(released, current) {
		t.Error(problem)
	}
}

func recordRelease(t *testing.T) {
	source := release.Export(t)
	for _, dir := range []string{"test/surface", "internal/testing/checkout", "internal/testing/release"} {
		must(t, os.RemoveAll(filepath.Join(source, dir)))
		must(t, os.CopyFS(filepath.Join(source, dir), os.DirFS(filepath.Join(checkout.Root(), dir))))
	}
	file, err := filepath.Abs(recording)
	must(t, err)
	goCommand(t, source, "test", "-vet=off", "./test/surface", "-write-to", file)
}

func TestBreaksAreToldFromGrowth(t *testing.T) {
	released := []string{"r", "r > a", "r > a > is string", "r > b", "r > b > is required"}
	for _, test := range []struct {
		name            string
		removed, gained []string
		want            []string
	}{
		{name: "new optional field", gained: []string{"r > c", "r > c > is sensitive"}},
		{name: "required field of a new block", gained: []string{"r > c", "r > c > d", "r > c > d > is required"}},
		{name: "no longer required", removed: []string{"r > b > is required"}},
		{name: "lost field", removed: []string{"r > a", "r > a > is string"}, want: []string{"Gone: r > a"}},
		{
			name:    "other type",
			removed: []string{"r > a > is string"},
			gained:  []string{"r > a > is number"},
			want:    []string{"Gone: r > a > is string"},
		},
		{
			name:   "restrictions",
			gained: []string{"r > a > is sensitive", "r > c", "r > c > is required"},
			want:   []string{"Stricter: r > a > is sensitive", "Stricter: r > c > is required"},
		},
	} {
		before, after := surface{}, surface{}
		for _, fact := range released {
			before.add(fact)
		}
		for _, fact := range slices.Concat(released, test.gained) {
			if !slices.Contains(test.removed, fact) {
				after.add(fact)
			}
		}
		if got := breaks(before, after); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", test.name, got, test.want)
		}
	}
}

func goCommand(t *testing.T, dir string, args ...string) {
	t.Helper()
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir = dir
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", command, err, output)
	}
}

func readFile(t *testing.T, elements ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(elements...))
	must(t, err)
	return string(content)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
