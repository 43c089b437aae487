//go:build robustness

package robustness_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// worker is one user of the real client, behind a load balancer that loses replies.
type worker struct {
	*run
	client *client.Client
	// choices picks the calls, and routing picks the server and the replies to lose.
	// They are separate, so that a retry does not change which call comes next.
	choices, routing *rand.Rand
	// lastKey is the idempotency key of the latest request. While repeating is true, it replaces the client's key.
	lastKey   string
	repeating bool
	// own has the leases and waiters that the worker has asked for and still means to release, the oldest first.
	own []holder
	// unpolled is the id of a waiter that the worker's last call has made. Its next call reads it.
	unpolled string
}

func newWorker(r *run, number int) *worker {
	w := &worker{
		run:     r,
		choices: rand.New(rand.NewPCG(r.seed, uint64(2*number+1))),
		routing: rand.New(rand.NewPCG(r.seed, uint64(2*number+2))),
	}
	w.client = client.New(client.Options{Endpoint: r.servers[0].Settings.Endpoint, Token: r.token, Transport: w})
	return w
}

func (w *worker) RoundTrip(request *http.Request) (*http.Response, error) {
	const oneLostIn = 25
	request = request.Clone(request.Context())
	server := w.servers[w.routing.IntN(len(w.servers))]
	request.URL.Host = strings.TrimPrefix(server.Settings.Endpoint, "http://")
	if w.repeating && w.lastKey != "" {
		request.Header.Set(api.HeaderIdempotencyKey, w.lastKey)
	}
	w.lastKey = request.Header.Get(api.HeaderIdempotencyKey)
	response, err := w.network.RoundTrip(request)
	if err != nil || w.routing.IntN(oneLostIn) > 0 {
		return response, err
	}
	if response.StatusCode == http.StatusCreated {
		w.count(lostGrant)
	}
	return nil, errors.Join(io.ErrUnexpectedEOF, response.Body.Close())
}

// ask makes a call. If the client's own retries run out, it repeats the call with
// the same idempotency key, so that every operation has a known answer.
// Any error but the usual refusals and those listed is unexpected.
func (w *worker) ask(ctx context.Context, send func() error, refusals ...api.Code) answer {
	w.repeating = false
	for ctx.Err() == nil {
		err := send()
		w.repeating = true
		problem, fromDibs := errors.AsType[*api.Error](err)
		switch {
		case err == nil:
			return ""
		case !fromDibs || problem.Code == api.Unavailable:
			continue
		case !api.HasCode(err, api.Busy, api.OverQuota, api.NotFound) && !api.HasCode(err, refusals...):
			w.recordUnexpected(err)
		}
		return answer(problem.Code)
	}
	w.recordUnexpected(fmt.Errorf("a call was never answered: %w", ctx.Err()))
	return answer(api.Unavailable)
}

// next makes one call. Workers resize and release each other's claims too.
func (w *worker) next(ctx context.Context) operation {
	count := 1 << w.choices.IntN(3)
	kind := w.choices.IntN(10)
	project := []string{"vision", "speech"}[w.choices.IntN(2)]
	claim, found := w.someClaim(w.choices.Int())
	switch {
	case kind < 4 || !found:
		return w.reserve(ctx, project, count)
	case kind < 7:
		return w.release(ctx, claim)
	case kind < 8:
		return w.resize(ctx, claim, count)
	case kind < 9:
		return w.list(ctx)
	default:
		return w.capacity(ctx)
	}
}

func reservation(h holder, count int) api.Reservation {
	r := dibstest.GPUs(fmt.Sprint("H100:", count), dibstest.InProject(h.project))
	r.ID = h.id
	return r
}

func (w *worker) reserve(ctx context.Context, project string, count int) operation {
	op := reserve{holder: holder{project: project}, count: count}
	op.answer = w.ask(ctx, func() error {
		granted, err := client.Create(ctx, w.client, reservation(holder{project: project}, count))
		op.id, op.cards = granted.ID, cardsOf(granted)
		return err
	})
	if op.answer == "" {
		w.remember(op.holder)
	}
	return op
}

func (w *worker) resize(ctx context.Context, claim holder, count int) operation {
	op := resize{holder: claim, count: count}
	op.answer = w.ask(ctx, func() error {
		granted, err := client.Update(ctx, w.client, reservation(claim, count))
		op.cards = cardsOf(granted)
		return err
	})
	return op
}

func (w *worker) release(ctx context.Context, claim holder) operation {
	defer w.forget(claim)
	result := w.ask(ctx, func() error { return client.Delete[api.Reservation](ctx, w.client, claim.id) })
	return release{id: claim.id, answer: result}
}

func (w *worker) list(ctx context.Context) operation {
	var all []api.Reservation
	op := list{answer: w.ask(ctx, func() (err error) {
		all, err = client.List[api.Reservation](ctx, w.client, api.Query{})
		return err
	})}
	for _, claim := range all {
		for _, card := range cardsOf(claim) {
			op.twice = op.twice || op.seen[card] != holder{}
			op.seen[card] = holder{claim.ID, *claim.Project}
		}
	}
	return op
}

func (w *worker) capacity(ctx context.Context) operation {
	var op capacity
	op.answer = w.ask(ctx, func() error {
		sums, err := w.client.Capacity(ctx, nil)
		op.held = int(sums.Models["H100"].Held)
		return err
	})
	return op
}

var nodeNames = [nodes]string{"gpu-0", "gpu-1"}

// cardsOf numbers a claim's cards as a [ledger] does.
func cardsOf(claim api.Reservation) (cards []int) {
	for _, allocation := range claim.Allocations[api.DefaultRequest] {
		for _, device := range allocation.Devices {
			cards = append(cards, slices.Index(nodeNames[:], allocation.Instance)*cardsPerNode+device.Index)
		}
	}
	return cards
}
