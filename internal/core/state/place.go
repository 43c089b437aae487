package state

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/verify"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Search is a question for the scheduler.
type Search struct {
	Request ledger.Request
	// Ticket, unless zero, puts the request ahead of the waiters of its priority with higher tickets.
	Ticket int64
}

// Placer answers a search with holds or an error. It lets the service run a long search outside the database's
// lock. The state does not trust it: whatever holds it gives are verified.
type Placer func(s *State, search Search) ([]api.Hold, error)

// Search asks the scheduler, on this state.
func (s *State) Search(search Search, effort queue.Effort) queue.Decision {
	return s.QueueAt(search.Request.Now).Place(search.Request, search.Ticket, effort)
}

// Outcome is the holds or the refusal of a decision that has finished.
func Outcome(decision queue.Decision) ([]api.Hold, error) {
	if decision.Refusal != nil {
		return nil, decision.Refusal
	}
	return decision.Holds, nil
}

// place finds verified holds for a request.
func (s *State) place(c Context, search Search) ([]api.Hold, error) {
	holds, err := s.ask(c, search)
	if err != nil {
		return nil, err
	}
	return holds, s.verify(search.Request, holds)
}

// checkKeeps says why a claim may not keep its very holds for the window that it asks for.
func (s *State) checkKeeps(c Context, search Search, holds []api.Hold) error {
	if _, err := s.ask(c, search); err != nil {
		return err
	}
	return s.verify(search.Request, holds)
}

func (s *State) ask(c Context, search Search) (holds []api.Hold, err error) {
	if c.Place == nil {
		holds, err = Outcome(s.Search(search, queue.Full))
	} else {
		holds, err = c.Place(s, search)
	}
	if api.HasCode(err, api.Infeasible) {
		return nil, s.withUnreadableInventory(api.ErrorOf(err))
	}
	if api.HasCode(err, api.OverQuota) {
		if project, _ := s.Named(api.KindProject, search.Request.Project); project.Problem != "" {
			return nil, unreadable(project)
		}
	}
	return holds, err
}

// verify checks the scheduler's answer once more, with code that it does not share, before it becomes an event.
func (s *State) verify(request ledger.Request, holds []api.Hold) error {
	err := verify.Check(s.ledger, request, holds)
	if err == nil {
		return nil
	}
	for _, hold := range holds {
		if instance, _ := s.Named(api.KindResourceInstance, hold.Instance); instance.Problem != "" {
			return unreadable(instance)
		}
	}
	return api.Errorf(api.Internal, "Fault in the scheduler",
		"A placement failed its check, so nothing was granted. Please report this: %v", err)
}

// withUnreadableInventory adds to a refusal the unreadable instances, which the scheduler takes to be drained.
func (s *State) withUnreadableInventory(refusal *api.Error) *api.Error {
	var names []string
	for _, object := range s.unreadable {
		if object.Kind == api.KindResourceInstance {
			names = append(names, spell.Quote(object.Name))
		}
	}
	if len(names) == 0 {
		return refusal
	}
	slices.Sort(names)
	noted := *refusal
	noted.Detail += "\nAn instance that this version of dibs cannot read counts as drained until it is corrected: " +
		spell.AndMore(names, ledger.MaxNamed) + "."
	return &noted
}
