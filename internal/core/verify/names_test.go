package verify_test

import "github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"

// These are short names for what the tests use most of the harness.
var (
	cards     = coretest.Cards
	inRack    = coretest.InRack
	server    = coretest.Server
	wantError = coretest.WantError
)
