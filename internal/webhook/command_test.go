package webhook_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
)

func TestTheCommandsCreateTestListResumeAndDeleteAWebhook(t *testing.T) {
	t.Parallel()
	l := newLab(t)
	shell := clitest.Shell{Env: l.Env(), Stdin: l.receiver.URL + "\r\n", Hooks: connect.Hooks{Now: l.Clock.Now}}
	run := func(line string, status int, phrases ...string) clitest.Result {
		t.Helper()
		result := shell.Run(t, strings.Fields(line)...).Expect(t, status, phrases...)
		expectHidden(t, line, result.Stdout+result.Stderr)
		return result
	}

	run("webhook create chat", 1, "either --url or --url-file")
	run("webhook create chat --url-file "+l.receiver.URL, 1, "cannot be read")
	run("webhook create chat --url-file "+os.DevNull, 1, "is empty")
	// Windows PowerShell saves text as UTF-16.
	shell.Stdin, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(shell.Stdin)
	created := run("webhook create chat --url-file - --events created,expired", 0, "shown only once", "dibs serve")
	run("webhook test chat", 1, "401 Unauthorized")
	l.receiver.SetSecret(strings.TrimSpace(created.Stdout))
	run("webhook test chat", 0, "accepted the test message")

	l.reserve("a")
	l.receiver.AnswerWith(http.StatusServiceUnavailable)
	l.send()
	run("webhook list", 0, `The webhook "chat" needs attention`, "503")
	run("webhook list --json", 0)
	run("status", 0, `The webhook "chat" needs attention`, "503")

	l.receiver.AnswerWith(http.StatusOK)
	run("webhook resume chat --json", 0)
	l.send()
	l.expect("webhook.test", "reservation.created a")
	run("webhook delete chat --json", 0)
	run("webhook test chat", 1, `There is no webhook "chat"`)
}
