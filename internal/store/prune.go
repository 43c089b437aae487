package store

import "time"

// Retention is how long an event, and so its idempotency key, is kept at least.
const Retention = 90 * 24 * time.Hour

// A body is kept for as long as an object or an event refers to it. The references to one body are a run in
// the history of one object, so the body goes with the last of them. That is an event that is pruned, or the
// object itself when it gets a new body.

const eventsBetweenPrunings = 64

// pruningsBetween is how many prunings fall due as the ledger goes from one head to another.
func pruningsBetween(from, to Head) int64 {
	return to.Revision/eventsBetweenPrunings - from.Revision/eventsBetweenPrunings
}

// pruneStatements remove old events, if that is due now that the ledger has gone from one head to another.
// They remove events faster than writes add them, but never many at once.
func pruneStatements(from, to Head) []statement {
	const removedForEachAdded = 4
	prunings := pruningsBetween(from, to)
	if prunings == 0 {
		return nil
	}
	const oldest = "(SELECT min(revision) FROM events)"
	// The database checks anyIsOld once, and mostly reads no further.
	const anyIsOld = "(SELECT happened_at FROM events WHERE revision = " + oldest + ") < $2"
	const isOld = anyIsOld + " AND revision BETWEEN " + oldest + " AND " + oldest + " + $1 AND happened_at < $2"
	const nextReference = `COALESCE(
		(SELECT body_id FROM events later WHERE later.id = pruned.id AND later.revision > pruned.revision
			ORDER BY later.revision LIMIT 1),
		(SELECT body_id FROM objects WHERE objects.id = pruned.id),
		0)`
	const unusedBodies = "SELECT body_id FROM events pruned WHERE " + isOld + " AND body_id <> " + nextReference
	keptSince := to.RealTime().Add(-Retention) // By a clock that is far ahead, every event would be old.
	args := []any{prunings*eventsBetweenPrunings*removedForEachAdded - 1, keptSince.UnixMicro()}
	return []statement{
		{"DELETE FROM bodies WHERE id IN (" + unusedBodies + ")", args},
		{"DELETE FROM events WHERE " + isOld, args},
	}
}

// dropReplacedBody removes the body that an object is about to give up, unless an event still refers to it.
func dropReplacedBody(objectID string) statement {
	const query = `DELETE FROM bodies WHERE id = (SELECT body_id FROM objects WHERE objects.id = $1)
		AND id <> COALESCE((SELECT body_id FROM events WHERE events.id = $1 ORDER BY revision DESC LIMIT 1), 0)`
	return statement{query, []any{objectID}}
}
