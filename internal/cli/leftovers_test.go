package cli_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func from(origin string) func(*api.Reservation) {
	return func(r *api.Reservation) { r.Origin = &origin }
}

// stateWith is the JSON of a state that has one reservation, in a module.
func stateWith(r api.Reservation) string {
	return fmt.Sprintf(`{"format_version": "1.0", "values": {"root_module": {"child_modules": [{"resources": [
		{"address": "module.m.dibs_reservation.r", "type": "dibs_reservation", "values": {"id": %q, "origin": %q}},
		{"address": "module.m.other.r", "type": "other", "values": {"id": 7}}]}]}}}`, r.ID, *r.Origin)
}

func TestLeftoversAreTheOldLiveClaimsOfOneOriginThatTheStateLacks(t *testing.T) {
	d := oneNode(t)
	d.Clock.Set(time.Now())
	d.Stdin = stateWith(d.MustReserve("H100:1", from("ci")))
	gang := dibstest.Create(d.Fleet, api.ResourceGroup{
		Claim: api.Claim{Name: new("gang"), Origin: new("ci")}, Bundles: []api.Bundle{{"GPU/H100/count": 2}},
	})
	inGang := func(r *api.Reservation) { r.ResourceGroup = &gang.ID }
	d.MustReserve("H100:1", dibstest.Named("inner"), from("ci"), inGang)
	d.MustReserve("H100:1", dibstest.Named("foreign"), from("laptop"))
	d.MustReserve("H100:1", dibstest.Named("by-hand"))
	d.MustReserve("H100:3", dibstest.Named("expired"), from("ci"), dibstest.TTL("1h"))
	d.MustReserve("H100:3", dibstest.Named("just-granted"), from("ci"), dibstest.Detached("1d"))
	d.MustReserve("H100:8", dibstest.Named("waiting"), from("ci"), dibstest.Detached("1d"))
	d.Clock.Advance(65 * time.Minute)

	d.lists("leftovers - --origin ci", "inner gang")
	d.do("leftovers - --origin ci").Expect(t, 0, "Passed over 2 claims")
	d.lists("leftovers - --origin ci --older-than 5m", "inner just-granted gang")
	d.do("leftovers -").Expect(t, 0, "The state lacks no live claim", `have the origin "ci"`)
	d.do("leftovers - --origin=").Expect(t, 1, "The origin is empty")
	d.do("leftovers - --older-than soon").Expect(t, 1, "--older-than")
	d.prints("show foreign", "Origin: laptop")

	d.Shell.Env["DIBS_ORIGIN"] = "ci"
	d.lists("leftovers - --release", "inner gang")
	d.lists("leftovers - --older-than 0s", "just-granted")
}

func TestLeftoversReleasesNothingOnInputThatMayNotBeItsState(t *testing.T) {
	d := oneNode(t)
	here, err := connect.DefaultOrigin(func(string) string { return "" })
	if err != nil {
		t.Fatal(err)
	}
	d.MustReserve("H100:1", dibstest.Named("mine"), from(here))
	whole := stateWith(d.MustReserve("H100:1", dibstest.Named("theirs"), from("elsewhere")))
	for input, cause := range map[string]string{
		"":                       "The file is empty",
		"{}":                     "no format_version",
		"null":                   "no format_version",
		whole[:len(whole)/2]:     "not one whole JSON object",
		whole + whole:            "not one whole JSON object",
		whole:                    "may be the wrong state",
		`{"lineage": "x"}`:       "as Terraform stores it",
		`{"planned_values": {}}`: "This is a plan",

		`{"format_version": "2.0"}`:                "Upgrade dibs",
		`{"format_version": "1.0", "valid": true}`: `the key "valid"`,
		`{"format_version": "1.0", "values": {}}`:  "no root_module",

		strings.Replace(whole, `"id"`, `"di"`, 1): "has no id",
	} {
		d.Stdin = input
		d.do("leftovers - --release --older-than 0s").Expect(t, 1, cause)
	}
	d.Stdin = `{"format_version": "1.0"}`
	d.Shell.Env["DIBS_ORIGIN"] = here
	d.do("leftovers - --release --older-than 0s").Expect(t, 1, "Nothing was released", "--allow-empty-state")
	d.lists("leftovers - --older-than 0s", "mine")
	d.lists("leftovers - --release --older-than 0s --allow-empty-state", "mine")
}

func TestAMemberLearnsNothingOfAnotherProjectsOrigin(t *testing.T) {
	d := twoProjects(t)
	d.MustReserve("H100:5", dibstest.Named("secret"), from("hidden-host"))
	d.MustReserve("H100:5", from("hidden-host"), dibstest.Detached("1h"))
	token := clitest.Decode[api.Token](t, d.do("token create m --role member --project ml --json").Expect(t, 0).Stdout)
	d.Shell.Env["DIBS_TOKEN"] = token.Secret
	d.Stdin = `{"format_version": "1.0"}`

	d.lists("leftovers - --origin hidden-host --older-than 0s --release", "")
	const takeOver = "reserve H100:8 --name secret --if-exists take_over"
	for _, line := range []string{"list", "queue", "events", "status", takeOver} {
		if result := d.do(line + " --json"); strings.Contains(result.Stdout+result.Stderr, "hidden-host") {
			t.Errorf("dibs %s tells the origin: %+v", line, result)
		}
	}
}

func TestReserveTakesOverAClaimOnlyIfAsked(t *testing.T) {
	d := oneNode(t)
	dibstest.Create(d.Fleet, dibstest.Node("gpu-02", "H100", 8))
	old := d.reservation("reserve H100:8 --name train --instance gpu-01")
	d.do("reserve H100:8 --name train").Expect(t, 1, "already exists", "--if-exists take_over")
	d.do("reserve H100:8 --if-exists take_over").Expect(t, 1, "Set --name too")
	d.do("reserve H100:8 --name train --if-exists take-over").Expect(t, 1, `Did you mean "take_over"?`)
	d.do("reserve H100:8 --name train --if-exists take_over --instance gpu-02 --allow-move=false").
		Expect(t, 1, `Part 0 of the request "default" on "gpu-01" would move`)
	d.prints("reserve H100:8 --name train --if-exists take_over --allow-move=false", "gpu-01", "May move: no")
	d.do("show "+old.ID).Expect(t, 3)
	d.prints("events --object train", "taken over by the claim")
}
