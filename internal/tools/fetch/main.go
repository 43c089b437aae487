// Fetch installs one version of a program into a folder, on a machine that has only Go.
//
// Usage:
//
//	fetch [-release] PACKAGE VERSION PREFIX
//
// The programs end up in PREFIX/bin. They come from conda-forge or, with -release, from HashiCorp's
// release site where that can be reached. Nothing is unpacked before its checksum is verified, and a
// download that fails verification is an error, not a reason to try the other source.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"time"
)

const timeout = 10 * time.Minute

// A pin is one version of a package.
type pin struct{ name, version string }

func (p pin) String() string { return p.name + " " + p.version }

type installer struct {
	releaseSite string // empty: do not try it
	releaseKey  string // empty: HashiCorp's own
	channel     string
	micromamba  string // empty: not installed
	log         io.Writer
}

func main() {
	release := flag.Bool("release", false, "try HashiCorp's release site before conda-forge")
	flag.Parse()
	if flag.NArg() != 3 {
		fmt.Fprintln(os.Stderr, "usage: fetch [-release] PACKAGE VERSION PREFIX")
		os.Exit(2)
	}
	in := installer{channel: "https://conda.anaconda.org/conda-forge", log: os.Stderr}
	if *release {
		in.releaseSite = "https://releases.hashicorp.com"
	}
	if path, err := exec.LookPath("micromamba"); err == nil {
		in.micromamba = path
	}

	p := pin{flag.Arg(0), flag.Arg(1)}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := in.install(ctx, p, flag.Arg(2))
	stop()
	if err != nil {
		fmt.Fprintf(os.Stderr, "Cannot install %s: %v\n", p, err)
		os.Exit(1)
	}
}

func (in installer) install(ctx context.Context, p pin, prefix string) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	if in.releaseSite != "" {
		err := in.reachRelease(ctx, p)
		if err == nil {
			fmt.Fprintf(in.log, "Installing %s from %s into %s\n", p, in.releaseSite, prefix)
			return in.fromRelease(ctx, p, prefix)
		}
		fmt.Fprintf(in.log, "The release site cannot be reached: %v\n", err)
	}
	fmt.Fprintf(in.log, "Installing %s from conda-forge into %s\n", p, prefix)
	if in.micromamba != "" {
		return in.withMicromamba(ctx, p, prefix)
	}
	return in.fromChannel(ctx, p, prefix)
}

// get returns the body of a successful response.
func get(ctx context.Context, url string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode != http.StatusOK {
		resp.Body.Close()
		return nil, fmt.Errorf("%s answered %s", url, resp.Status)
	}
	return resp.Body, nil
}
