package store

import "context"

// The plans of waiters and the past use of projects follow from events, but are too costly to work out again.
// So they are stored beside the objects, in the same commits, and make no events of their own.

// PlanRow is the plan of one waiter.
type PlanRow struct {
	ID string
	// Body is JSON. It is empty if the plan has not changed since the version that was asked about.
	Body string
}

// Plans reads every plan, with the bodies of those that have changed since a [Head.PlansVersion].
func (r Reader) Plans(ctx context.Context, since int64) ([]PlanRow, error) {
	fields := func(row *PlanRow) []any { return []any{&row.ID, &row.Body} }
	return collect(ctx, r, fields, "SELECT id, CASE WHEN version > $1 THEN body ELSE '' END FROM plans", since)
}

// ChangePlans stores the bodies of some plans, by id, and removes those whose bodies are empty.
// Even with none, it records that the queue has been planned.
func (tx *Tx) ChangePlans(bodies map[string]string) {
	const upsert = "INSERT INTO plans (id, version, body) VALUES ($1, $2, $3) " +
		"ON CONFLICT (id) DO UPDATE SET version = excluded.version, body = excluded.body"
	tx.head.PlansVersion = tx.found.PlansVersion + 1
	tx.changed = true
	for id, body := range bodies {
		if body == "" {
			tx.queue("", statement{"DELETE FROM plans WHERE id = $1", []any{id}})
		} else {
			tx.queue("", statement{upsert, []any{id, tx.head.PlansVersion, body}})
		}
	}
}

// PastUse reads the past use of every project, as JSON by project.
func (r Reader) PastUse(ctx context.Context) (map[string]string, error) {
	type row struct{ project, body string }
	fields := func(use *row) []any { return []any{&use.project, &use.body} }
	rows, err := collect(ctx, r, fields, "SELECT project, body FROM past_use")
	bodies := make(map[string]string, len(rows))
	for _, use := range rows {
		bodies[use.project] = use.body
	}
	return bodies, err
}

// SetPastUse stores the past use of a project, or removes it if the body is empty.
func (tx *Tx) SetPastUse(project, body string) {
	const upsert = "INSERT INTO past_use (project, body) VALUES ($1, $2) " +
		"ON CONFLICT (project) DO UPDATE SET body = excluded.body"
	if body == "" {
		tx.queue("", statement{"DELETE FROM past_use WHERE project = $1", []any{project}})
	} else {
		tx.queue("", statement{upsert, []any{project, body}})
	}
}
