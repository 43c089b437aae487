package solve

import "slices"

// level is one node or bundle in the order of the backtracking, with sums over all later levels.
type level struct {
	bin         bin
	firstOfHost bool
	kept        bool
	// hasChoices is set if the same parts can be fitted here in several ways.
	hasChoices bool
	// dominatesNext is set if leaving this level empty makes it pointless to fill the next one.
	dominatesNext bool
	// nextIfEmpty is the next level that is worth filling if this one is left empty.
	nextIfEmpty int
	// laterHosts counts the later hosts that the claim is not on yet.
	laterHosts int

	offer measureVector
	// laterTotal is what all later levels offer, and laterOpen what those offer that open no further node.
	laterTotal, laterOpen measureVector
	// laterLargest is the most that any one further node offers.
	laterLargest measureVector
}

// newLevels lays out the candidates of the hosts in order.
func (d *domain) newLevels(hosts []*host, references []*Shape, wanted measureVector) []level {
	picksCards := anyNeed(d.problem.Shapes, func(n *Need) bool { return !n.TakesWholeCards() || n.mayTakeRun })
	selectors := d.distinctSelectors()
	var levels []level
	for i, h := range hosts {
		comparable := i+1 < len(hosts) && !h.kept && len(h.candidates) == 1 && len(hosts[i+1].candidates) == 1
		for j, c := range h.candidates {
			next := level{
				bin:           *newBin(c.state),
				firstOfHost:   j == 0,
				kept:          h.kept,
				hasChoices:    picksCards || len(c.state.Node.Banks) > 1,
				dominatesNext: comparable && d.dominates(h, hosts[i+1], selectors),
				offer:         measureCandidate(c, references),
			}
			for m := range wanted {
				next.offer[m] = min(next.offer[m], wanted[m])
			}
			levels = append(levels, next)
		}
	}
	sumLaterLevels(levels)
	return levels
}

// sumLaterLevels fills in the fields of each level that describe the levels after it.
func sumLaterLevels(levels []level) {
	var total, onKeptHosts, onThisHost, largest measureVector
	laterHosts := 0
	for i := range slices.Backward(levels) {
		l := &levels[i]
		l.laterTotal = total
		l.laterOpen = onKeptHosts.plus(&onThisHost)
		l.laterLargest = largest
		l.laterHosts = laterHosts
		l.nextIfEmpty = i + 1
		if l.dominatesNext {
			l.nextIfEmpty = levels[i+1].nextIfEmpty
		}

		total = total.plus(&l.offer)
		onThisHost = onThisHost.plus(&l.offer)
		if !l.firstOfHost {
			continue
		}
		if l.kept {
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
