package cli_test

import (
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestListAndReleasePickBothKindsByLabel(t *testing.T) {
	d := oneNode(t)
	gang := dibstest.Create(d.Fleet, api.ResourceGroup{
		Claim:   api.Claim{Name: new("gang"), Labels: map[string]string{"job": "1"}, TTL: new("1d")},
		Bundles: []api.Bundle{{"GPU/H100/count": 2}},
	})
	inGang := func(r *api.Reservation) { r.ResourceGroup, r.Labels = &gang.ID, gang.Labels }
	d.MustReserve("H100:1", dibstest.Named("inner"), inGang)
	d.prints("reserve H100:1 --name other -l job=2")
	d.prints("reserve H100:1 --name brief -l job=2 --ttl 1m")
	d.Clock.Advance(time.Hour)
	d.prints("list --json", `"kind": "resource_group"`, `"bundles"`)
	d.prints("renew gang", "Kind: resource_group", "0 gpu-01 H100[0,1]")
	d.lists("list", "gang inner other")
	d.lists("list --all --label job=2", "other brief")
	d.lists("list --label job", "gang inner other")
	d.lists("release --label job=", "")
	d.do("release --label=").Expect(t, 1, "has no key")
	d.do("release").Expect(t, 1, "Say what to release")
	d.do("release other gangs").Expect(t, 3, `Did you mean "gang"?`)
	d.do("release gang").Expect(t, 1, "(in_use)", "inner")
	d.lists("release --label job=1 --dry-run", "gang inner")
	d.lists("release --label job=1", "inner gang")
	d.lists("release --expired", "brief")
	d.lists("list --all", "other")
}

func twoProjects(t *testing.T) daily {
	t.Parallel()
	mode := dibstest.Mode{Engine: dibstest.Chosen(t).Engine, Network: true}
	d := dailyOn(t, mode.New(t, dibstest.Node("gpu-01", "H100", 8)))
	dibstest.Create(d.Fleet, api.Project{Name: "ml"})
	d.prints("reserve H100:1 -l ci=1 --name train")
	d.prints("reserve H100:1 -l ci=1 --name train --project ml")
	d.prints("reserve H100:1 -l ci=1 --name eval --project ml")
	return d
}

func TestAnAdminReleasesOtherProjectsClaimsOnlyByForce(t *testing.T) {
	d := twoProjects(t)
	d.do("release train eval").Expect(t, 1, `belongs to the project "ml"`, "--force")
	d.do("release "+d.reservation("show eval").ID).Expect(t, 1, "--force")
	d.do("release eval --force").Expect(t, 1, "--force needs --reason")
	d.do("release -l ci --all-projects").Expect(t, 1, "--all-projects needs --force")
	d.do("release -l ci").Expect(t, 0, "Left alone 2 matching claims")
	d.lists("list --project ml", "train eval")
	d.lists("release eval --force --reason repairs", "eval")
	d.prints("events --object eval --json", `"reason": "repairs"`)
	d.lists("release -l ci --all-projects --force --reason moving", "train")
	d.lists("list", "")
}

func TestAMemberWorksInTheProjectOfItsToken(t *testing.T) {
	d := twoProjects(t)
	token, err := d.Client.CreateToken(t.Context(), api.Token{Name: "ci", Role: api.Member, Project: new("ml")})
	if err != nil {
		t.Fatal(err)
	}
	member := dailyOn(t, d.Fleet)
	member.Shell.Env[connect.EnvToken] = token.Secret
	member.lists("release train", "train")
	member.lists("release -l ci --all-projects --force --reason mine", "eval")
	d.prints("list", "train reservation default active H100:1 gpu-01")
}
