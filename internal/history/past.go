package history

import (
	"reflect"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/stored"
)

// Past joins the versions with the state as it was at a time. Versions that have ended since are left out,
// because the state has them.
func (l Log) Past(s *state.State, now time.Time) fleetview.Past {
	past := fleetview.Past{
		KnownFrom: l.knownFrom,
		Pruned:    l.pruned,
		Since:     map[string]time.Time{},
		Instances: map[string][]fleetview.InstanceVersion{},
	}
	versions := slices.DeleteFunc(slices.Clone(l.versions), func(v store.Version) bool { return v.Until.After(now) })
	names := renamesOf(versions, s)
	claims := claimList{last: map[string]int{}}
	for _, version := range versions {
		record := version.Record
		if record.Kind == api.KindResourceInstance {
			addInstance(past.Instances, version, s)
			continue
		}
		past.Since[record.ID] = version.Until
		if record.Kind == api.KindMaintenance {
			m := *stored.Parsed(record).Maintenance
			during := l.inForce(version, ledger.Window{Start: m.Start, End: m.End})
			past.Maintenance = appendMaintenance(past.Maintenance, m, during)
			continue
		}
		claims.add(ledger.Claim{
			ID: record.ID, Kind: record.Kind, Name: record.Name, Project: record.Project, Owner: record.Owner,
			During: l.inForce(version, ledger.Window{Start: record.StartsAt, End: record.EndsAt}),
			Holds:  names.apply(record.Holds, version.Until),
		})
	}

	for _, object := range s.EndedMaintenance() {
		m := *object.Maintenance
		during := ledger.Window{Start: laterOf(m.Start, past.Since[object.ID]), End: m.End}
		past.Maintenance = appendMaintenance(past.Maintenance, m, during)
	}
	for i, claim := range claims.all {
		// A claim that an edit has left its holds has had them since before that edit.
		live := s.Ledger().Claim(claim.ID)
		isLatest := live != nil && claims.last[claim.ID] == i
		if isLatest && continues(claim, live.Holds, past.Since[claim.ID], live.During) {
			past.Since[claim.ID] = claim.During.Start
		} else {
			past.Claims = append(past.Claims, claim)
		}
	}
	return past
}

// inForce is the part of an object's own window for which it had one version. A version that was written before
// the log's window keeps the object's own start, because what it replaced has not been read.
func (l Log) inForce(version store.Version, own ledger.Window) ledger.Window {
	if !version.From.Before(l.window.Start) {
		own.Start = laterOf(own.Start, version.From)
	}
	if own.End.IsZero() || own.End.After(version.Until) {
		own.End = version.Until
	}
	return own
}

// addInstance files a version under the present name of its instance. One that has been deleted has none.
func addInstance(byName map[string][]fleetview.InstanceVersion, version store.Version, s *state.State) {
	present, exists := s.Get(version.Record.ID)
	if !exists {
		return
	}
	added := fleetview.InstanceVersion{Until: version.Until}
	if version.Action != api.ActionCreated {
		added.Instance = stored.Parsed(version.Record).Instance
	}
	byName[present.Name] = append(byName[present.Name], added)
}

func appendMaintenance(all []demand.Maintenance, m demand.Maintenance, during ledger.Window) []demand.Maintenance {
	if !during.Start.Before(during.End) {
		return all
	}
	m.Start = during.Start
	m.End = during.End
	return append(all, m)
}

// claimList has the versions of claims in order, with those joined that differ only in what is not drawn.
type claimList struct {
	all []ledger.Claim
	// last has the position of the latest version of each claim, by its id.
	last map[string]int
}

func (l *claimList) add(claim ledger.Claim) {
	if !claim.During.Start.Before(claim.During.End) {
		return // It was a booking that had not begun.
	}
	if i, seen := l.last[claim.ID]; seen && continues(l.all[i], claim.Holds, time.Time{}, claim.During) {
		claim.During.Start = l.all[i].During.Start
		l.all[i] = claim
		return
	}
	l.last[claim.ID] = len(l.all)
	l.all = append(l.all, claim)
}

// continues reports whether the next version of a claim, which was written at a time, has the same holds with no gap.
func continues(earlier ledger.Claim, holds []api.Hold, written time.Time, during ledger.Window) bool {
	return earlier.During.End.Equal(laterOf(during.Start, written)) && reflect.DeepEqual(earlier.Holds, holds)
}

func laterOf(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
