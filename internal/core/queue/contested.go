package queue

import "github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"

// Contested lists, in order of name, the instances that some waiter outside a project could use. It leaves out
// waiters inside groups, which take nothing from the fleet. The result is never nil.
func (q Queue) Contested(l *ledger.Ledger, ownProject string) []string {
	wanted := newNodeSet(l)
	counted := map[*shape]bool{}
	for _, e := range q.entries {
		if e.Project != ownProject && e.Group == "" && !counted[e.shape] {
			counted[e.shape] = true
			wanted = wanted.union(e.factsIn(l).reach)
		}
	}
	names := []string{}
	for position, state := range l.Nodes() {
		if wanted.has(position) {
			names = append(names, state.Node.Name)
		}
	}
	return names
}
