package main

import (
	"io/fs"
	"strings"
)

// platform is an operating system and an architecture, as Terraform spells them.
type platform string

var platforms = []platform{"darwin_amd64", "darwin_arm64", "linux_amd64", "linux_arm64", "windows_amd64", "windows_arm64"}

func (p platform) split() (system, architecture string) {
	system, architecture, _ = strings.Cut(string(p), "_")
	return system, architecture
}

func (p platform) is(system string) bool { return strings.HasPrefix(string(p), system+"_") }

func (p platform) env() []string {
	system, architecture := p.split()
	return []string{"GOOS=" + system, "GOARCH=" + architecture, "CGO_ENABLED=0"}
}

// Without the commit in it, a program built from an archive of the sources equals one built from a clone.
var buildFlags = []string{"-trimpath", "-buildvcs=false"}

func linkerFlags(version string) string { return "-s -w -X main.version=" + version }

// product is a program, and what goes with it.
type product struct {
	name, main string
}

var (
	provider = product{"terraform-provider-dibs", "."}
	command  = product{"dibs", "./cmd/dibs"}
)

const manifestSource = "terraform-registry-manifest.json"

func (p product) file(version, suffix string) string { return p.name + "_" + version + "_" + suffix }
func (p product) checksums(version string) string    { return p.file(version, "SHA256SUMS") }
func (p product) manifest(version string) string     { return p.file(version, "manifest.json") }

func (p product) archive(version string, target platform) string {
	return p.file(version, string(target)+".zip")
}

func (p product) program(version string, target platform) string {
	name := p.name
	if p == provider {
		name += "_v" + version
	}
	if target.is("windows") {
		name += ".exe"
	}
	return name
}

// member is a file in an archive, and the file that it is a copy of.
type member struct {
	name, source string
	mode         fs.FileMode
}

// extras is what an archive holds besides its program.
func (p product) extras(target platform) []member {
	members := []member{{"LICENSE", "LICENSE", 0o644}, {"NOTICES.txt", noticesSource, 0o644}}
	if p == provider {
		return members
	}
	for _, script := range []string{"dibs.bash", "dibs.fish", "dibs.ps1", "dibs.zsh"} {
		members = append(members, member{"completions/" + script, ".tools/completions/" + script, 0o644})
	}
	if target.is("linux") {
		members = append(members, member{"dibs.service", "packaging/dibs.service", 0o644})
	}
	return members
}
