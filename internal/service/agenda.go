package service

import (
	"container/heap"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// agenda is the claims that time alone will change, soonest first. An entry may
// be early, as other processes put off a waiter's drop without an event; it is
// never late.
type agenda struct {
	entries  []appointment
	position map[string]int // by id
}

type appointment struct {
	at   time.Time
	kind api.Kind
	id   string
}

// dueAt is when a claim expires, gives up or is dropped, or zero for never.
func dueAt(record store.Record) time.Time {
	switch {
	case record.Expired():
		return time.Time{}
	case record.EndsAt.IsZero() || !record.AskBy.IsZero() && record.AskBy.Before(record.EndsAt):
		return record.AskBy
	default:
		return record.EndsAt
	}
}

func (a *agenda) put(record store.Record) {
	a.remove(record.ID)
	if at := dueAt(record); !at.IsZero() {
		heap.Push(a, appointment{at, record.Kind, record.ID})
	}
}

func (a *agenda) remove(id string) {
	if i, found := a.position[id]; found {
		heap.Remove(a, i)
	}
}

// due is the first appointment, if its time has come.
func (a *agenda) due(now time.Time) (appointment, bool) {
	if len(a.entries) == 0 || a.entries[0].at.After(now) {
		return appointment{}, false
	}
	return a.entries[0], true
}

func (a *agenda) Len() int { return len(a.entries) }

func (a *agenda) Less(i, j int) bool {
	x, y := a.entries[i], a.entries[j]
	return x.at.Before(y.at) || x.at.Equal(y.at) && x.id < y.id
}

func (a *agenda) Swap(i, j int) {
	a.entries[i], a.entries[j] = a.entries[j], a.entries[i]
	a.position[a.entries[i].id], a.position[a.entries[j].id] = i, j
}

func (a *agenda) Push(x any) {
	entry, _ := x.(appointment)
	a.position[entry.id] = len(a.entries)
	a.entries = append(a.entries, entry)
}

func (a *agenda) Pop() any {
	last := a.entries[len(a.entries)-1]
	a.entries = a.entries[:len(a.entries)-1]
	delete(a.position, last.id)
	return last
}
