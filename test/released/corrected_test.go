//go:build released

package released

import (
	"fmt"
	"net/http"
)

// maxToleratedPercent bounds the answers that may differ while something waits. A fault in how waiters are shown or
// served would make many more differ.
const maxToleratedPercent = 2

// tolerateOrFail lets an answer differ only while something waits. The builds may then keep different hardware free
// for a waiter, which changes what others get. This build goes on from a copy of the release's database.
func (p *pair) tolerateOrFail(current answer, differences []string) {
	if !p.mayDiffer || current.status >= http.StatusInternalServerError {
		p.fail(differences)
	}
	p.tolerated = append(p.tolerated, fmt.Sprintf("seed %d, request %d: %.150s", p.seed, len(p.trace), differences[0]))
	p.copyRelease()
}

// followQueue notes from the release's answers whether anything waits. When the queue has emptied, the builds may
// have granted its waiters different hardware unseen, so they are made alike again.
func (p *pair) followQueue(r request, released answer) {
	if p.mayDiffer {
		p.whileWaiting++
	}
	showsWholeFleet := r.caller == admin && r.path == "/v1/fleet"
	switch {
	case released.status == http.StatusAccepted:
		p.mayDiffer = true
	case p.mayDiffer && showsWholeFleet && len(released.body.children("waiters")) == 0:
		p.mayDiffer = false
		p.copyRelease()
	}
}

// isCorrected reports whether a field differs from the release's in one of the ways in which that was wrong, and
// that no scenario with a queue could keep away from.
func isCorrected(field string, released, current object) bool {
	if field == "position" {
		// The release also counts the waiters ahead that are infeasible, or that another project's quota holds back.
		was, _ := released[field].(float64)
		is, _ := current[field].(float64)
		return 1 <= is && is < was
	}
	if field == "at" && released.text("action") == "expired" {
		// The release dates an expiry by the request that noticed it.
		return current.time("at").Equal(released.child("object").time("expires_at"))
	}
	return false
}
