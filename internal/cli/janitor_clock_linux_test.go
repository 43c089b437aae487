//go:build robustness

package cli_test

import (
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
)

// These are subtests of TestRunOnTheRealClock.

func cleansInOrderAndMarksFailuresDown(r runner) {
	t := r.t
	r.usedBoards("good", "exits", "slow", "crashes")
	const script = `echo $DIBS_INSTANCE
		case $DIBS_INSTANCE in exits) exit 3;; crashes) kill -KILL $$;;
		slow) trap 'exit 0' TERM; sleep 120 & wait;; esac`
	result := r.janitor("--once --timeout 10s", script).start().end().Expect(t, 1, "3 instances could not be cleaned")
	if result.Stdout != "good\nexits\nslow\ncrashes\n" {
		t.Errorf("got %q", result.Stdout)
	}
	for name, reason := range map[string]string{"exits": "status 3", "crashes": "SIGKILL", "slow": "timeout of 10s"} {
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

func takesOverFromAKilledJanitor(r runner) {
	t := r.t
	r.usedBoards("board-1", "board-2")
	first := r.janitor("--lease 20s --parallel 2", stubbornTree).start()
	daemons := []int{first.daemon(), first.daemon()}
	firstLease := r.board("board-2").Cleaning.Janitor.Until.Add(time.Second)

	second := r.janitor("--lease 20s", "echo $DIBS_INSTANCE").start()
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

func stopsCleaningWhenTheWorkIsLost(r runner) {
	r.usedBoards("board-1")
	j := r.janitor("--once --lease 20s", stubbornTree).start()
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
	j := r.janitor("--lease 20s", "test -e tried && exit; touch tried; "+stubbornTree).start()
	daemon := j.daemon()
	server.Kill()
	waitUntil(r.t, "the command has gone", func() bool { return !alive(daemon) })
	goneAt := time.Now()
	if board := r.board("board-1"); !board.Cleaning.Janitor.WorksAt(goneAt) {
		r.t.Errorf("the command outlasted its lease: %+v", board.Cleaning.Janitor)
	}
	server.Start()
	waitUntil(r.t, "the board is ready", func() bool { return r.board("board-1").Status == api.Available })
	j.must(j.Process.Signal(syscall.SIGINT))
	j.expectStopped(0, "not renewed in time")
}
