package state_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func bundlesOf(cards ...int) string {
	var bundles []string
	for _, count := range cards {
		bundles = append(bundles, fmt.Sprintf("{'GPU/H100/count': %d}", count))
	}
	return "'bundles': [" + strings.Join(bundles, ", ") + "]"
}

func startsAt(minute int) string {
	return fmt.Sprintf("'starts_at': '%s', %s", minutes(minute).Format(time.RFC3339), ttl("1h"))
}

func TestAnEditTellsWhichPartsItMovesAndWhyOrIsRefusedForThem(t *testing.T) {
	t.Parallel()
	const spread, onN0 = "'strategy': 'STRICT_SPREAD'", "'selector': {'instance': 'n0'}"
	for name, test := range map[string]struct {
		before, rival, after string
		cause                api.MoveCause
		code                 api.Code
	}{
		"grows in place":    {before: bundlesOf(1), after: bundlesOf(4)},
		"reordered":         {before: bundlesOf(1, 2), after: bundlesOf(2, 1, 1)},
		"rule already kept": {before: bundlesOf(1, 1), after: bundlesOf(1, 1) + ", 'colocate_by': 'rack'"},
		"size": {
			before: bundlesOf(2), rival: bundlesOf(2) + ", " + onN0, after: bundlesOf(3),
			cause: api.MovedBySize, code: api.Busy,
		},
		"selector": {
			before: bundlesOf(2), after: bundlesOf(2) + ", 'selector': {'instance': 'n1'}",
			cause: api.MovedBySelector, code: api.Conflict,
		},
		"strategy": {
			before: bundlesOf(1, 1), after: bundlesOf(1, 1) + ", " + spread,
			cause: api.MovedByStrategy, code: api.Conflict,
		},
		"colocation": {
			before: bundlesOf(1, 1) + ", " + spread, after: bundlesOf(1, 1) + ", 'colocate_by': 'rack'",
			cause: api.MovedByColocation, code: api.Conflict,
		},
		"start": {
			before: bundlesOf(4) + ", " + startsAt(60), rival: bundlesOf(4) + ", " + onN0 + ", " + startsAt(180),
			after: bundlesOf(4) + ", " + startsAt(180),
			cause: api.MovedByStart, code: api.Busy,
		},
		"other parts": {
			before: bundlesOf(1, 1) + ", " + spread, after: bundlesOf(1, 1, 4),
			cause: api.MovedByOtherParts, code: api.Busy,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFleet(t)
			f.server("n0", "H100", 4, "'attributes': {'rack': 'r0'}")
			f.server("n1", "H100", 4, "'attributes': {'rack': 'r1'}")
			f.ask("gang", test.before)
			if test.rival != "" {
				f.ask("rival", test.rival)
			}
			strict := f.fork()
			refusal := strict.edit("gang", test.after, "'allow_move': false")
			f.must(f.edit("gang", test.after))
			moves := f.lastEvent("gang", api.ActionUpdated).Moves
			if test.cause == "" {
				f.must(refusal)
				coretest.WantSame(t, len(moves), 0)
				return
			}
			if len(moves) != 1 || moves[0].Cause != test.cause {
				t.Fatalf("the moves are %+v", moves)
			}
			had := strict.claim("gang").Holds[moves[0].Part.Index]
			coretest.WantSame(t, moves[0].Instance, had.Instance)
			if had.Instance == f.claim("gang").Holds[moves[0].Part.Index].Instance {
				t.Errorf("%+v has not moved", moves[0])
			}
			coretest.WantError(t, refusal, test.code)
			coretest.WantSame(t, api.ErrorOf(refusal).Facts.Moves, moves)
		})
	}
}

func TestALargeGangWhoseRacksHaveChangedGetsAnotherStartWithoutAMove(t *testing.T) {
	t.Parallel()
	f := newFleet(t)
	for i := range 6 {
		f.server(fmt.Sprint("n", i), "H100", 4, "'attributes': {'rack': 'r0'}")
	}
	gang := bundlesOf(1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1) + ", 'colocate_by': 'rack', 'allow_move': false"
	f.ask("gang", gang, startsAt(60))
	f.server(f.claim("gang").Holds[0].Instance, "H100", 4, "'attributes': {'rack': 'r1'}")
	f.must(f.edit("gang", gang, startsAt(120)))
}
