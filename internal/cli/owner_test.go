package cli_test

import (
	"maps"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// ownersTeam is a served fleet with the project ml, which has owners_only, and shells for an admin and two members.
type ownersTeam struct {
	*dibstest.Fleet
	admin, ada, grace clitest.Shell
}

func newOwnersTeam(t *testing.T) ownersTeam {
	t.Helper()
	fleet := served.New(t, dibstest.Node("gpu-01", "H100", 8))
	fleet.Clock.Set(time.Now())
	dibstest.Create(fleet, api.Project{Name: "ml", OwnersOnly: new(true)})
	member := func(name, owner string) clitest.Shell {
		token := dibstest.Create(fleet, api.Token{Name: name, Role: api.Member, Project: new("ml"), Owner: &owner})
		env := maps.Clone(fleet.Env())
		env[connect.EnvToken] = token.Secret
		return clitest.Shell{Env: env}
	}
	admin := clitest.Shell{Env: fleet.Env()}
	return ownersTeam{Fleet: fleet, admin: admin, ada: member("ada", `LAB\ada`), grace: member("grace", "grace")}
}

// expectClaimNames runs a command under --json, and checks the names of the claims that it prints.
func expectClaimNames(t *testing.T, shell clitest.Shell, want string, args ...string) {
	t.Helper()
	var names []string
	for _, claim := range clitest.Decode[[]struct{ Name string }](t, shell.Must(t, append(args, "--json")...)) {
		names = append(names, claim.Name)
	}
	if got := strings.Join(names, " "); got != want {
		t.Errorf("dibs %s gave %q, want %q", strings.Join(args, " "), got, want)
	}
}

func TestClaimsArePickedAndHandedOverByOwner(t *testing.T) {
	t.Parallel()
	s := newOwnersTeam(t)
	s.ada.Must(t, "reserve", "H100:1", "--name", "a")
	s.ada.Run(t, "reserve", "H100:1", "--owner", "grace").Expect(t, 1, "(forbidden)", "Remove --owner")
	s.admin.Run(t, "reserve", "H100:1", "--owner", "").Expect(t, 1, "--owner", "empty")
	s.admin.Must(t, "reserve", "H100:1", "--name", "g", "--owner", "grace", "--project", "ml")
	expectClaimNames(t, s.ada, "a", "list", "--mine")
	expectClaimNames(t, s.ada, "g", "list", "--owner", "grace")
	s.ada.Run(t, "list", "--owner", "").Expect(t, 1, "empty")
	s.ada.Run(t, "list", "--mine", "--owner", "grace").Expect(t, 1, "one of them")
	for _, args := range [][]string{{"list"}, {"show", "--instance", "gpu-01"}} {
		if printed := s.grace.Must(t, args...); !strings.Contains(printed, ` LAB\ada`) {
			t.Errorf("no owner in\n%s", printed)
		}
	}
	if printed := s.grace.Must(t, "status"); !strings.Contains(printed, "OWNERS-ONLY") {
		t.Errorf("no owners_only in\n%s", printed)
	}

	s.ada.Run(t, "hand-over", "a", "--to", "grace").Expect(t, 1, "an admin's token")
	s.ada.Run(t, "hand-over", "a", "--to", "grace", "--dry-run").Expect(t, 1, "an admin's token")
	s.admin.Run(t, "hand-over", "a", "missing", "--to", "grace").Expect(t, 3, "No such claim")
	s.admin.Run(t, "hand-over", "a", "--to", "grase", "--dry-run").Expect(t, 0, "No token has the owner", `"grace"`)
	expectClaimNames(t, s.admin, "a", "hand-over", "--owner", `LAB\ada`, "--to", "grace")
	expectClaimNames(t, s.grace, "a g", "release", "--mine")
}

func TestAMemberReleasesOnlyItsOwnClaimsUnderOwnersOnly(t *testing.T) {
	t.Parallel()
	s := newOwnersTeam(t)
	reserve := func(name, owner string, option func(*api.Reservation)) api.Reservation {
		return s.MustReserve("H100:1", dibstest.Named(name), dibstest.InProject("ml"), option,
			func(r *api.Reservation) { r.Owner = owner })
	}
	reserve("old-a", `LAB\ada`, dibstest.TTL("1h"))
	reserve("old-g", "grace", dibstest.TTL("1h"))
	reserve("a", `LAB\ada`, from("ci"))
	reserve("g", "grace", from("ci"))
	s.grace.Stdin = stateWith(reserve("kept", "grace", from("ci")))
	s.Clock.Advance(2 * time.Hour)

	s.grace.Run(t, "release", "g", "a").Expect(t, 1, "Another owner's claim")
	s.grace.Run(t, "release", "a", "--dry-run").Expect(t, 1, "Another owner's claim")
	s.grace.Run(t, "release", "--expired", "--dry-run").Expect(t, 0, "Left alone 1 claim of other owners")
	expectClaimNames(t, s.grace, "old-g", "release", "--expired")
	expectClaimNames(t, s.grace, "g", "leftovers", "-", "--origin", "ci", "--release")
	expectClaimNames(t, s.grace, "old-a a kept", "list", "--all")
}

func TestRevokingATokenListsWhatItsOwnerStillHas(t *testing.T) {
	t.Parallel()
	s := newOwnersTeam(t)
	s.ada.Must(t, "reserve", "H100:8", "--name", "train")
	s.ada.Must(t, "reserve", "H100:8", "--name", "next", "--wait", "1h", "--detach")
	root := dibstest.Create(s.Fleet, api.Token{Name: "ada's root", Role: api.Admin, Owner: new(`LAB\ada`)})
	s.admin.Run(t, "token", "revoke", "grace").Expect(t, 0, "no live claim and no other token")
	s.admin.Run(t, "token", "revoke", "ada").Expect(t, 0,
		`"train" of project "ml", held until released`, `"next" of project "ml", waiting`,
		`dibs hand-over --owner 'LAB\ada' --to`, `dibs token revoke 'ada'\''s root'`)

	// The token revokes itself, and can read nothing afterwards.
	revoked := clitest.Decode[struct {
		api.Token
		Claims []api.Holder `json:"owner_claims"`
	}](t, s.admin.Must(t, "token", "revoke", root.ID, "--token", root.Secret, "--json"))
	if revoked.ID != root.ID || len(revoked.Claims) != 2 {
		t.Errorf("got %+v", revoked)
	}
}

func TestTheQueueFitsATerminalAndLosesNothing(t *testing.T) {
	t.Parallel()
	s := newOwnersTeam(t)
	s.ada.Must(t, "reserve", "H100:8", "--name", "train")
	for _, name := range []string{"short", strings.Repeat("long-", 40)} {
		s.grace.Must(t, "reserve", "H100:8", "--name", name, "--wait", "1h", "--detach")
		piped := strings.Split(strings.TrimSpace(s.grace.Must(t, "queue")), "\n")
		reason := piped[len(piped)-1][strings.Index(piped[0], "REASON"):]
		if strings.Contains(piped[0], "OWNER") || !strings.Contains(piped[1], "You can ask") {
			t.Errorf("in a pipe, got %q", piped)
		}
		for _, columns := range []int{30, 80, 2000} {
			terminal := s.grace
			terminal.Columns = columns
			printed := terminal.Must(t, "queue")
			for line := range strings.SplitSeq(printed, "\n") {
				if utf8.RuneCountInString(line) > columns {
					t.Errorf("wider than %d: %s", columns, line)
				}
			}
			for _, want := range []string{name, "grace", reason} {
				if !strings.Contains(withoutSpaces(printed), withoutSpaces(want)) {
					t.Errorf("at %d columns, %q is missing from\n%s", columns, want, printed)
				}
			}
		}
	}
}

func withoutSpaces(text string) string { return strings.Join(strings.Fields(text), "") }
