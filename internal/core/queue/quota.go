package queue

import (
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// leastCharge is an amount that a waiter counts against a quota wherever it goes.
type leastCharge struct {
	resource ledger.Resource
	// models is set in place of resource for cards whose model depends on the placement.
	models *demand.Model
	// notModels has the models of seats. A quota lists them among those of cards, but no card is one of them.
	notModels []string
	// types is set in place of resource for whole instances. It has all the types that they could have.
	types  []string
	amount int64
}

// leastCharges lists the charges of all the parts of a shape. each is the least room that one of them takes,
// usable has the nodes that they could go to, and seatModels has the models of the fleet's seats.
func leastCharges(sh *solve.Shape, each ledger.Room, usable ledger.Scope, seatModels []string) []leastCharge {
	parts := int64(sh.Count())
	charges := []leastCharge{
		{resource: ledger.CPUMillis, amount: ledger.Product(parts, each.Millis)},
		{resource: ledger.MemoryBytes, amount: ledger.Product(parts, each.Memory)},
	}
	if sh.Part.Whole {
		charges = append(charges, leastCharge{resource: ledger.WholeInstances, amount: parts})
		charges = append(charges, leastCharge{types: typesFor(sh, usable), amount: parts})
		anyCards := leastCharge{models: &demand.Model{}, notModels: seatModels, amount: parts * each.Cards}
		charges = append(charges, anyCards)
	}
	for _, need := range sh.Needs {
		resource := ledger.DeviceResource(need.Device.Classes[0], need.Device.Model.Name)
		charge := leastCharge{resource: resource, amount: parts * need.LeastCards()}
		if need.Device.Model.Name == "" && !need.Device.IsForSeats() {
			charge.models = &need.Device.Model
			charge.notModels = seatModels
		}
		charges = append(charges, charge)
	}
	return slices.DeleteFunc(charges, func(c leastCharge) bool { return c.amount == 0 })
}

// typesFor lists the types of those of some nodes that a part could take.
func typesFor(sh *solve.Shape, nodes ledger.Scope) []string {
	if sh.Part.Selector.Type != "" {
		return []string{sh.Part.Selector.Type}
	}
	var types []string
	for _, state := range nodes {
		if name := state.Node.Instance.Type; !slices.Contains(types, name) && sh.CouldUse(state) {
			types = append(types, name)
		}
	}
	return types
}

func (c *leastCharge) drawsOn(r ledger.Resource) bool {
	switch {
	case c.models != nil:
		return r.Model != "" && c.models.Matches(r.Model) && !slices.Contains(c.notModels, r.Model)
	case c.types != nil:
		return r.IsType() && slices.Contains(c.types, r.Key)
	default:
		return r == c.resource
	}
}

// canAvoid reports whether the charge is for instances that could be of a type which an allowance does not bound.
func (c *leastCharge) canAvoid(a *solve.Allowance) bool {
	return slices.ContainsFunc(c.types, func(name string) bool {
		return a.LeftOf(ledger.InstancesOf(name)) == demand.Unbounded
	})
}

// covers reports whether an allowance has enough for each of some charges.
func covers(a *solve.Allowance, charges []leastCharge) bool {
	for i := range charges {
		c := &charges[i]
		isBounded := a.BoundsDevices && (c.models != nil || c.resource.Model != "")
		var left int64
		for j, r := range a.Resources {
			if c.drawsOn(r) {
				isBounded = true
				left += a.Left[j]
			}
		}
		if isBounded && left < c.amount && !c.canAvoid(a) {
			return false
		}
	}
	return true
}

// spend takes charges out of an allowance, in place.
func spend(a *solve.Allowance, charges []leastCharge) {
	for _, c := range charges {
		if c.canAvoid(a) {
			continue
		}
		for j, r := range a.Resources {
			if c.drawsOn(r) {
				taken := min(c.amount, a.Left[j])
				a.Left[j] -= taken
				c.amount -= taken
			}
		}
	}
}

// quotaCheck tells quickly which waiters their quotas hold back. It goes by what projects hold now and by the
// least that waiters could count, so it only sorts waiters. The scheduler decides what each may have.
type quotaCheck struct {
	ledger    *ledger.Ledger
	now       time.Time
	byProject map[string]*projectQuota
}

// projectQuota has an element in each list for each of a project's accounts.
type projectQuota struct {
	// whole is the bound itself, left is what the project's claims leave of it, and unpromised is what
	// the waiters that have been admitted leave of that.
	whole, left, unpromised []solve.Allowance
	// unborrowed is what all the project's claims leave of its quota.
	unborrowed solve.Allowance
}

func newQuotaCheck(l *ledger.Ledger, now time.Time) quotaCheck {
	return quotaCheck{l, now, map[string]*projectQuota{}}
}

// of is the quota of a waiter's project, or nil if none applies.
func (q quotaCheck) of(e *entry) *projectQuota {
	if e.Group != "" {
		return nil
	}
	p, known := q.byProject[e.Project]
	if known {
		return p
	}
	p = q.read(e.Project)
	q.byProject[e.Project] = p
	return p
}

func (q quotaCheck) read(project string) *projectQuota {
	var p *projectQuota
	for i, account := range q.ledger.Accounts(project, false) {
		held := account.HeldAt(q.ledger, q.now)
		if i == 0 {
			p = &projectQuota{unborrowed: scheduler.AllowanceBeside(q.ledger.Quota(project), held)}
		}
		left := scheduler.AllowanceBeside(account.Quota(), held)
		p.left = append(p.left, left)
		left.Left = slices.Clone(left.Left)
		p.unpromised = append(p.unpromised, left)
		p.whole = append(p.whole, scheduler.AllowanceBeside(account.Quota(), nil))
	}
	return p
}

// reread follows a change to what a project holds. What has been promised to its waiters stays promised.
func (q quotaCheck) reread(project string) {
	if p := q.byProject[project]; p != nil {
		current := q.read(project)
		p.left, p.unborrowed = current.left, current.unborrowed
	}
}

// accountsOf leaves out the second of two accounts for a waiter that is pre-emptible.
func accountsOf(e *entry, all []solve.Allowance) []solve.Allowance {
	if e.Demand.Lease.Preemptible {
		return all[:1]
	}
	return all
}

func (q quotaCheck) allCover(e *entry, allowances []solve.Allowance) bool {
	least := e.factsIn(q.ledger).least
	accounts := accountsOf(e, allowances)
	for i := range accounts {
		if !covers(&accounts[i], least) {
			return false
		}
	}
	return true
}

// fitsAlone reports whether a waiter could fit in its quota if the project held nothing.
func (q quotaCheck) fitsAlone(e *entry) bool {
	p := q.of(e)
	return p == nil || q.allCover(e, p.whole)
}

// fitsNow reports whether a waiter could fit beside what its project holds now. That says nothing of a booking.
func (q quotaCheck) fitsNow(e *entry) bool {
	p := q.of(e)
	if p == nil || e.isBooking() {
		return q.fitsAlone(e)
	}
	return q.allCover(e, p.left)
}

// admit is fitsNow beside the waiters that have been admitted before. If it fits, it counts too from then on.
func (q quotaCheck) admit(e *entry) bool {
	p := q.of(e)
	if p == nil || e.isBooking() {
		return q.fitsAlone(e)
	}
	if !q.allCover(e, p.unpromised) {
		return false
	}
	accounts := accountsOf(e, p.unpromised)
	for i := range accounts {
		spend(&accounts[i], e.factsIn(q.ledger).least)
	}
	return true
}

// borrows reports whether a waiter would take its project above its quota.
func (q quotaCheck) borrows(e *entry) bool {
	return q.mayBorrow(e) && !covers(&q.of(e).unborrowed, e.factsIn(q.ledger).least)
}

// mayBorrow reports whether a waiter could count as borrowing at any time.
func (q quotaCheck) mayBorrow(e *entry) bool {
	p := q.of(e)
	return p != nil && len(p.whole) > 1 && e.Demand.Lease.Preemptible
}

// hasQuotaBack reports whether a waiter's project has given back any quota that the waiter may have lacked.
func (r *round) hasQuotaBack(e *entry) bool {
	if len(r.effects.relieved) == 0 || e.Group != "" {
		return false
	}
	returned := r.effects.relieved[e.Project]
	if returned == nil {
		return false
	}
	facts := e.factsIn(r.ledger)
	if facts.chargeVaries {
		return true
	}
	for _, c := range facts.least {
		amount := returned[c.resource]
		if amount > 0 && r.hasLessLeft(e.Project, c.resource, ledger.Sum(amount, c.amount)) {
			return true
		}
	}
	return false
}

// hasLessLeft reports whether a project's quota leaves less than an amount beside all its claims and plans.
func (r *round) hasLessLeft(project string, resource ledger.Resource, amount int64) bool {
	if unused := r.unusedQuota[project]; unused != nil {
		return unused.LeftOf(resource) < amount
	}
	used := r.ledger.Accounts(project, true)[0].Totals()
	for _, kept := range r.queue.plans.byProject[project] {
		for _, charge := range r.ledger.Held(kept.claim) {
			used[charge.Resource] = ledger.Sum(used[charge.Resource], charge.Amount)
		}
	}
	unused := scheduler.AllowanceBeside(r.ledger.Quota(project), used)
	r.unusedQuota[project] = &unused
	return unused.LeftOf(resource) < amount
}
