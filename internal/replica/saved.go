package replica

import (
	"context"
	"encoding/json"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fairshare"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// ReadSaved reads what a state needs besides its objects.
func ReadSaved(ctx context.Context, db store.Reader, head store.Head) (state.Saved, error) {
	saved := state.Saved{Clock: head.Clock, PastUse: map[string]fairshare.Past{}}
	bodies, err := db.PastUse(ctx)
	if err != nil {
		return saved, err
	}
	for project, body := range bodies {
		var past fairshare.Past
		if json.Unmarshal([]byte(body), &past) == nil { // A damaged row only forgives what the project has used.
			saved.PastUse[project] = past
		}
	}
	if head.PlansVersion > 0 {
		saved.Plans, err = readPlans(ctx, db, queue.Queue{}, 0)
	}
	return saved, err
}

// readPlans reads every plan. It takes those that have not changed since a version from a queue at that version.
func readPlans(ctx context.Context, db store.Reader, known queue.Queue, version int64) (map[string]queue.Plan, error) {
	rows, err := db.Plans(ctx, version)
	plans := make(map[string]queue.Plan, len(rows))
	for _, row := range rows {
		var plan queue.Plan
		if unchanged := known.Plan(row.ID); row.Body == "" && unchanged != nil {
			plans[row.ID] = *unchanged
		} else if json.Unmarshal([]byte(row.Body), &plan) == nil { // A waiter with a damaged plan gets a new one.
			plans[row.ID] = plan
		}
	}
	return plans, err
}

// save stores how the plans and the past use differ from those of the state on which the transaction began.
func (t *Txn) save(base *state.State) error {
	if err := t.savePlans(base.Queue()); err != nil {
		return err
	}
	before, after := base.PastUse(), t.State.PastUse()
	for project, past := range after {
		if stored, has := before[project]; has && stored == past {
			continue
		}
		body, err := json.Marshal(past)
		if err != nil {
			return err
		}
		t.tx.SetPastUse(project, string(body))
	}
	for project := range before {
		if _, has := after[project]; !has {
			t.tx.SetPastUse(project, "")
		}
	}
	return nil
}

func (t *Txn) savePlans(before queue.Queue) error {
	after := t.State.Queue()
	bodies := map[string]string{}
	for id, plan := range after.Plans() {
		if plan == before.Plan(id) {
			continue
		}
		body, err := json.Marshal(plan)
		if err != nil {
			return err
		}
		bodies[id] = string(body)
	}
	for id := range before.Plans() {
		if after.Plan(id) == nil {
			bodies[id] = ""
		}
	}
	if isFirst := t.tx.Current().PlansVersion == 0 && after.Len() > 0; isFirst || len(bodies) > 0 {
		t.tx.ChangePlans(bodies)
	}
	return nil
}
