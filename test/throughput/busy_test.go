package throughput_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// envProfiles names a folder in which each measurement of [BenchmarkInProcess] leaves a profile of the processor.
const envProfiles = "DIBS_TEST_PROFILES"

// BenchmarkBusy measures what a long queue costs. Two servers have the same full fleet, and one of them also has
// 2,000 waiters, whose clients poll all the while. The metric x-empty divides the two medians.
func BenchmarkBusy(b *testing.B) {
	program := dibstest.Build(b)
	for _, engine := range []dibstest.Engine{dibstest.SQLite, dibstest.Postgres} {
		for _, p := range policies {
			b.Run(fmt.Sprintf("%s/%s", engine, p.name), func(b *testing.B) {
				pair := newPair(b, p, serveInChild(b, program, engine), serveInChild(b, program, engine))
				commands := commandLine{pair: pair, program: program, engine: engine}
				b.Run("no-server-grant", commands.grant)
				b.Run("no-server-join", commands.join)
				for _, m := range pair.measurements() {
					b.Run(m.name, m.run)
				}
			})
		}
	}
}

// BenchmarkInProcess is [BenchmarkGrants] and [BenchmarkBusy] on SQLite with the servers in this process, where a
// profile can see them. Give pprof the flag -tagfocus server=busy. The metric cores includes the clients here.
func BenchmarkInProcess(b *testing.B) {
	b.Run("grants", func(b *testing.B) {
		for b.Loop() {
			server := serveInProcess(b, "busy")
			token := prepareForGrants(b, connectWith(b, server.settings), 1000)
			stop := startProfile(b, "grants")
			grantAll(b, server.settings.Endpoint, token)
			stop()
		}
	})
	for _, p := range policies {
		b.Run(p.name, func(b *testing.B) {
			pair := newPair(b, p, serveInProcess(b, "empty"), serveInProcess(b, "busy"))
			for _, m := range pair.measurements() {
				b.Run(m.name, func(b *testing.B) {
					stop := startProfile(b, p.name+"-"+m.name)
					defer stop()
					m.run(b)
				})
			}
		})
	}
}

// startProfile starts a profile of the processor, if the environment asks for that.
func startProfile(b *testing.B, name string) (stop func()) {
	folder := os.Getenv(envProfiles)
	if folder == "" {
		return func() {}
	}
	file, err := os.Create(filepath.Join(folder, name+".pprof"))
	check(b, err)
	check(b, pprof.StartCPUProfile(file))
	return func() {
		pprof.StopCPUProfile()
		check(b, file.Close())
	}
}

// pair is one workload on two servers, of which only busy has the waiters.
type pair struct {
	workload    *workload
	empty, busy *fleet
}

func newPair(b *testing.B, p policy, empty, busy runningServer) *pair {
	w := newWorkload(b, p)
	fleets := &pair{workload: w, empty: newFleet(b, empty, w), busy: newFleet(b, busy, w)}
	fleets.busy.fillQueue(b, w)
	if waiters := queueLength(b, fleets.busy.admin); waiters != len(w.waiters) {
		b.Fatalf("the queue has %d waiters, want %d", waiters, len(w.waiters))
	}
	return fleets
}

type measurement struct {
	name string
	run  func(*testing.B)
}

// measurements has the handover last, since it alone changes who holds what.
func (p *pair) measurements() []measurement {
	return []measurement{
		{"grant", p.grant},
		{"release", p.release},
		{"renewal", p.renewal},
		{"keep-alive", p.keepAlive},
		{"join", p.join},
		{"expected-starts", p.expectedStarts},
		{"polling", p.polling},
		{"handover", p.handover},
	}
}

// oneCore is a claim that takes nothing that a waiter lacks.
func oneCore() api.Reservation {
	return api.Reservation{
		Claim:    api.Claim{Project: new(bystander), TTL: new("1h")},
		Requests: []api.Request{{Resources: &api.Resources{CPU: new(api.Quantity("1"))}}},
	}
}

func (p *pair) grant(b *testing.B) {
	p.compare(b, func(f *fleet, _ int) time.Duration {
		start := time.Now()
		claim, err := f.create(oneCore())
		took := time.Since(start)
		check(b, err)
		check(b, f.release(claim))
		return took
	})
}

// release measures a release that lets no waiter start.
func (p *pair) release(b *testing.B) {
	p.compare(b, func(f *fleet, _ int) time.Duration {
		claim, err := f.create(oneCore())
		check(b, err)
		start := time.Now()
		check(b, f.release(claim))
		return time.Since(start)
	})
}

// renewal renews leases by their own ttl. A lease whose cards are kept for a waiter is refused, and that is timed too.
func (p *pair) renewal(b *testing.B) {
	var asked, refused float64
	p.compare(b, func(f *fleet, i int) time.Duration {
		lease := f.leases[i%len(f.leases)]
		start := time.Now()
		_, err := client.Renew[api.Reservation](b.Context(), f.owner(lease), lease.ID, nil)
		took := time.Since(start)
		if !api.WaitingCanHelp(err) && !api.HasCode(err, api.Conflict) {
			check(b, err)
		}
		if f == p.busy {
			asked++
		}
		if f == p.busy && err != nil {
			refused++
		}
		return took
	})
	report(b, 100*refused/asked, "refused-%")
}

func (p *pair) keepAlive(b *testing.B) {
	p.compare(b, func(f *fleet, i int) time.Duration {
		job := f.jobs[i%len(f.jobs)]
		start := time.Now()
		_, err := client.KeepAlive(b.Context(), f.owner(job), job.ID)
		check(b, err)
		return time.Since(start)
	})
}

// join measures one more waiter, of each shape in turn, which then leaves again.
func (p *pair) join(b *testing.B) {
	p.compare(b, func(f *fleet, i int) time.Duration {
		start := time.Now()
		waiter, err := f.join(p.workload.waiters[i%len(p.workload.waiters)])
		took := time.Since(start)
		check(b, err)
		check(b, f.release(waiter))
		return took
	})
}

// compare takes 500 samples on each fleet. The fleets take turns, so that a slow spell of the machine hits both.
func (p *pair) compare(b *testing.B, sample func(f *fleet, i int) time.Duration) {
	const turns, samplesPerTurn = 5, 100
	var empty, busy []time.Duration
	for b.Loop() {
		for range turns {
			for range samplesPerTurn {
				empty = append(empty, sample(p.empty, len(empty)))
			}
			for range samplesPerTurn {
				busy = append(busy, sample(p.busy, len(busy)))
			}
		}
	}
	reportMedians(b, empty, busy)
	report(b, percentileMillis(empty, 99), "empty-p99-ms")
	report(b, percentileMillis(busy, 99), "p99-ms")
}

func reportMedians(b *testing.B, empty, busy []time.Duration) {
	report(b, percentileMillis(empty, 50), "empty-p50-ms")
	report(b, percentileMillis(busy, 50), "p50-ms")
	report(b, percentileMillis(busy, 50)/percentileMillis(empty, 50), "x-empty")
}

// expectedStarts is the time from one more waiter joining until a read of the queue has its expected start. The metric
// known-% is the share of all waiters that have one in that read. The others wait behind holds with no end.
func (p *pair) expectedStarts(b *testing.B) {
	const patience = 5 * time.Minute
	request := dibstest.GPUs("H100:8", dibstest.InProject(bystander), dibstest.TTL("1d"), dibstest.Detached(longWait))
	var times []time.Duration
	var known []api.Waiter
	var queue []api.Waiter
	for b.Loop() {
		start := time.Now()
		last, err := p.busy.join(request)
		check(b, err)
		for !slices.ContainsFunc(known, func(w api.Waiter) bool { return w.ID == last.ID }) {
			if time.Since(start) > patience {
				b.Fatalf("after %v, the last waiter has no expected start", patience)
			}
			queue, err = p.busy.admin.Queue(b.Context())
			check(b, err)
			known = slices.DeleteFunc(slices.Clone(queue), func(w api.Waiter) bool { return w.ExpectedStart.IsZero() })
		}
		times = append(times, time.Since(start))
		check(b, p.busy.release(last))
	}
	report(b, percentileMillis(times, 50), "p50-ms")
	report(b, 100*float64(len(known))/float64(len(queue)), "known-%")
}

// polling is the processor time that the servers use while clients only poll and keep their jobs alive. It watches
// for longer than a waiter may go unheard, so that one whose polls do not get through is dropped.
func (p *pair) polling(b *testing.B) {
	const watchFor = api.AskWithin + 15*time.Second
	emptyBefore := processorTime(b, p.empty.server.pid)
	busyBefore := processorTime(b, p.busy.server.pid)
	for b.Loop() {
		time.Sleep(watchFor)
	}
	emptyUsed := processorTime(b, p.empty.server.pid) - emptyBefore
	busyUsed := processorTime(b, p.busy.server.pid) - busyBefore
	report(b, emptyUsed.Seconds()/b.Elapsed().Seconds(), "empty-cores")
	report(b, busyUsed.Seconds()/b.Elapsed().Seconds(), "cores")

	report(b, float64(p.busy.countDrops(b)), "dropped")
	report(b, float64(p.busy.failedWaits.Load()), "failed-waits")
	report(b, float64(min(len(p.workload.waiters), maxPolling)), "polling")
}

// processorTime is what a process has used so far, in user and kernel mode.
func processorTime(b *testing.B, pid int) time.Duration {
	// Linux gives these times in hundredths of a second, as the 12th and 13th fields after the command's name.
	const tick, userField, kernelField = 10 * time.Millisecond, 11, 12
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		b.Skipf("This needs Linux's /proc: %v", err)
	}
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	user, err := strconv.Atoi(fields[userField])
	check(b, err)
	kernel, err := strconv.Atoi(fields[kernelField])
	check(b, err)
	return time.Duration(user+kernel) * tick
}

// handover is the time from asking for the release of a lease until the first of the waiters that it lets start has
// its grant. Each of them is replaced, so that the queue keeps its length. The metric unused-% is the share of
// releases that let no polling waiter start.
func (p *pair) handover(b *testing.B) {
	var times []time.Duration
	var releases int
	for b.Loop() {
		for range min(handovers, len(p.busy.leases)) {
			lease := p.busy.leases[0]
			p.busy.leases = p.busy.leases[1:]
			releases++
			start := time.Now()
			check(b, p.busy.release(lease))
			grants := p.busy.grantsSince(start)
			if len(grants) > 0 {
				times = append(times, grants[0].receivedAt.Sub(start))
			}
			for _, grant := range grants {
				check(b, p.busy.joinAndPoll(grant.request))
			}
		}
	}
	if len(times) == 0 {
		b.Fatal("no release let a waiter start")
	}
	report(b, percentileMillis(times, 50), "p50-ms")
	report(b, percentileMillis(times, 99), "p99-ms")
	report(b, 100*float64(releases-len(times))/float64(releases), "unused-%")
}
