package store

import (
	"context"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Version is an object as it was until an event changed it, ended it or deleted it.
type Version struct {
	// Record has only the id, kind, project, name and window, and a claim's holds or another object's body.
	Record Record
	// From is when the body was written, or zero if the log no longer has that. Until is the time of the event.
	From, Until time.Time
	// Action is that of the event. If the event created the object, there was nothing before it.
	Action api.Action
}

// VersionRange picks versions by the events that ended them, and by when they began.
type VersionRange struct {
	// After is the revision after which the event must lie.
	After int64
	// WrittenBefore is the time before which the version must have begun, and CreatedBy the revision by which
	// its object must have been created. Neither applies to the creation of an instance.
	WrittenBefore time.Time
	CreatedBy     int64
	Limit         int
}

// Versions reads the earlier versions of instances, of maintenance, and of the granted claims that lay in no group.
// The one that ended last comes first.
func (r Reader) Versions(ctx context.Context, wanted VersionRange) ([]Version, error) {
	// The event before may have been pruned. The event itself then stands for it, which is right for an end.
	const before = `COALESCE(
		(SELECT max(revision) FROM events earlier WHERE earlier.id = e.id AND earlier.revision < e.revision),
		e.revision)`
	const query = `SELECT id, kind, project, name, owner, starts_at, ends_at, written_at, ended_at, ended_by,
			CASE WHEN state <> '' THEN ` + selectHolds + ` END,
			CASE WHEN state = '' AND ended_by <> 'created' THEN ` + selectBody + ` ELSE '' END
		FROM (
			SELECT was.id, was.kind, was.project, was.name, was.owner, was.state, was.starts_at, was.ends_at,
				was.body_id, e.revision, e.happened_at AS ended_at, e.action AS ended_by,
				(SELECT happened_at FROM events written WHERE written.revision = was.body_id) AS written_at
			FROM events e JOIN events was ON was.revision = ` + before + `
			WHERE e.revision > $1 AND e.group_id = ''
				AND e.kind IN ('resource_instance', 'maintenance', 'reservation', 'resource_group')
				AND (e.action IN ('deleted', 'expired') OR e.body_id = e.revision)
				AND CASE WHEN e.action = 'created' THEN e.kind = 'resource_instance' ELSE e.position <= $2 END
				AND (was.state IN ('', 'granted') OR was.revision = e.revision AND e.action = 'expired')
		) versions
		WHERE ended_by = 'created' OR COALESCE(written_at, 0) < $3
		ORDER BY revision DESC LIMIT $4`
	fields := func(v *Version) []any {
		record := &v.Record
		return []any{
			&record.ID, (*string)(&record.Kind), &record.Project, &record.Name, &record.Owner,
			(*micros)(&record.StartsAt), (*micros)(&record.EndsAt), (*micros)(&v.From), (*micros)(&v.Until),
			(*string)(&v.Action), (*holdList)(&record.Holds), &record.Body,
		}
	}
	writtenBefore := wanted.WrittenBefore.UnixMicro()
	return collect(ctx, r, fields, query, wanted.After, wanted.CreatedBy, writtenBefore, wanted.Limit)
}

// LogPosition is the place and the time of one event.
type LogPosition struct {
	Revision int64
	At       time.Time
}

// EventAfter finds the first event that the log has after a revision. It is zero if there is none.
func (r Reader) EventAfter(ctx context.Context, revision int64) (LogPosition, error) {
	const query = "SELECT revision, happened_at FROM events WHERE revision > $1 ORDER BY revision LIMIT 1"
	fields := func(p *LogPosition) []any { return []any{&p.Revision, (*micros)(&p.At)} }
	found, err := collect(ctx, r, fields, query, revision)
	if len(found) == 0 {
		return LogPosition{}, err
	}
	return found[0], err
}

// RevisionBefore finds the revision of the last event before a time, by binary search up to the head of the log.
// It is 0 if the log has no such event.
func (r Reader) RevisionBefore(ctx context.Context, t time.Time, head int64) (int64, error) {
	low, high := int64(0), head
	for low < high {
		middle := (low + high) / 2
		next, err := r.EventAfter(ctx, middle)
		if err != nil {
			return 0, err
		}
		if next.Revision != 0 && next.At.Before(t) {
			low = next.Revision
		} else {
			high = middle
		}
	}
	return low, nil
}
