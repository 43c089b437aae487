// Command terraform-provider-dibs serves the dibs provider to Terraform and OpenTofu.
package main

import (
	"flag"
	"log"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/buildinfo"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/provider"
)

// version is set by the linker.
var version string

func main() {
	debug := flag.Bool("debug", false, "wait for Terraform to attach, for use with a debugger")
	flag.Parse()
	if err := provider.Serve(buildinfo.Version(version), *debug); err != nil {
		log.Fatal(err)
	}
}
