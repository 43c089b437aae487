package fleetview_test

import "github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"

// These are short names for what the tests use most of the harness.
var (
	cards      = coretest.Cards
	gpu        = coretest.GPU
	group      = coretest.Group
	h100Server = coretest.H100Server
	h100s      = coretest.H100s
	hour       = coretest.Hour
	hours      = coretest.Hours
	inRack     = coretest.InRack
	noon       = coretest.Noon
	server     = coretest.Server
)
