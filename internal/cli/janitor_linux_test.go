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

func cleansInOrderAndMarksFailuresDown(r runner) {
	t := r.t
	r.usedBoards("good", "exits", "slow", "crashes")
	const script = `echo $DIBS_INSTANCE
		case $DIBS_INSTANCE in exits) exit 3;; crashes) kill -KILL $$;;
		slow) trap 'exit 0' TERM; sleep 40 & wait;; esac`
	result := r.janitor("--once --timeout 2s", script).start().end().Expect(t, 1, "3 instances could not be cleaned")
	if result.Stdout != "good\nexits\nslow\ncrashes\n" {
		t.Errorf("got %q", result.Stdout)
	}
	for name, reason := range map[string]string{"exits": "status 3", "crashes": "SIGKILL", "slow": "timeout of 2s"} {
		if board := r.board(name); board.Down == nil || !strings.Contains(board.Down.Reason, reason) {
			t.Errorf("%s has %+v, want %q", name, board.Down, reason)
		}
	}
	r.Up("exits")
	printed := r.janitor("--once --json", "echo noise").start().end().Expect(t, 0, "noise").Stdout
	if got := clitest.Decode[api.ResourceInstance](t, printed); got.Name != "exits" || got.Status != api.Available {
		t.Errorf("got %+v", got)
	}
	r.prints("show --instance good", "Status: available")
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

func takesOverFromAKilledJanitor(r runner) {
	t := r.t
	r.usedBoards("board-1", "board-2")
	first := r.janitor("--lease 4s --parallel 2", stubbornTree).start()
	daemons := []int{first.daemon(), first.daemon()}
	firstLease := r.board("board-2").Cleaning.Janitor.Until.Add(time.Second)

	second := r.janitor("--lease 4s", "echo $DIBS_INSTANCE").start()
	waitUntil(t, "the first lease would have ended", func() bool { return time.Now().After(firstLease) })
	r.do("ready board-1").Expect(t, 1, "Janitor at work")
	if !alive(daemons[0]) || !alive(daemons[1]) || r.board("board-2").Status != api.Uncleaned {
		t.Fatal("the first janitor did not keep its work")
	}

	first.must(first.Process.Kill())
	first.expectStopped(-1)
	waitUntil(t, "its commands have gone", func() bool { return !slices.ContainsFunc(daemons, alive) })
	if board := r.board("board-1"); board.Status != api.Uncleaned {
		t.Errorf("got %+v", board)
	}
	if cleaned := second.line() + " " + second.line(); len(cleaned) != len("board-1 board-2") {
		t.Errorf("got %q", cleaned)
	}
	for _, name := range []string{"board-1", "board-2"} {
		waitUntil(t, name+" is ready", func() bool { return r.board(name).Status == api.Available })
	}
	second.must(second.Process.Signal(syscall.SIGTERM))
	second.expectStopped(0)
}

func givesTheWorkBackWhenInterrupted(r runner) {
	r.usedBoards("board-1")
	j := r.janitor("--lease 10s", stubbornTree).start()
	j.daemon()
	j.must(j.Process.Signal(syscall.SIGTERM))
	j.expectStopped(0, "still awaits cleaning")
	r.expectGivenBack("board-1")

	// Ctrl-C reaches the whole process group, and the command fails by it.
	j = r.janitor("--once", "echo started; exec sleep 40").start()
	j.line()
	j.must(syscall.Kill(-j.Process.Pid, syscall.SIGINT))
	j.expectStopped(130)
	r.expectGivenBack("board-1")
}

func stopsCleaningWhenTheWorkIsLost(r runner) {
	r.usedBoards("board-1")
	j := r.janitor("--once --lease 6s", stubbornTree).start()
	j.daemon()
	board := r.board("board-1")
	_, err := r.Client.MarkReady(r.t.Context(), board.ID, api.ReadyRequest{Janitor: board.Cleaning.Janitor.ID})
	j.must(err)
	j.expectStopped(1, "no longer this janitor's")
	r.prints("show --instance board-1", "Status: available")
}

func stopsCleaningInAnOutageAndGoesOnAfterIt(r runner) {
	r.usedBoards("board-1")
	server := r.serve()
	j := r.janitor("--lease 4s", "test -e tried && exit; touch tried; "+stubbornTree).start()
	daemon := j.daemon()
	server.Kill()
	waitUntil(r.t, "the command has gone", func() bool { return !alive(daemon) })
	if board := r.board("board-1"); !board.Cleaning.Janitor.WorksAt(time.Now()) {
		r.t.Errorf("the command outlasted its lease: %+v", board.Cleaning.Janitor)
	}
	server.Start()
	waitUntil(r.t, "the board is ready", func() bool { return r.board("board-1").Status == api.Available })
	j.must(j.Process.Signal(syscall.SIGINT))
	j.expectStopped(0, "not renewed in time")
}

func warnsAJobOfEachChangeInHealth(r runner) {
	j := r.start("--gpu 1 --ttl 4s --name job", "echo started; exec sleep 40")
	j.line()
	// After two renewals, dibs run has seen a change at least once.
	awaitTwoRenewals := func() {
		for range 2 {
			before := r.reservation("show job").ExpiresAt
			waitUntil(r.t, "it is renewed", func() bool { return r.reservation("show job").ExpiresAt.After(before) })
		}
	}
	r.Down(r.host, 0)
	awaitTwoRenewals()
	r.do("repair job").Expect(r.t, 1, "cannot follow")
	r.prints("repair job --force", "default[0]")
	stderr := j.end().Expect(r.t, 124, "was changed or repaired").Stderr
	if strings.Count(stderr, "is degraded") != 1 || !strings.Contains(stderr, "Xid 79") {
		r.t.Errorf("got\n%s", stderr)
	}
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
