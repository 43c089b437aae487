package cli_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestEventsShowsTheLatestInOrder(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("gpu-01", "H100", 8))
	fleet.MustReserve("H100:1", dibstest.Named("train"))
	dibstest.Delete[api.Reservation](fleet, "train")
	shell := clitest.Shell{Env: fleet.Env()}
	for flags, want := range map[string][]int64{
		"": {1, 2, 3, 4}, "--limit 2": {3, 4}, "--limit 0": {1, 2, 3, 4}, "--after 1": {2, 3, 4}, "--after 4": nil,
		"--object gpu-01": {2}, "--kind resource_type": {1}, "--project default": {3, 4},
	} {
		var got []int64
		for _, event := range clitest.Decode[[]api.Event](t, shell.Must(t, strings.Fields("events --json "+flags)...)) {
			got = append(got, event.Revision)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", flags, got, want)
		}
	}
	printed := shell.Must(t, "events")
	if !strings.HasSuffix(strings.Join(strings.Fields(printed), " "), "deleted reservation default train") {
		t.Errorf("got\n%s", printed)
	}
}

func TestEventsFollowsUntilInterrupted(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("gpu-01", "H100", 8))
	following := clitest.Shell{Env: fleet.Env()}.Start(t, "events", "--follow", "--limit", "1")
	header, old := following.Line(), following.Line()
	fleet.MustReserve("H100:1", dibstest.Named("train"))
	fresh, column := following.Line(), strings.Index(header, "NAME")
	if old[column:] != "gpu-01" || fresh[column:] != "train" {
		t.Errorf("got\n%s\n%s\n%s", header, old, fresh)
	}
	following.Interrupt().Expect(t, 0)
}

func TestEventsSaysWhoForcedAReleaseAndFiltersByActionAndActor(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("gpu-01", "H100", 8))
	fleet.MustReserve("H100:1", dibstest.Named("done"))
	fleet.MustReserve("H100:1", dibstest.Named("stuck"))
	fleet.Down("gpu-01")
	shell := clitest.Shell{Env: fleet.Env()}
	shell.Must(t, "release", "done", "--reason", "finished")
	shell.Must(t, "release", "stuck", "--force", "--reason", "PSU swap")

	released := clitest.Decode[[]api.Event](t, shell.Must(t, "events", "--json", "--action", "deleted"))
	if len(released) != 2 || released[0].Forced || !released[1].Forced || released[1].Reason != "PSU swap" {
		t.Fatalf("got %+v", released)
	}
	actor := released[1].Actor
	withoutPrefix := actor[strings.Index(actor, ":")+1:]
	for _, name := range []string{actor, withoutPrefix} {
		printed := shell.Must(t, "events", "--actor", name)
		want := "Force-released by " + actor + ": PSU swap"
		if !strings.Contains(printed, want) || strings.Contains(printed, "degraded") {
			t.Errorf("--actor %s gave\n%s", name, printed)
		}
	}
	shell.Run(t, "events", "--action", "released").Expect(t, 1, "A release is deleted")
	shell.Run(t, "events", "--action=").Expect(t, 1, "--action is empty")
	shell.Run(t, "events", "--actor=").Expect(t, 1, "--actor is empty")
}

func TestEventsWrapsTheDetailsThatDoNotFitATerminal(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("gpu-01", "H100", 8))
	shell := clitest.Shell{Env: fleet.Env(), Columns: 150}
	long := strings.Repeat("The fan has failed. ", 10)
	shell.Must(t, "down", "gpu-01", "--card", "0", "--reason", "hot")
	shell.Must(t, "down", "gpu-01", "--card", "1", "--reason", long)

	printed := shell.Must(t, "events")
	for line := range strings.SplitSeq(printed, "\n") {
		if len(line) > shell.Columns {
			t.Errorf("wider than the terminal: %s", line)
		}
	}
	if !strings.Contains(printed, "gpu-01  GPU card 0: hot\n") ||
		!strings.HasSuffix(withoutSpaces(printed), withoutSpaces(long)) {
		t.Errorf("got\n%s", printed)
	}
}
