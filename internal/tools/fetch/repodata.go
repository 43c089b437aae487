package main

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"
)

// A build is one file's entry in a channel's index.
type build struct {
	Name    string   `json:"name"`
	Version string   `json:"version"`
	Number  int      `json:"build_number"`
	Depends []string `json:"depends"`
	SHA256  string   `json:"sha256"`

	file string
}

// needs lists the packages that must be installed too. Names such as __glibc stand for the system itself.
func (b build) needs() []string {
	return slices.DeleteFunc(slices.Clone(b.Depends), func(name string) bool { return strings.HasPrefix(name, "__") })
}

// platform is conda's name for this system.
func platform() string {
	switch system := runtime.GOOS + "-" + runtime.GOARCH; system {
	case "linux-amd64":
		return "linux-64"
	case "linux-arm64":
		return "linux-aarch64"
	case "darwin-amd64":
		return "osx-64"
	case "darwin-arm64":
		return "osx-arm64"
	default:
		return system
	}
}

// findBuild returns the latest build of a pin. The index runs to hundreds of megabytes, so it is read as a stream.
func findBuild(ctx context.Context, folder string, p pin) (build, error) {
	body, err := get(ctx, folder+"/repodata.json.zst")
	if err != nil {
		return build{}, err
	}
	defer body.Close()
	index, err := zstd.NewReader(body)
	if err != nil {
		return build{}, err
	}
	defer index.Close()

	var best build
	err = eachBuild(json.NewDecoder(index), func(b build) {
		if b.Name == p.name && b.Version == p.version && b.Number >= best.Number {
			best = b
		}
	})
	switch {
	case err != nil:
		return build{}, fmt.Errorf("reading the index of %s: %w", folder, err)
	case best.file == "":
		return build{}, fmt.Errorf("%s has no such package; check scripts/tools.txt", folder)
	}
	return best, nil
}

// eachBuild visits the entries for .conda files, and passes over those of the older format.
func eachBuild(index *json.Decoder, visit func(build)) error {
	return eachKey(index, func(section string) error {
		if !strings.HasPrefix(section, "packages") {
			return index.Decode(new(json.RawMessage))
		}
		return eachKey(index, func(file string) error {
			b := build{file: file}
			err := index.Decode(&b)
			if err == nil && strings.HasSuffix(file, ".conda") {
				visit(b)
			}
			return err
		})
	})
}

// eachKey reads a JSON object, calling readValue to consume the value of each key.
func eachKey(d *json.Decoder, readValue func(key string) error) error {
	if _, err := d.Token(); err != nil {
		return err
	}
	for d.More() {
		key, err := d.Token()
		if err != nil {
			return err
		}
		if err := readValue(fmt.Sprint(key)); err != nil {
			return err
		}
	}
	_, err := d.Token()
	return err
}
