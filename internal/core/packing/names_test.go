package packing_test

import "github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"

// These are short names for what the tests use most of the harness.
var (
	cards      = coretest.Cards
	device     = coretest.Device
	gpu        = coretest.GPU
	group      = coretest.Group
	h100       = coretest.H100
	h100Server = coretest.H100Server
	portion    = coretest.Portion
	server     = coretest.Server
	wantLayout = coretest.WantLayout
)
