package ledger

import "github.com/dibs-scheduler/terraform-provider-dibs/internal/api"

// priorityCounts counts by priority the claims that could still be pre-empted.
type priorityCounts [api.MaxPriority - api.MinPriority + 1]int32

func (p *priorityCounts) count(c *Claim, sign int32) {
	if c.Preemptible && !c.Preempted {
		priority := min(max(c.Priority, api.MinPriority), api.MaxPriority) // A stored claim may be damaged.
		p[priority-api.MinPriority] += sign
	}
}

// LowestPreemptible is the lowest priority of any claim that could still be pre-empted, if there is one.
func (l *Ledger) LowestPreemptible() (priority int, found bool) {
	for i, count := range &l.preemptible {
		if count > 0 {
			return api.MinPriority + i, true
		}
	}
	return 0, false
}
