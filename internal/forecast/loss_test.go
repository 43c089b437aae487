package forecast_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func needsCommandLine(t *testing.T) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("the provider reads -replace from Terraform's command line only on Linux")
	}
}

func TestAReplacementWithARivalInTheQueueIsWarnedOf(t *testing.T) {
	t.Parallel()
	needsCommandLine(t)
	fleet, w := asMember(t, claim("a", 8, `project = "ml"`, `wait = "0s"`), dibstest.Node("gpu-01", "H100", 8))
	w.Apply()
	fleet.MustReserve("H100:8", dibstest.Named("skunkworks"), dibstest.Detached("1h"))
	plan(t, w).isQuiet()
	p := plan(t, w, "-replace=dibs_reservation.a").warns("may lose its hardware", "1 waiter of other projects")
	p.checks(3, "1 waiter of other projects")
	expectNo(t, p.output, "skunkworks")

	w.Env = fleet.Env()
	plan(t, w, "-replace=dibs_reservation.a").
		warns("may lose its hardware (busy)", "you have neither", `"skunkworks"`).checks(2, "(busy)")
	w.Fail(acctest.Says("Destruction complete", "(busy)"), "apply", "plan.out")
}

func TestANamedClaimUnderCreateBeforeDestroyIsWarnedOf(t *testing.T) {
	t.Parallel()
	needsCommandLine(t)
	w := eightCards(t).Workspace(claim("a", 2, `name = "a"`, createsFirst))
	w.Apply()
	p := plan(t, w, "-replace", "dibs_reservation.a").
		warns("is set, this replacement fails", `"a" already exists`, `if_exists = "take_over"`)
	p.checks(2, "Name already taken")
}

func TestDestroyingOrReplacingAHeldInstanceIsWarnedOf(t *testing.T) {
	t.Parallel()
	needsCommandLine(t)
	fleet := acctest.New(t)
	w := fleet.Workspace(inventory + claim("a", 4, `name = "mine"`))
	w.Apply()
	plan(t, w, "-destroy").isQuiet()
	plan(t, w, "-replace=dibs_resource_instance.i").
		warns("Instance in use (in_use)", "To replace the", `held by reservation "mine"`).checks(2, "(in_use)")

	fleet.MustReserve("H100:1", dibstest.Named("theirs"))
	p := plan(t, w, "-destroy").warns("Instance in use (in_use)", `held by reservation "theirs".`)
	p.checks(2, "(in_use)")
	if count := strings.Count(p.output, "Warning"); count != 1 {
		t.Errorf("got %d warnings:\n%s", count, p.output)
	}
	w.Run("taint", "dibs_resource_instance.i")
	plan(t, w).warns("Instance in use (in_use)", "To replace the")
}

func TestAPlanSaysWhoReleasedAClaimAndWhy(t *testing.T) {
	t.Parallel()
	fleet, w := asMember(t, claim("a", 1, `name = "train"`), dibstest.Node("gpu-01", "H100", 8))
	w.Apply()
	id := dibstest.All[api.Reservation](fleet)[0].ID
	if err := client.Release[api.Reservation](t.Context(), fleet.Client, id, "PDU swap\x1b[2J"); err != nil {
		t.Fatal(err)
	}
	plan(t, w).warns("released outside Terraform", `"train" was released at`, `by "DIBS_ADMIN_TOKEN"`,
		`was: "PDU swap\x1b[2J" Its hardware`).checks(0)
}

func TestATakeOverIsJudgedWithWhatTerraformKnowsOfTheState(t *testing.T) {
	t.Parallel()
	needsCommandLine(t)
	first := claim("a", 8, `name = "train"`, `wait = "0s"`, takesOver, createsFirst)
	fleet, w := asMember(t, first, dibstest.Node("gpu-01", "H100", 8))
	w.Apply()
	w.Write("more.tf", claim("b", 8, `name = "train"`, takesOver))
	plan(t, w).warns("take over an existing claim", "give one of them another name")
	w.Write("more.tf", "")

	own := w.Env["DIBS_TOKEN"]
	w.Env["DIBS_TOKEN"] = dibstest.Create(fleet, api.Token{Name: "bot", Role: api.Member, Project: new("ml")}).Secret
	plan(t, w, "-replace=dibs_reservation.a").warns("another owner's claim").checks(2, `belongs to "ci"`)

	w.Env["DIBS_TOKEN"] = own
	clitest.Shell{Env: w.Env}.Must(t, "reserve", "H100:8", "--name", "train", "--if-exists", "take_over")
	successor := dibstest.All[api.Reservation](fleet)[0].ID
	output := w.Run("plan")
	expectSays(t, output, "Claim was taken over", "went to the claim with the id "+successor)
	expectNo(t, output, "reason given")
}
