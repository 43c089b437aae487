package store

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/usage"
)

// Usage is stored for many events at once, by whichever commit finds that due. That costs a grant far less than
// rows of its own would, and makes blocks that are long enough to be quick to read.
const (
	// eventsPerBlock is how many events may wait. To store their usage holds the lock for about 20 ms.
	eventsPerBlock = 512
	// longestUsageDelay is how long they may wait. It is far less than [Retention], so none is pruned first.
	longestUsageDelay = 24 * time.Hour
	// largeBodyBytes is how much JSON one commit may write and leave waiting, so that no later one has much to decode.
	largeBodyBytes = 256 << 10
	// mostChangesPerBlock bounds the memory for a long run of events, as in an upgrade.
	mostChangesPerBlock = 2048
)

// firstUsageFormat is the format that added the tables of usage.
const firstUsageFormat = 2

// storeUsageIfDue is called before a commit. Most commits read nothing for it.
func (tx *Tx) storeUsageIfDue(ctx context.Context) error {
	if tx.bodyBytes > largeBodyBytes {
		return tx.storeUsage(ctx)
	}
	if pruningsBetween(tx.found, tx.head) == 0 {
		return nil
	}
	const query = "SELECT revision, happened_at FROM events WHERE revision > (SELECT usage_revision FROM ledger) " +
		"ORDER BY revision LIMIT 1"
	fields := func(e *Event) []any { return []any{&e.Revision, (*micros)(&e.At)} }
	oldest, err := collect(ctx, tx.Reader, fields, query)
	if err != nil || len(oldest) == 0 {
		return err
	}
	waiting := tx.head.Revision - oldest[0].Revision + 1
	if waiting < eventsPerBlock && tx.head.RealTime().Sub(oldest[0].At) < longestUsageDelay {
		return nil
	}
	return tx.storeUsage(ctx)
}

// storeUsage stores the usage of all events that wait for that.
func (tx *Tx) storeUsage(ctx context.Context) error {
	revision, err := tx.usageRevision(ctx)
	if err != nil {
		return err
	}
	for isFull := true; isFull; {
		var changes []usage.Change
		err := tx.usageChanges(ctx, revision, mostChangesPerBlock, func(next int64, change usage.Change) {
			revision = next
			changes = append(changes, change)
		})
		if err != nil {
			return err
		}
		if err := tx.storeChanges(ctx, changes, revision); err != nil {
			return err
		}
		isFull = len(changes) == mostChangesPerBlock
	}
	const setRevision = "UPDATE ledger SET usage_revision = COALESCE((SELECT max(revision) FROM events), revision)"
	tx.queue("", statement{query: setRevision})
	return nil
}

// storeChanges applies changes to the stored leases, and stores the spans that they end as the block with an id.
func (tx *Tx) storeChanges(ctx context.Context, changes []usage.Change, blockID int64) error {
	before, err := tx.leasesFor(ctx, changes)
	if err != nil {
		return err
	}
	tracker := usage.NewTracker(decodeLeases(before))
	for _, change := range changes {
		tracker.Apply(change)
	}

	if tracker.ResetTo != usage.Never {
		tx.queue("", statement{"UPDATE usage_blocks SET ends_at = $1 WHERE ends_at > $1", []any{tracker.ResetTo}})
	}
	if block, hasSpans := usage.NewBlock(tracker.Ended); hasSpans {
		tx.insertBlock(blockID, block)
	}
	return tx.replaceLeases(before, tracker.Leases)
}

// leasesFor reads the stored leases that some changes may affect.
func (tx *Tx) leasesFor(ctx context.Context, changes []usage.Change) ([]leaseRow, error) {
	var ids []string
	seen := map[string]bool{}
	for _, change := range changes {
		if change.Action == api.ActionReset {
			return collect(ctx, tx.Reader, (*leaseRow).fields, selectLeases)
		}
		if !seen[change.ID] && change.Action != api.ActionCreated {
			ids = append(ids, change.ID)
		}
		seen[change.ID] = true
	}
	return collectIn(ctx, tx.Reader, (*leaseRow).fields, selectLeases+" WHERE id IN ", ids)
}

// replaceLeases stores leases in place of some rows.
func (tx *Tx) replaceLeases(before []leaseRow, leases map[string]usage.Lease) error {
	var ended []string
	for _, row := range before {
		if _, goesOn := leases[row.id]; !goesOn {
			ended = append(ended, row.id)
		}
	}
	for ids := range slices.Chunk(ended, mostChangesPerBlock) {
		args := padded(ids)
		tx.queue("", statement{"DELETE FROM usage_leases WHERE id IN " + placeholders(len(args)), args})
	}

	const upsert = "INSERT INTO usage_leases (id, body) VALUES ($1, $2) " +
		"ON CONFLICT (id) DO UPDATE SET body = excluded.body"
	for _, id := range slices.Sorted(maps.Keys(leases)) {
		body, err := json.Marshal(leases[id])
		if err != nil {
			return err
		}
		tx.queue("", statement{upsert, []any{id, string(body)}})
	}
	return nil
}

func (tx *Tx) insertBlock(id int64, block usage.Block) {
	const insertBlock = "INSERT INTO usage_blocks (id, starts_at, ends_at, spans) VALUES ($1, $2, $3, $4)"
	const insertLabel = "INSERT INTO usage_labels (block, label, body) VALUES ($1, $2, $3)"
	tx.queue("", statement{insertBlock, []any{id, block.From, block.To, block.Spans}})
	for key, column := range block.Labels {
		if Storable(key) && len(key) <= api.MaxNameBytes { // Only a damaged claim has any other key.
			tx.queue("", statement{insertLabel, []any{id, key, column}})
		}
	}
}

// storeFirstUsage fills the new tables of usage, from the granted claims whose events are gone and from the events.
func (tx *Tx) storeFirstUsage(ctx context.Context) error {
	const query = "SELECT 0, starts_at, '', " + changeColumns + ", " + selectBody + " FROM objects " +
		"WHERE state = 'granted' AND group_id = '' AND NOT EXISTS (SELECT 1 FROM events WHERE events.id = objects.id)"
	tracker := usage.NewTracker(map[string]usage.Lease{})
	err := scanAll(ctx, tx.Reader, (*usageRow).fields, func(row usageRow) error {
		tracker.Apply(row.decoded())
		return nil
	}, query)
	if err != nil {
		return err
	}
	if err := tx.replaceLeases(nil, tracker.Leases); err != nil {
		return err
	}
	return tx.storeUsage(ctx)
}
