//go:build robustness

package robustness_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/webhooktest"
)

// Each server is killed while it waits for the receiver's reply. The second takes over from the first, and the
// first is started again to take over from the second. Nothing else asks the servers anything.
func TestAReceiverGetsEveryEventInSpiteOfKilledServers(t *testing.T) {
	program := dibstest.Build(t)
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		fleet := dibstest.Mode{Engine: engine}.New(t, dibstest.Node("gpu-01", "H100", 8))
		receiver := webhooktest.New(t)
		stalled, killed := stallAt(t, receiver, 10, 40)
		dibstest.Create(fleet, receiver.Webhook("audit", "reservation"))
		churn := func() {
			for i := range 15 {
				claim := fleet.MustReserve("H100:1", dibstest.Named("job-"+strconv.Itoa(i)))
				dibstest.Delete[api.Reservation](fleet, claim.ID)
			}
		}

		first := program.Serve(t, fleet.Database)
		churn()
		<-stalled
		second := program.Serve(t, fleet.Database)
		first.Kill()
		killed <- struct{}{}

		churn()
		<-stalled
		first.Start()
		second.Kill()
		killed <- struct{}{}

		// The notice of an hour is due some seconds into each lease.
		lease := fleet.MustReserve("H100:1", dibstest.TTL("1h3s"))
		awaitNotice(t, receiver, lease.ExpiresAt)
		lease, err := client.Renew[api.Reservation](t.Context(), fleet.Client, lease.ID, new("1h2s"))
		if err != nil {
			t.Fatal(err)
		}
		awaitNotice(t, receiver, lease.ExpiresAt)
		expectWholeLog(t, fleet, receiver)
	})
}

// stallAt has a receiver stall at some posts. It then sends on stalled, waits for killed, and refuses the post.
func stallAt(t *testing.T, receiver *webhooktest.Receiver, posts ...int64) (stalled, killed chan struct{}) {
	stalled, killed = make(chan struct{}, len(posts)), make(chan struct{})
	var count atomic.Int64
	receiver.AnswerBy(func(webhooktest.Message, http.Header) int {
		if !slices.Contains(posts, count.Add(1)) {
			return http.StatusOK
		}
		stalled <- struct{}{}
		select {
		case <-killed:
		case <-t.Context().Done():
		}
		return http.StatusServiceUnavailable
	})
	return stalled, killed
}

func awaitNotice(t *testing.T, receiver *webhooktest.Receiver, end time.Time) {
	t.Helper()
	receiver.Await(t, func(m webhooktest.Message) bool {
		var claim api.Claim
		return m.Type == "reservation.expiring" && json.Unmarshal(m.Data.Object, &claim) == nil &&
			claim.ExpiresAt.Equal(end)
	})
}

// expectWholeLog checks that a receiver which drops repeated ids has the log of reservations, with two notices.
func expectWholeLog(t *testing.T, fleet *dibstest.Fleet, receiver *webhooktest.Receiver) {
	t.Helper()
	var got []int64
	notices := 0
	seen := map[string]bool{}
	for _, message := range receiver.Accepted() {
		if seen[message.ID] {
			continue
		}
		seen[message.ID] = true
		got = append(got, message.Data.Revision)
		if message.Type == "reservation.expiring" {
			notices++
		}
	}
	var want []int64
	for event, err := range fleet.Client.Events(t.Context(), api.EventQuery{Kind: api.KindReservation}) {
		if err != nil {
			t.Fatal(err)
		}
		want = append(want, event.Revision)
	}
	if !slices.Equal(got, want) || notices != 2 {
		t.Errorf("the receiver got the revisions %v with %d notices, want %v with 2", got, notices, want)
	}
	t.Logf("%d events took %d posts", len(want), len(receiver.Attempted()))
}
