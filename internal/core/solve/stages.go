package solve

import "slices"

// stage is one node or bundle in the order in which the backtracking fills them, with sums over all later stages.
type stage struct {
	bin         bin
	firstOfHost bool
	kept        bool
	// hasChoices is set if the same parts can be fitted here in several ways.
	hasChoices bool
	// dominatesNext is set if leaving this stage empty makes it pointless to fill the next one.
	dominatesNext bool
	// nextIfEmpty is the next stage that is worth filling if this one is left empty.
	nextIfEmpty int
	// laterHosts counts the later hosts that the claim is not on yet.
	laterHosts int

	offer measureVector
	// laterTotal is what all later stages offer, and laterOpen what those offer that open no further node.
	laterTotal, laterOpen measureVector
	// laterLargest is the most that any one further node offers.
	laterLargest measureVector
}

// newStages lists the candidates of the hosts in order.
func (hs *hostSet) newStages(hosts []*host, references []*Shape, wanted measureVector) []stage {
	picksCards := anyNeed(hs.problem.Shapes, func(n *Need) bool { return !n.TakesWholeCards() || n.mayTakeRun })
	selectors := hs.distinctSelectors()
	var stages []stage
	for i, h := range hosts {
		comparable := i+1 < len(hosts) && !h.kept && len(h.candidates) == 1 && len(hosts[i+1].candidates) == 1
		for j, c := range h.candidates {
			next := stage{
				bin:           *newBin(c.state),
				firstOfHost:   j == 0,
				kept:          h.kept,
				hasChoices:    picksCards || len(c.state.Node.Banks) > 1,
				dominatesNext: comparable && hs.dominates(h, hosts[i+1], selectors),
				offer:         measureCandidate(c, references),
			}
			for m := range wanted {
				next.offer[m] = min(next.offer[m], wanted[m])
			}
			stages = append(stages, next)
		}
	}
	sumLaterStages(stages)
	return stages
}

// sumLaterStages fills in the fields of each stage that describe the stages after it.
func sumLaterStages(stages []stage) {
	var total, onKeptHosts, onThisHost, largest measureVector
	laterHosts := 0
	for i := range slices.Backward(stages) {
		st := &stages[i]
		st.laterTotal = total
		st.laterOpen = onKeptHosts.plus(&onThisHost)
		st.laterLargest = largest
		st.laterHosts = laterHosts
		st.nextIfEmpty = i + 1
		if st.dominatesNext {
			st.nextIfEmpty = stages[i+1].nextIfEmpty
		}

		total = total.plus(&st.offer)
		onThisHost = onThisHost.plus(&st.offer)
		if !st.firstOfHost {
			continue
		}
		if st.kept {
			onKeptHosts = onKeptHosts.plus(&onThisHost)
		} else {
			laterHosts++
			for m := range largest {
				largest[m] = max(largest[m], onThisHost[m])
			}
		}
		onThisHost = measureVector{}
	}
}
