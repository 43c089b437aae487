package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// These are subtests of TestRun.

// janitor prepares a dibs janitor for the boards, which runs a shell script in a folder of its own.
func (r runner) janitor(flags, script string) *runningJob {
	j := r.command("", "")
	j.Args = slices.Concat(j.Args[:1], strings.Fields("janitor --type board "+flags), []string{"sh", "-c", script})
	j.Dir = r.t.TempDir()
	return j
}

func (r runner) board(name string) api.ResourceInstance {
	return dibstest.Find[api.ResourceInstance](r.Fleet, name)
}

// usedBoards adds boards that await cleaning, the first for longest.
func (r runner) usedBoards(names ...string) {
	r.addUnusedBoards(slices.Sorted(slices.Values(names))...)
	r.use(names...)
}

func (r runner) expectGivenBack(name string) {
	r.t.Helper()
	if board := r.board(name); board.Status != api.Uncleaned || board.Cleaning.Janitor != nil {
		r.t.Errorf("%s is %s, with %+v", name, board.Status, board.Cleaning)
	}
}

func givesAJanitorAttributesAsTextAndNoToken(r runner) {
	t := r.t
	r.usedBoards("board-1")
	dibstest.Edit(r.Fleet, "board", func(board *api.ResourceType) {
		board.Attributes = append(board.Attributes, api.Attribute{Name: "usb-id"}, api.Attribute{Name: "usb_id"})
	})
	attributes := map[string]string{"port": `$(touch x); "`, "note": "a\nb=`touch x`", "usb-id": "1", "usb_id": "2"}
	dibstest.Edit(r.Fleet, "board-1", func(i *api.ResourceInstance) { i.Attributes = attributes })
	r.serve()
	j := r.janitor("--once", "env -0")
	j.Env = append(j.Env, "DIBS_ADMIN_TOKEN=secret", "DIBS_ATTRIBUTE_STALE=1")
	got := map[string]string{}
	for variable := range strings.SplitSeq(j.start().end().Expect(t, 0, "would share it").Stdout, "\x00") {
		name, value, _ := strings.Cut(variable, "=")
		got[name] = value
	}
	attributes["rev"] = "c"
	all, err := json.Marshal(attributes)
	j.must(err)
	for name, want := range map[string]string{
		"DIBS_INSTANCE": "board-1", "DIBS_INSTANCE_TYPE": "board", "DIBS_ATTRIBUTES": string(all),
		"DIBS_ATTRIBUTE_PORT": attributes["port"], "DIBS_ATTRIBUTE_NOTE": attributes["note"], "DIBS_ATTRIBUTE_REV": "c",
		"DIBS_ATTRIBUTE_USB_ID": "", "DIBS_ATTRIBUTE_STALE": "", "DIBS_TOKEN": "", "DIBS_ADMIN_TOKEN": "",
	} {
		if got[name] != want {
			t.Errorf("%s is %q, want %q", name, got[name], want)
		}
	}
	if files, _ := os.ReadDir(j.Dir); len(files) > 0 {
		t.Errorf("a value was run: %v", files)
	}

	secret := r.Must(t, "token", "create", "ci", "--project", "default")
	member := r.janitor("--token "+strings.TrimSpace(secret), "true")
	member.start().end().Expect(t, 1, "(forbidden)")
}

func marksNothingDownForACommandThatCannotStart(r runner) {
	r.usedBoards("board-1", "board-2")
	j := r.janitor("", "")
	script := filepath.Join(j.Dir, "reflash")
	j.must(os.WriteFile(script, []byte("#!/bin/no-such-shell\n"), 0o700))
	j.Args = append(j.Args[:len(j.Args)-3], script)
	j.start().end().Expect(r.t, 126, "could not be started", script)
	r.expectGivenBack("board-1")
	r.expectGivenBack("board-2")
}

func givesTheWorkBackWhenInterrupted(r runner) {
	r.usedBoards("board-1")
	j := r.janitor("--lease 20s", stubbornTree).start()
	j.daemon()
	j.must(j.Process.Signal(syscall.SIGTERM))
	j.expectStopped(0, "still awaits cleaning")
	r.expectGivenBack("board-1")

	// Ctrl-C reaches the whole process group, and the command fails by it.
	j = r.janitor("--once", "echo started; exec sleep 120").start()
	j.line()
	j.must(syscall.Kill(-j.Process.Pid, syscall.SIGINT))
	j.expectStopped(130)
	r.expectGivenBack("board-1")
}

func warnsOnceOfADegradedBooking(r runner) {
	start := time.Now().Add(3 * time.Second)
	booking := r.MustReserve("H100:8", dibstest.Booked(start, "1h"))
	r.Down(r.host, 0)
	j := r.start("--in "+booking.ID, "true")
	for _, result := range []clitest.Result{r.do("wait --active " + booking.ID), j.end()} {
		if strings.Count(result.Expect(r.t, 0).Stderr, "is degraded") != 1 {
			r.t.Errorf("got\n%s", result.Stderr)
		}
	}
}
