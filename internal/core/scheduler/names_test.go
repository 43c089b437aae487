package scheduler_test

import "github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"

// These are short names for what the tests use most of the harness.
var (
	cards      = coretest.Cards
	device     = coretest.Device
	gpu        = coretest.GPU
	group      = coretest.Group
	h100       = coretest.H100
	h100Server = coretest.H100Server
	h100s      = coretest.H100s
	hours      = coretest.Hours
	inRack     = coretest.InRack
	layout     = coretest.Layout
	noon       = coretest.Noon
	portion    = coretest.Portion
	server     = coretest.Server
	wantError  = coretest.WantError
	wantLayout = coretest.WantLayout
	whole      = coretest.Whole
)
