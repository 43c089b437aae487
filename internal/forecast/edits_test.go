package forecast_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

const (
	takesOver    = `if_exists = "take_over"`
	createsFirst = "lifecycle { create_before_destroy = true }"
)

// report checks a plan, and decodes the report.
func (p planned) report() forecast.Report {
	p.t.Helper()
	return clitest.Decode[forecast.Report](p.t, p.Run(p.t, "check", "-", "--json").Stdout)
}

func TestAPlanSaysWhichPartMovesAndWhy(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t, dibstest.Node("a", "H100", 4), dibstest.Node("b", "H100", 8))
	held := fleet.MustReserve("H100:8")
	w := fleet.Workspace(claim("r", 2, `name = "r"`))
	w.Apply()
	dibstest.Delete[api.Reservation](fleet.Fleet, held.ID)

	const why = `Part 0 of the request "default" on "a" would move, because what is now asked for does not fit`
	w.Write("main.tf", claim("r", 6, `name = "r"`, "allow_move = false"))
	plan(t, w).warns("Update would move hardware", why, "allow_move = true").checks(2, why)

	w.Write("main.tf", claim("r", 6, `name = "r"`))
	p := plan(t, w).warns("Apply will move hardware", why, "allow_move = false")
	p.checks(0, "dibs_reservation.r (update) fits", why)
	if moves := p.report().Changes[0].Moves; len(moves) != 1 || moves[0].Cause != api.MovedBySize {
		t.Errorf("got %+v", moves)
	}
}

func TestATakeOverNeedsNoRoomAndSaysWhoseClaimItTakes(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	leftover := fleet.MustReserve("H100:6", dibstest.Named("train"), func(r *api.Reservation) {
		r.Origin, r.Requests[0].Name = new("ci/other"), new("old")
	})
	fleet.MustReserve("H100:8", dibstest.Detached("1h"))
	w := fleet.Workspace(claim("a", 4, `name = "train"`, takesOver, createsFirst))
	p := plan(t, w).warns("take over an existing claim", `the origin "ci/other"`)
	p.checks(0, "H100 2 6 4 4", `the origin "ci/other"`)
	if got := p.report().Changes[0].TakesOver; got != leftover.ID {
		t.Errorf("takes_over is %q", got)
	}
	w.Env["DIBS_ORIGIN"] = "ci/other"
	expectNo(t, w.Apply(), "Warning")
	plan(t, w, "-replace=dibs_reservation.a").checks(0, "H100 4 4 4 4")
}

// machines declares an instance of eight cards for each name, under a key.
func machines(nameByKey string) string {
	return strings.Replace(inventory, `"gpu-01"`, "each.value\nfor_each = "+nameByKey, 1)
}

func TestARenameThatChangesTheKeyShowsTheMovedBlockThatMendsIt(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t)
	w := fleet.Workspace(machines(`{ old = "old" }`))
	w.Apply()
	fleet.MustReserve("H100:8")

	w.Write("main.tf", machines(`{ new = "new" }`))
	const block = "moved {\nfrom = dibs_resource_instance.%[1]s[\"old\"]\nto = dibs_resource_instance.%[1]s[\"new\"]\n}"
	p := plan(t, w).warns("Instance in use", "granted twice", fmt.Sprintf(block, "LABEL"))
	p.checks(2, "(in_use)", fmt.Sprintf(block, "i"))

	w.Write("moved.tf", fmt.Sprintf(block, "i"))
	plan(t, w).isQuiet().checks(0)
	w.Write("more.tf", claim("a", 1, "depends_on = [dibs_resource_instance.i]"))
	plan(t, w).warns("(busy)", `"new" has 0 H100 cards`).checks(2, `"new" has 0 H100 cards`)
}
