package cli_test

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestAFirstStartPrintsATokenOnceEvenOnAUsedDatabase(t *testing.T) {
	t.Parallel()
	shell := clitest.Shell{Env: dibstest.LocalFile.New(t, dibstest.Node("gpu-01", "H100", 8)).Env()}
	first := shell.Start(t, "serve", "--listen", "127.0.0.1:0")
	_, _, secret, _ := first.Line(), first.Line(), strings.TrimSpace(first.Line()), first.Line()
	shell.Must(t, "token", "list", "--endpoint", strings.TrimPrefix(first.Line(), "Listening on "), "--token", secret)
	if log := first.Interrupt().Expect(t, 0, "msg=serving", "msg=stopping").Stderr; strings.Contains(log, secret) {
		t.Errorf("the log has the token:\n%s", log)
	}

	second := shell.Start(t, "serve", "--listen", "127.0.0.1:0")
	endpoint, noToken := strings.CutPrefix(second.Line(), "Listening on ")
	if !noToken {
		t.Fatalf("a second start printed %q", endpoint)
	}
	shell.Must(t, "token", "list", "--endpoint", endpoint, "--token", secret)
}

func TestServeTakesItsTokenAndCertificateAsGiven(t *testing.T) {
	t.Parallel()
	certFile, keyFile := dibstest.Certificate(t)
	running := clitest.Shell{Env: map[string]string{"DIBS_ADMIN_TOKEN": "short\n"}}.Start(t,
		"serve", "--database", dibstest.SQLite.Database(t), "--listen", "127.0.0.1:0",
		"--tls-cert", certFile, "--tls-key", keyFile, "--log-level", "debug")
	endpoint := strings.TrimPrefix(running.Line(), "Listening on ")
	env := map[string]string{connect.EnvEndpoint: endpoint, connect.EnvToken: "short", connect.EnvCAFile: certFile}
	clitest.Shell{Env: env}.Must(t, "events")
	running.Interrupt().Expect(t, 0, "short enough to guess", "url=https://", `route="GET /v1/events" status=200`)
}
