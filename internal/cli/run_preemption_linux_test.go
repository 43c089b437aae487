package cli_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// obedient saves its work and succeeds when it gets SIGTERM.
const obedient = `trap 'echo saved; exit 0' TERM; echo started; sleep 40 & wait; echo survived`

func (r runner) setGrace(grace string) {
	dibstest.Edit(r.Fleet, api.DefaultProject, func(p *api.Project) { p.Grace = &grace })
}

// preempt queues a claim named "urgent" for all the cards of this host.
func (r runner) preempt() { r.hold("H100:8 --name urgent --priority 5 --wait 1h --detach") }

func (r runner) urgentHasStarted() bool { return r.reservation("show urgent").Status == api.Active }

// expectSaved waits for an obedient command to be pre-empted.
func (j *runningJob) expectSaved() {
	j.t.Helper()
	result := j.end().Expect(j.t, 124, "is asked to end now", "Claim was pre-empted")
	if result.Stdout != "saved\n" {
		j.t.Errorf("the command printed %q", result.Stdout)
	}
}

func stopsAtTheNotice(r runner) {
	r.setGrace("30m")
	j := r.start("--gpu H100:1 --preemptible --ttl 1h --name job", obedient)
	j.line()
	r.preempt()
	j.expectSaved()
	if !r.urgentHasStarted() {
		r.t.Error("the waiter did not start when the command ended")
	}
}

// The grace is longer than the ttl, so the command outlives the lease that it had before the notice.
func killsAtTheEndOfTheNotice(r runner) {
	r.setGrace("8s")
	j := r.start("--gpu H100:1 --preemptible --ttl 4s --name job", stubbornTree)
	daemon := j.daemon()
	r.preempt()
	notified := r.reservation("show job")
	waitUntil(r.t, "the short lease would have ended", func() bool {
		return time.Since(notified.PreemptedAt) > 4*time.Second
	})
	if !alive(daemon) && time.Until(notified.ExpiresAt) > time.Second {
		r.t.Errorf("the command was killed before the end of its notice: %+v", j.end())
	}
	waitUntil(r.t, "the waiter starts", r.urgentHasStarted)
	if alive(daemon) {
		r.t.Error("the command still runs on the next holder's cards")
	}
	j.expectStopped(124, "Claim was pre-empted")
	if strings.Contains(j.stderr.String(), "not renewed") {
		r.t.Errorf("dibs went on renewing:\n%s", &j.stderr)
	}
}

// A proxy may refuse long polls. The lease is then renewed before it is next read.
func findsTheNoticeByRenewing(r runner) {
	server, err := url.Parse(r.serve().Settings.Endpoint)
	if err != nil {
		r.t.Fatal(err)
	}
	forward := httputil.NewSingleHostReverseProxy(server)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Query().Has("until") {
			http.Error(w, "No long polls.", http.StatusBadRequest)
			return
		}
		forward.ServeHTTP(w, request)
	}))
	defer proxy.Close()
	r.Shell.Env[connect.EnvEndpoint] = proxy.URL

	r.setGrace("7s")
	j := r.start("--gpu H100:1 --preemptible --ttl 10s", obedient)
	j.line()
	r.preempt()
	j.expectSaved()
}

// With a ttl of an hour, a command whose lease is merely lost has ten seconds, and this one would print after five.
func killsWithoutGrace(r runner) {
	r.setGrace("0s")
	j := r.start("--gpu H100:1 --preemptible --ttl 1h", `trap '' TERM; echo started; sleep 5; echo survived`)
	j.line()
	r.preempt()
	j.expectStopped(124, "Claim was pre-empted")
}

func stopsWithAPreemptedGroup(r runner) {
	r.setGrace("30m")
	dibstest.Create(r.Fleet, api.ResourceGroup{
		Claim:    api.Claim{Name: new("job"), Preemptible: new(true)},
		Selector: &api.Selector{Instance: &r.host},
		Bundles:  []api.Bundle{{"GPU/H100/count": 1}, {"GPU/H100/count": 1}},
	})
	inGroup := r.start("--in job --part 0", obedient)
	inGroup.line()
	carved := r.start("--in job --part 1 --gpu H100:1", obedient)
	carved.line()
	r.preempt()
	inGroup.expectSaved()
	carved.expectSaved()
	r.start("--in job", "echo started").expectStopped(124, "Claim was pre-empted")
	r.prints("list", "job resource_group default active", "on-notice")
}

func outlastsAClockReset(r runner) {
	r.Clock.Set(time.Now().AddDate(1, 0, 0))
	r.hold("H100:1 --name held --ttl 1h") // this leaves the ledger's clock a year ahead
	r.Clock.Resume()
	stop := r.t.TempDir() + "/stop"
	script := "echo started; until test -e " + stop + "; do sleep 0.2; done"
	renewing, following := r.start("--gpu H100:1 --ttl 4s", script), r.start("--in held", script)
	renewing.line()
	following.line()

	// Each pause is longer than the short lease, and than the time between two reads of the held one.
	time.Sleep(5500 * time.Millisecond)
	r.prints("clock reset", "Moved the ledger's clock back")
	time.Sleep(5500 * time.Millisecond)
	r.start("--memory 1Gi", "touch "+stop).expectStopped(0)
	renewing.expectStopped(0)
	following.expectStopped(0)
}
