// Package history works out from the event log what was held, and what was out of service, during a past window.
//
// The state has every object as it is now. Each event that changes, ends or deletes an object also ends a version
// of it, so the past is those versions. They are read from the newest back, up to a limit. What has been read is
// therefore always complete from some time on, and the result says from when.
package history

import (
	"context"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// Limits bounds the work of one [Read].
type Limits struct {
	// Events is how many of the latest events are searched.
	Events int64
	// Versions is how many versions are read.
	Versions int
}

// Log is the part of the event log that bears on a window.
type Log struct {
	window ledger.Window
	// versions are in the order of their ends.
	versions []store.Version
	// knownFrom, unless zero, is a time after the window's start. Versions that ended before it may be missing.
	knownFrom time.Time
	// pruned is set if that is because the log has no older events, and not because of a limit.
	pruned bool
}

// Read reads the versions that overlap a window from a log whose last revision is head.
func Read(ctx context.Context, db store.Reader, head int64, window ledger.Window, limits Limits) (Log, error) {
	beforeStart, err := db.RevisionBefore(ctx, window.Start, head)
	if err != nil {
		return Log{}, err
	}
	beforeEnd, err := db.RevisionBefore(ctx, window.End, head)
	if err != nil {
		return Log{}, err
	}
	after := max(beforeStart, head-limits.Events)
	first, err := db.EventAfter(ctx, after)
	if err != nil {
		return Log{}, err
	}
	versions, err := db.Versions(ctx, store.VersionRange{
		After: after, WrittenBefore: window.End, CreatedBy: beforeEnd, Limit: limits.Versions + 1,
	})
	if err != nil {
		return Log{}, err
	}

	log := Log{window: window}
	switch {
	case len(versions) > limits.Versions:
		log.knownFrom = versions[limits.Versions].Until
		versions = versions[:limits.Versions]
	case first.Revision > after+1:
		log.knownFrom = first.At
		log.pruned = true
	case after > beforeStart:
		log.knownFrom = first.At
	}
	slices.Reverse(versions)
	log.versions = versions
	return log, nil
}
