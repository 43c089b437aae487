package cli_test

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// obedient saves its work and succeeds when it gets SIGTERM.
const obedient = `trap 'echo saved; exit 0' TERM; echo started; sleep 120 & wait; echo survived`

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
