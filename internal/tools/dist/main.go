// Dist builds the files of a release into dist/. Run it as `make dist`, which checks the version and
// writes the completion scripts and the notices first.
//
// Usage:
//
//	dist VERSION [OS_ARCH...]
//	dist -notices
//
// The same sources, version and release of Go give the same bytes, in any folder and at any time. The
// folder is also a filesystem mirror for Terraform. A build that fails leaves the earlier one whole.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
)

const (
	output = "dist"
	// mirror is where Terraform's packed layout has the archives of terraform.local/dibs/dibs.
	mirror = "terraform.local/dibs/dibs"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 {
		log.Fatal("usage: dist VERSION [OS_ARCH...], or dist -notices")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1], os.Args[2:])
	stop()
	if err != nil {
		log.Fatalf("Cannot build the release: %v", err)
	}
}

func run(ctx context.Context, version string, names []string) error {
	if version == "-notices" {
		return writeNotices(ctx)
	}
	chosen, err := choosePlatforms(names)
	if err != nil {
		return err
	}
	work, err := os.MkdirTemp(".tools", "dist-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(work)

	r := release{version: version, platforms: chosen, dir: filepath.Join(work, output), program: filepath.Join(work, "program")}
	if err := r.build(ctx); err != nil {
		return err
	}
	if err := os.RemoveAll(output); err != nil {
		return err
	}
	if err := os.Rename(r.dir, output); err != nil {
		return err
	}
	log.Printf("Version %s is in %s/, which is also a mirror for terraform init -plugin-dir.", version, output)
	return nil
}

// choosePlatforms reads linux_amd64, or linux/amd64 as Go spells it. No names mean all.
func choosePlatforms(names []string) ([]platform, error) {
	if len(names) == 0 {
		return platforms, nil
	}
	var chosen []platform
	for name := range strings.FieldsSeq(strings.NewReplacer(",", " ", "/", "_").Replace(strings.Join(names, " "))) {
		if !slices.Contains(platforms, platform(name)) {
			return nil, fmt.Errorf("there is no platform %q. Set PLATFORMS to some of %s", name, platforms)
		}
		chosen = append(chosen, platform(name))
	}
	slices.Sort(chosen)
	return slices.Compact(chosen), nil
}

// release is one run's work.
type release struct {
	version   string
	platforms []platform
	// dir gets the results, and program is where each one lies between its link and its archive.
	dir, program string
}

func (r release) build(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Join(r.dir, mirror), 0o755); err != nil {
		return err
	}
	providers, err := r.archives(ctx, provider)
	if err != nil {
		return err
	}
	for _, name := range providers {
		if err := copyFile(filepath.Join(r.dir, name), filepath.Join(r.dir, mirror, name)); err != nil {
			return err
		}
	}
	manifest := provider.manifest(r.version)
	if err := copyFile(manifestSource, filepath.Join(r.dir, manifest)); err != nil {
		return err
	}
	// The Terraform Registry refuses checksums of any other file, so the command has a list of its own.
	if err := writeChecksums(r.dir, provider.checksums(r.version), append(providers, manifest)); err != nil {
		return err
	}
	commands, err := r.archives(ctx, command)
	if err != nil {
		return err
	}
	return writeChecksums(r.dir, command.checksums(r.version), commands)
}

// archives builds a product for each platform, and returns the names of the files.
func (r release) archives(ctx context.Context, p product) ([]string, error) {
	var names []string
	for _, target := range r.platforms {
		name := p.archive(r.version, target)
		log.Print("Building ", name)
		if err := r.compile(ctx, p, target); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		members := append([]member{{p.program(r.version, target), r.program, 0o755}}, p.extras(target)...)
		if err := writeZip(filepath.Join(r.dir, name), members); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, nil
}

func (r release) compile(ctx context.Context, p product, target platform) error {
	args := slices.Concat([]string{"build", "-o", r.program, "-ldflags", linkerFlags(r.version)}, buildFlags, []string{p.main})
	return goCommand(ctx, target, args...).Run()
}

func goCommand(ctx context.Context, target platform, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	// Go's defaults, whatever the user has set. An empty value would let those of `go env -w` through.
	cmd.Env = slices.Concat(os.Environ(), target.env(), []string{"GOFLAGS=-mod=readonly", "GOWORK=off", "GOAMD64=v1", "GOARM64=v8.0"})
	cmd.Stderr = os.Stderr
	return cmd
}
