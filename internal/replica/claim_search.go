package replica

import (
	"errors"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/verify"
)

const (
	// maxSearchesPerWrite is how often other writes may take the hardware that a search has found before the
	// write is told to try again later. No search ever runs in full under the lock.
	maxSearchesPerWrite = 8
	// maxSearchesBeforeQueueing is how often a claim with a wait searches again, in case room has come during its
	// last search, before it joins the queue and is tried there.
	maxSearchesBeforeQueueing = 2
)

// errSearchOutside asks the writer to leave the lock, run its search, and submit the write again.
var errSearchOutside = errors.New("the search continues outside the lock")

// claimSearch is the search for one write's hardware. It lasts from one try at the write to the next.
type claimSearch struct {
	// These say what to search next, or what was searched last.
	state    *state.State
	question state.Search
	revision int64
	bodyID   int64

	runs   int
	answer queue.Decision
	// overtaken is set if the database changed between the last search and the last try at the write.
	overtaken bool
}

// run searches in full. The caller must not have the lock.
func (c *claimSearch) run() {
	c.answer = c.state.Search(c.question, queue.Full)
	c.state = nil
	c.runs++
}

// Placer finds hardware for the write that is being decided, and is the only way in which creates, edits and
// renewals do. For a change to a claim, bodyID is that of its record; an answer that was found for another
// version of the claim is not used.
func (t *Txn) Placer(bodyID int64) state.Placer {
	return func(s *state.State, question state.Search) ([]api.Hold, error) {
		search, revision := t.search, t.tx.Current().Revision
		hasAnswer := search.runs > 0 && search.bodyID == bodyID
		search.overtaken = hasAnswer && search.revision != revision
		if hasAnswer && search.answerStands(s, question) {
			return state.Outcome(search.answer)
		}

		decision := s.Search(question, queue.Quick)
		if !decision.Unfinished {
			return state.Outcome(decision)
		}
		if search.runs == maxSearchesPerWrite {
			return nil, api.Errorf(api.Unavailable, "Fleet is changing too fast",
				"This claim takes a long search, and %d times other claims took the hardware that it had found. "+
					"Nothing was changed. Try again.", maxSearchesPerWrite)
		}
		search.state = s.Clone()
		search.question = question
		search.revision = revision
		search.bodyID = bodyID
		return nil, errSearchOutside
	}
}

// answerStands reports whether the answer from outside the lock can be used on the state as it is now.
func (c *claimSearch) answerStands(s *state.State, question state.Search) bool {
	if c.answer.Refusal == nil {
		return verify.Check(s.Ledger(), question.Request, c.answer.Holds) == nil
	}
	// A refusal was true at some moment of the request, which is all that a refusal promises. But a claim that
	// would queue on it had better have the room that came meanwhile.
	wouldQueue := state.Queues(question.Request.Demand.Lease, c.answer.Refusal)
	return !wouldQueue || !c.overtaken || c.runs >= maxSearchesBeforeQueueing
}
