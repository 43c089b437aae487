package cli_test

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

var served = dibstest.Mode{Engine: dibstest.SQLite, Network: true}

func TestATokenIsCreatedListedAndRevoked(t *testing.T) {
	t.Parallel()
	fleet := served.New(t)
	dibstest.Create(fleet, api.Project{Name: "ml"})
	admin := clitest.Shell{Env: fleet.Env()}
	created := admin.Run(t, "token", "create", "ml-ci", "--project", "ml", "--ttl", "90d").Expect(t, 0, "only once")
	secret := strings.TrimSpace(created.Stdout)
	admin.Must(t, "events", "--token", secret)
	admin.Run(t, "token", "list", "--token", secret).Expect(t, 1, "(forbidden)", "an admin's token")

	listed := admin.Must(t, "token", "list")
	words := strings.Fields(listed)
	hasOneRow := len(words) == 14 && strings.Join(words[7:10], " ") == "ml-ci member ml"
	if !hasOneRow || words[11] <= words[10] || words[13] != "ml-ci" || strings.Contains(listed, secret) {
		t.Errorf("got\n%s", listed)
	}
	admin.Run(t, "token", "revoke", "ml-ci").Expect(t, 0, "Revoked")
	admin.Run(t, "events", "--token", secret).Expect(t, 1, "(unauthenticated)")
	admin.Run(t, "token", "revoke", "ml-ci").Expect(t, 1, `no token "ml-ci"`)
}

func TestALeakedSecretRevokesItsTokenAndIsNotRepeated(t *testing.T) {
	t.Parallel()
	admin := clitest.Shell{Env: served.New(t).Env()}
	created := admin.Run(t, "token", "create", "board", "--role", "viewer").Expect(t, 0, "never expires")
	secret := strings.TrimSpace(created.Stdout)
	admin.Run(t, "token", "revoke", secret).Expect(t, 0, `Revoked the token "board"`)
	again := admin.Run(t, "token", "revoke", secret).Expect(t, 1, "(not_found)")
	if strings.Contains(again.Stderr, secret) {
		t.Errorf("the error has the secret: %s", again.Stderr)
	}
}

func TestWhoeverCanOpenTheDatabaseCanMakeAToken(t *testing.T) {
	t.Parallel()
	fleet := served.New(t)
	env := map[string]string{connect.EnvEndpoint: fleet.Settings.Endpoint, connect.EnvProject: "ml"}
	shell := clitest.Shell{Env: env}
	printed := shell.Must(t, "token", "create", "rescue", "--role", "admin", "--database", fleet.Database, "--json")
	token := clitest.Decode[api.Token](t, printed)
	listed := clitest.Decode[[]api.Token](t, shell.Must(t, "token", "list", "--token", token.Secret, "--json"))
	if len(listed) != 1 || listed[0].ID != token.ID {
		t.Errorf("got %+v", listed)
	}
}

func TestMistakesWithTokensSayWhatToDo(t *testing.T) {
	t.Parallel()
	shell := clitest.Shell{Env: served.New(t).Env()}
	shell.Run(t, "token", "delete", "x").Expect(t, 1, "create, list or revoke")
	shell.Run(t, "token", "create").Expect(t, 1, "a name for the token")
	shell.Run(t, "token", "create", "ci").Expect(t, 1, "one project")
	shell.Run(t, "token", "create", "ci", "--role", "admin", "--project", "default").
		Expect(t, 1, "--project: ", "reaches every project")
	shell.Run(t, "token", "create", "ci", "--role", "admin", "--ttl", "").Expect(t, 1, "not a duration")
	shell.Run(t, "token", "list", "--database", dibstest.SQLite.Database(t)).Expect(t, 1, "no database at")
}
