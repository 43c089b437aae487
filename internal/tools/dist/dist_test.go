package main

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
)

const repository = "../../.."

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestPlatformsAreChosenByEitherSpelling(t *testing.T) {
	chosen, err := choosePlatforms([]string{"windows/arm64,linux_amd64", "linux/amd64"})
	if err != nil || !slices.Equal(chosen, []platform{"linux_amd64", "windows_arm64"}) {
		t.Errorf("got %v, %v", chosen, err)
	}
	if _, err := choosePlatforms([]string{"macos_arm64"}); err == nil || !strings.Contains(err.Error(), "darwin_arm64") {
		t.Errorf("got %v, want the list of platforms", err)
	}
}

// goreleaser is the part of .goreleaser.yml that decides what a release holds.
type goreleaser struct {
	Builds []struct {
		ID, Main, Binary, Ldflags string
		Goos, Goarch, Flags       []string
	}
	Archives []struct {
		named `yaml:",inline"`
		Files []archived
	}
	Checksum struct {
		named      `yaml:",inline"`
		ExtraFiles []named `yaml:"extra_files"`
	}
	Signs []struct{ Certificate string }
}

type named struct {
	IDs  []string
	Glob string
	Name string `yaml:"name_template"`
}

type archived struct {
	Src, Dst    string
	StripParent bool `yaml:"strip_parent"`
}

const version = "1.2.3-rc.1"

func expand(t *testing.T, text string, target platform) string {
	t.Helper()
	system, architecture := target.split()
	var expanded strings.Builder
	check(t, template.Must(template.New("").Parse(text)).Execute(&expanded, map[string]string{"Version": version, "Os": system, "Arch": architecture}))
	return expanded.String()
}

// contents spells each file that GoReleaser would add as NAME=SOURCE.
func contents(t *testing.T, files []archived, target platform) []string {
	t.Helper()
	var found []string
	for _, file := range files {
		sources := []string{expand(t, file.Src, target)}
		if strings.Contains(file.Src, "*") {
			var err error
			sources, err = fs.Glob(os.DirFS(repository), sources[0])
			check(t, err)
		}
		for _, source := range sources {
			name := source
			if file.Dst != "" {
				name = file.Dst
			} else if file.StripParent {
				name = path.Base(source)
			}
			found = append(found, name+"="+source)
		}
	}
	return found
}

func TestGoReleaserMakesTheSameFiles(t *testing.T) {
	text, err := os.ReadFile(filepath.Join(repository, ".goreleaser.yml"))
	check(t, err)
	var config goreleaser
	check(t, yaml.Unmarshal(text, &config))

	got, want := map[string][]string{}, map[string][]string{}
	for i, build := range config.Builds {
		archive := config.Archives[i]
		for _, system := range build.Goos {
			for _, architecture := range build.Goarch {
				target := platform(system + "_" + architecture)
				got[expand(t, archive.Name, target)+".zip"] = slices.Concat(archive.IDs, build.Flags,
					[]string{build.ID, build.Main, expand(t, build.Ldflags, target), expand(t, build.Binary, target)}, contents(t, archive.Files, target))
			}
		}
	}
	for _, p := range []product{provider, command} {
		for _, target := range platforms {
			facts := slices.Concat([]string{p.name}, buildFlags,
				[]string{p.name, p.main, linkerFlags(version), strings.TrimSuffix(p.program(version, target), ".exe")})
			for _, m := range p.extras(target) {
				facts = append(facts, m.name+"="+m.source)
			}
			want[p.archive(version, target)] = facts
		}
	}

	got[expand(t, config.Checksum.Name, "")], want[provider.checksums(version)] = config.Checksum.IDs, []string{provider.name}
	for _, extra := range config.Checksum.ExtraFiles {
		got[expand(t, extra.Name, "")] = []string{extra.Glob}
	}
	want[provider.manifest(version)] = []string{manifestSource}
	got[expand(t, config.Signs[len(config.Signs)-1].Certificate, "")], want[command.checksums(version)] = nil, nil
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-make dist +.goreleaser.yml\n%s", diff)
	}
}
