//go:build robustness

package robustness_test

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/anishathalye/porcupine"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// The fleet is small, so that clients contend for every card and every quota.
const nodes, cardsPerNode = 2, 4

var quotas = map[string]int{"vision": 3, "speech": 6}

// holder is the claim that has a card. Its zero value is none.
type holder struct {
	id, project string
}

// ledger is the state of the model: who has each card.
type ledger [nodes * cardsPerNode]holder

// call is a request together with its answer.
type call interface {
	// outcome names the call and its answer, such as "reserve busy", for the run's tally.
	outcome() string
}

// operation is a call of a run whose claims have no end. A new kind of call is a new
// type, and a line in [worker.next].
type operation interface {
	call
	// step reports whether a single correct server in the given state could have
	// given this answer, and returns the state that the server would then be in.
	step(ledger) (ledger, bool)
}

var model = porcupine.Model{
	Init: func() any { return ledger{} },
	Step: func(state, input, _ any) (bool, any) {
		next, legal := input.(operation).step(state.(ledger))
		return legal, next
	},
	DescribeOperation: func(input, _ any) string { return fmt.Sprintf("%T%+[1]v", input) },
}

// answer is the code of an error, or empty for success.
type answer api.Code

func (a answer) outcomeOf(name string) string { return name + " " + cmp.Or(string(a), "ok") }

// reserve asks for some cards on one node.
type reserve struct {
	holder
	count int
	answer
	cards []int
}

func (r reserve) outcome() string { return r.outcomeOf("reserve") }

func (r reserve) step(l ledger) (ledger, bool) {
	switch api.Code(r.answer) {
	case "":
		return l.grant(r.holder, r.count, r.cards)
	case api.Busy:
		return l, l.mostFreeOnANode() < r.count
	case api.OverQuota:
		return l, l.heldBy(r.project)+r.count > quotas[r.project]
	default: // whatever else went wrong must have changed nothing
		return l, true
	}
}

// resize changes how many cards a claim has, in one step or not at all.
type resize reserve

func (r resize) outcome() string { return r.outcomeOf("resize") }

func (r resize) step(l ledger) (ledger, bool) {
	freed, existed := l.without(r.id)
	resized, legal := reserve(r).step(freed)
	switch api.Code(r.answer) {
	case "":
		return resized, existed && legal
	case api.NotFound:
		return l, !existed
	default:
		return l, legal
	}
}

type release struct {
	id string
	answer
}

func (r release) outcome() string { return r.outcomeOf("release") }

func (r release) step(l ledger) (ledger, bool) {
	freed, existed := l.without(r.id)
	if r.answer == "" {
		return freed, existed
	}
	return l, api.Code(r.answer) != api.NotFound || !existed
}

// list reads every claim from the database.
type list struct {
	answer
	seen ledger
	// twice says that some card was in two claims.
	twice bool
}

func (r list) outcome() string { return r.outcomeOf("list") }

func (r list) step(l ledger) (ledger, bool) {
	failed := r.answer != ""
	return l, failed || (r.seen == l && !r.twice)
}

// capacity reads the number of held cards from a server's memory.
type capacity struct {
	answer
	held int
}

func (r capacity) outcome() string { return r.outcomeOf("capacity") }

func (r capacity) step(l ledger) (ledger, bool) {
	failed := r.answer != ""
	return l, failed || r.held == len(l)-l.heldBy("")
}

// grant gives cards to a new claim. It reports whether that is legal: the cards
// are free, on one node, as many as were asked for and within the project's quota.
func (l ledger) grant(to holder, count int, cards []int) (ledger, bool) {
	_, repeated := l.without(to.id)
	for _, card := range cards {
		if l[card] != (holder{}) || card/cardsPerNode != cards[0]/cardsPerNode {
			return l, false
		}
		l[card] = to
	}
	return l, !repeated && len(cards) == count && l.heldBy(to.project) <= quotas[to.project]
}

func (l ledger) without(id string) (freed ledger, existed bool) {
	for card := range l {
		if l[card].id == id {
			l[card] = holder{}
			existed = true
		}
	}
	return l, existed
}

// heldBy counts a project's cards. With "", it counts the free cards.
func (l ledger) heldBy(project string) (cards int) {
	for _, h := range l {
		if h.project == project {
			cards++
		}
	}
	return cards
}

func (l ledger) mostFreeOnANode() int {
	var free [nodes]int
	for card, h := range l {
		if h == (holder{}) {
			free[card/cardsPerNode]++
		}
	}
	return slices.Max(free[:])
}
