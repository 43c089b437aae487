package service

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// mostReplayed is how far behind a replica may be before it is quicker, and
// lighter on memory, to load it afresh.
const mostReplayed = 20_000

// replica is the database at one revision, in memory. Its zero value is not
// loaded, which is also how one that may be wrong is discarded.
type replica struct {
	// stamp is that of the commit which ended at the revision.
	stamp    int64
	revision int64
	fleet    *scheduler.Fleet
	projects map[string]demand.Project
	// groups has the window of each resource group that holds hardware, and waiting the kind of each pending claim.
	groups  map[string]scheduler.Window
	waiting map[string]api.Kind
	agenda  agenda
	news    news
	// tokens has the ids of those not revoked.
	tokens map[string]bool
}

// news is the claims that have left the queue since the watchers were last told.
type news struct {
	ids        []string
	everything bool // after a load, any may have
}

func (r *replica) isAt(head store.Head) bool {
	return r.fleet != nil && r.revision == head.Revision && r.stamp == head.Stamp
}

// catchUp brings the replica to the head that db is at. It replays the events
// between them if those are all still kept and continue the history that it
// knows, which they do not in a database that was restored to an earlier state.
func (r *replica) catchUp(ctx context.Context, db store.Reader, head store.Head) (err error) {
	if r.isAt(head) {
		return nil
	}
	var events []store.Event
	behind := head.Revision - r.revision
	if r.fleet != nil && behind > 0 && behind <= mostReplayed {
		if events, err = db.EventsAfter(ctx, r.revision, int(behind)); err != nil {
			return err
		}
	}
	if len(events) > 0 && int64(len(events)) == behind && events[0].Follows == r.stamp {
		err = r.replay(events)
	} else {
		err = r.load(ctx, db, head.Revision)
	}
	if r.stamp = head.Stamp; err != nil {
		*r = replica{}
	}
	return err
}

func (r *replica) replay(events []store.Event) error {
	for _, event := range events {
		if err := r.apply(event); err != nil {
			return err
		}
	}
	return nil
}

func (r *replica) load(ctx context.Context, db store.Reader, revision int64) error {
	*r = replica{}
	loaded := replica{
		revision: revision, fleet: scheduler.NewFleet(), projects: map[string]demand.Project{}, tokens: map[string]bool{},
		groups: map[string]scheduler.Window{}, waiting: map[string]api.Kind{}, agenda: agenda{position: map[string]int{}}, news: news{everything: true},
	}
	var claims []scheduler.Claim
	err := db.Load(ctx, func(record store.Record) error {
		if !record.Kind.IsClaim() || record.Pending() {
			return loaded.put(record)
		}
		claims = append(claims, loaded.noteGranted(record))
		return nil
	})
	if err != nil {
		return err
	}
	loaded.fleet.Grant(claims...)
	*r = loaded
	return nil
}

// apply follows one event, whether this process made it or another.
func (r *replica) apply(event store.Event) error {
	if event.Action == store.Deleted || event.Action == store.Expired {
		r.remove(event.Record)
	} else if err := r.put(event.Record); err != nil {
		return err
	}
	r.revision = event.Revision
	return nil
}

func (r *replica) put(record store.Record) error {
	switch record.Kind {
	case api.KindResourceType:
		return reparse(record, demand.ParseType, r.fleet.PutType)
	case api.KindResourceInstance:
		return reparse(record, demand.ParseInstance, r.fleet.PutInstance)
	case api.KindToken:
		r.tokens[record.ID] = true
	case api.KindProject:
		return reparse(record, demand.ParseProject, func(project demand.Project) {
			r.projects[record.Name] = project
			r.fleet.SetQuota(record.Name, project.Quota)
		})
	case api.KindReservation, api.KindResourceGroup:
		return r.putClaim(record)
	default:
	}
	return nil
}

func (r *replica) putClaim(record store.Record) error {
	if record.Pending() {
		r.agenda.put(record)
		return r.putWaiter(record)
	}
	r.fleet.Grant(r.noteGranted(record))
	return nil
}

// noteGranted follows a granted claim everywhere but in the fleet, for which it returns it.
func (r *replica) noteGranted(record store.Record) scheduler.Claim {
	r.agenda.put(record)
	r.dequeue(record.ID)
	if record.Kind == api.KindResourceGroup {
		r.groups[record.ID] = windowOf(record)
	}
	return scheduler.Claim{
		ID: record.ID, Kind: record.Kind, Name: record.Name, Project: record.Project, Group: record.Group, During: windowOf(record), Holds: record.Holds,
	}
}

func (r *replica) dequeue(id string) {
	if _, waits := r.waiting[id]; waits {
		delete(r.waiting, id)
		r.fleet.Dequeue(id)
		r.news.ids = append(r.news.ids, id)
	}
}

func (r *replica) remove(record store.Record) {
	switch record.Kind {
	case api.KindResourceType:
		r.fleet.RemoveType(record.Name)
	case api.KindResourceInstance:
		r.fleet.RemoveInstance(record.Name)
	case api.KindToken:
		delete(r.tokens, record.ID)
	case api.KindProject:
		delete(r.projects, record.Name)
		r.fleet.SetQuota(record.Name, demand.NoQuota())
	case api.KindReservation, api.KindResourceGroup:
		r.agenda.remove(record.ID)
		r.dequeue(record.ID)
		delete(r.groups, record.ID)
		r.fleet.Release(record.ID)
	default:
	}
}

// reparse reads a stored object as it was read when it was accepted.
func reparse[T api.Object, P any](record store.Record, parse func(T, demand.Unknown) (P, api.Problems), use func(P)) error {
	object, err := decode[T](record)
	if err != nil {
		return err
	}
	parsed, problems := parse(object, nil)
	if len(problems) > 0 {
		return unreadable(record, problems.Err())
	}
	use(parsed)
	return nil
}

func decode[T api.Object](record store.Record) (T, error) {
	var object T
	if err := json.Unmarshal([]byte(record.Body), &object); err != nil {
		return object, unreadable(record, err)
	}
	return object, nil
}

func unreadable(record store.Record, cause error) error {
	return api.Errorf(api.Internal, "Unreadable object",
		"This version of dibs cannot read the stored %s: %v. If a newer one wrote it, upgrade; else restore a backup.", describe(record), cause)
}

func describe(record store.Record) string {
	return fmt.Sprintf("%s %q", record.Kind.Noun(), record.Name)
}
