package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const noticesSource = ".tools/NOTICES.txt"

const noticesPreface = `The programs of dibs contain code from these Go modules, each under the terms that follow its name.
The command "go mod download MODULE@VERSION" fetches the sources of any of them.
They also contain Go's runtime and standard library, whose terms are those of golang.org/x/sys below.
`

var (
	legalFile  = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)\b`)
	sourceFile = regexp.MustCompile(`\.(go|sh)$`)
)

// dependency is a package of another module, and the folders of both.
type dependency struct{ module, moduleDir, dir string }

// writeNotices gathers the licences that must go with the programs. One text serves both, on every platform.
func writeNotices(ctx context.Context) error {
	var all []dependency
	for _, target := range platforms {
		found, err := dependencies(ctx, target)
		if err != nil {
			return err
		}
		all = append(all, found...)
	}
	text, err := notices(all)
	if err != nil {
		return err
	}
	return os.WriteFile(noticesSource, text, 0o644)
}

func dependencies(ctx context.Context, target platform) ([]dependency, error) {
	const format = "{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}}\t{{.Dir}}\t{{$.Dir}}{{end}}{{end}}"
	listing, err := goCommand(ctx, target, "list", "-deps", "-buildvcs=false", "-f", format, provider.main, command.main).Output()
	if err != nil {
		return nil, fmt.Errorf("listing the dependencies for %s: %w", target, err)
	}
	var found []dependency
	for line := range strings.Lines(string(listing)) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		found = append(found, dependency{fields[0], fields[1], fields[2]})
	}
	return found, nil
}

// notices has each legal file once, under its module's name and version.
func notices(all []dependency) ([]byte, error) {
	paths := map[string]string{}
	for _, d := range all {
		files, err := d.legalFiles()
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			paths[d.module+filepath.ToSlash(strings.TrimPrefix(file, d.moduleDir))] = file
		}
	}
	text := []byte(noticesPreface)
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		content, err := os.ReadFile(paths[name])
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "\n======== %s\n\n%s\n", name, content)
	}
	return text, nil
}

// legalFiles looks from the package up to the root of its module, since code that a module has copied keeps a licence of its own.
func (d dependency) legalFiles() ([]string, error) {
	var files []string
	for dir := d.dir; len(dir) >= len(d.moduleDir); dir = filepath.Dir(dir) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !entry.IsDir() && legalFile.MatchString(entry.Name()) && !sourceFile.MatchString(entry.Name()) {
				files = append(files, filepath.Join(dir, entry.Name()))
			}
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no licence in %s. Find out whether it may be distributed", d.module, d.moduleDir)
	}
	return files, nil
}
