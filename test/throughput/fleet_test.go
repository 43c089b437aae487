package throughput_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"runtime/pprof"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/server"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// maxPolling bounds the open connections. In a larger queue, the other waiters are detached.
const maxPolling = 8000

// runningServer is a dibs serve, in this process or another.
type runningServer struct {
	database string
	settings connect.Settings
	pid      int
}

func serveInChild(b *testing.B, program dibstest.Program, engine dibstest.Engine) runningServer {
	database := engine.Database(b)
	process := program.Serve(b, database)
	return runningServer{database: database, settings: process.Settings, pid: process.PID()}
}

// serveInProcess starts a server whose samples in a profile have the tag server=NAME.
func serveInProcess(b *testing.B, name string) runningServer {
	config := server.Config{Database: dibstest.SQLite.Database(b), AdminToken: rand.Text()}
	var running *server.Server
	var err error
	pprof.Do(b.Context(), pprof.Labels("server", name), func(ctx context.Context) {
		running, err = server.Start(ctx, config)
	})
	check(b, err)
	b.Cleanup(func() { check(b, running.Close()) })
	settings := connect.Settings{Endpoint: running.URL, Token: config.AdminToken}
	return runningServer{database: config.Database, settings: settings, pid: os.Getpid()}
}

// fleet is a server with a [workload] on it, and the clients that keep its jobs alive and poll for its waiters.
type fleet struct {
	server runningServer
	admin  *client.Client
	// members has a client with a member's token for each project.
	members map[string]*client.Client
	// leases and jobs are those of the workload, as they were granted.
	leases, jobs []api.Reservation

	// grants gets each waiter that a poll has found granted.
	grants chan polledGrant
	// failedWaits counts the clients whose wait has ended with an error.
	failedWaits atomic.Int64

	// background runs until the benchmark that made the fleet ends its context.
	background sync.WaitGroup
	ctx        context.Context
}

// polledGrant is the end of one client's wait.
type polledGrant struct {
	request    api.Reservation
	receivedAt time.Time
}

// newFleet puts all of a workload but its waiters on a server.
func newFleet(b *testing.B, running runningServer, w *workload) *fleet {
	f := &fleet{
		server:  running,
		admin:   connectWith(b, running.settings),
		members: map[string]*client.Client{},
		grants:  make(chan polledGrant, len(w.waiters)),
		ctx:     b.Context(),
	}
	b.Cleanup(f.background.Wait)
	f.addInventory(b, w)
	f.leases = f.createAll(b, w.leases)
	f.createAll(b, w.services)
	f.jobs = f.createAll(b, w.jobs)
	f.background.Go(func() { f.keepJobsAlive(b) })
	for _, booking := range w.bookings {
		_, err := f.create(booking)
		check(b, err)
	}
	f.expectFull(b)
	return f
}

func (f *fleet) addInventory(b *testing.B, w *workload) {
	_, err := f.admin.PutSettings(f.ctx, api.Settings{QueueOrder: &w.policy.queueOrder})
	check(b, err)
	_, err = client.Create(f.ctx, f.admin, dibstest.Server())
	check(b, err)
	check(b, inParallel(clients, len(w.nodes), func(i int) error {
		_, err := client.Create(f.ctx, f.admin, w.nodes[i])
		return err
	}))
	for _, project := range w.projects {
		_, err := client.Create(f.ctx, f.admin, project)
		check(b, err)
		member := api.Token{Name: project.Name, Role: api.Member, Project: &project.Name}
		token, err := f.admin.CreateToken(f.ctx, member)
		check(b, err)
		settings := connect.Settings{Endpoint: f.server.settings.Endpoint, Token: token.Secret}
		f.members[project.Name] = connectWith(b, settings)
	}
}

// owner is the client of a claim's project.
func (f *fleet) owner(claim api.Reservation) *client.Client { return f.members[*claim.Project] }

func (f *fleet) create(request api.Reservation) (api.Reservation, error) {
	return client.Create(f.ctx, f.owner(request), request)
}

func (f *fleet) release(claim api.Reservation) error {
	return client.Release[api.Reservation](f.ctx, f.owner(claim), claim.ID, "")
}

func (f *fleet) createAll(b *testing.B, requests []api.Reservation) []api.Reservation {
	created := make([]api.Reservation, len(requests))
	check(b, inParallel(clients, len(requests), func(i int) (err error) {
		created[i], err = f.create(requests[i])
		return err
	}))
	return created
}

func (f *fleet) expectFull(b *testing.B) {
	capacity, err := f.admin.Capacity(f.ctx, nil)
	check(b, err)
	for model, cards := range capacity.Models {
		if cards.Free > 0 {
			b.Fatalf("%v cards of the model %s are free, want none", cards.Free, model)
		}
	}
}

// keepJobsAlive renews each job four times in its ttl, as dibs run does. The renewals are evenly spaced.
func (f *fleet) keepJobsAlive(b *testing.B) {
	ticker := time.NewTicker(jobTTL / 4 / time.Duration(len(f.jobs)))
	defer ticker.Stop()
	for i := 0; ; i++ {
		select {
		case <-f.ctx.Done():
			return
		case <-ticker.C:
		}
		job := f.jobs[i%len(f.jobs)]
		if _, err := client.KeepAlive(f.ctx, f.owner(job), job.ID); err != nil && f.ctx.Err() == nil {
			b.Errorf("keeping a job alive: %v", err)
			return
		}
	}
}

// fillQueue has all of a workload's waiters join the queue.
func (f *fleet) fillQueue(b *testing.B, w *workload) {
	check(b, inParallel(clients, len(w.waiters), func(i int) error {
		request := w.waiters[i]
		request.Detached = i >= maxPolling
		return f.joinAndPoll(request)
	}))
}

// join creates a claim that has to wait.
func (f *fleet) join(request api.Reservation) (api.Reservation, error) {
	waiter, err := f.create(request)
	if err == nil && waiter.Status != api.Pending {
		err = fmt.Errorf("a claim on a full fleet is %s, want it pending", waiter.Status)
	}
	return waiter, err
}

// joinAndPoll creates a claim and, unless it is detached, leaves a client waiting for it.
func (f *fleet) joinAndPoll(request api.Reservation) error {
	waiter, err := f.create(request)
	if err != nil || request.Detached || waiter.Status != api.Pending {
		return err
	}
	f.background.Go(func() {
		_, err := client.Await(f.ctx, f.owner(waiter), waiter, nil)
		switch {
		case f.ctx.Err() != nil:
		case err != nil:
			f.failedWaits.Add(1)
		default:
			f.grants <- polledGrant{request: request, receivedAt: time.Now()}
		}
	})
	return nil
}

// grantsSince returns the grants that polls have received since a release, the earliest first. It gives the first
// a second to arrive, and each other one a tenth of that.
func (f *fleet) grantsSince(release time.Time) []polledGrant {
	var grants []polledGrant
	patience := time.Second
	for {
		select {
		case grant := <-f.grants:
			if grant.receivedAt.After(release) {
				grants = append(grants, grant)
				patience = time.Second / 10
			}
		case <-time.After(patience):
			return grants
		}
	}
}

// countDrops counts the waiters that dibs has ever deleted by itself. It reads the event log, because a client
// whose waiter was dropped rejoins the queue with no error.
func (f *fleet) countDrops(b *testing.B) (drops int) {
	for event, err := range f.admin.Events(f.ctx, api.EventQuery{Kind: api.KindReservation, Limit: 1000}) {
		check(b, err)
		if event.Actor == "dibs" && api.Action(event.Action) == api.ActionDeleted {
			drops++
		}
	}
	return drops
}

// queueLength counts the waiters of a database.
func queueLength(b *testing.B, c *client.Client) int {
	status, err := c.Status(b.Context())
	check(b, err)
	var waiters int64
	for _, usage := range status.Projects {
		waiters += usage.Pending
	}
	return int(waiters)
}
