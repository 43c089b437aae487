package datasources_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

func TestAMissingProjectMayBeOneThatAMemberCannotSee(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(`data "dibs_project" "other" { name = "speech" }`)
	w.Fail(acctest.Says(`There is no project "speech"`, "A member's token sees only its own project"), "plan")
}
