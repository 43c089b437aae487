package dashboard

// findClaims looks up the claims that the search text of the address matches.
func (v *visit) findClaims() (err error) {
	if text := v.address.get(textKey); text != "" && v.address.page != "events" {
		v.found, err = v.service.FindClaims(v.ctx, v.call, text)
	}
	return err
}

// foundWaiters lists the first waiters that a search of the fleet matches. They have no tile to be found on.
type foundWaiters struct {
	Waiters []holder
	// More counts the rest, and Queue leads to them all.
	More  int64
	Queue address
}

func (v *visit) foundWaiters() foundWaiters {
	const maxListed = 10
	list := foundWaiters{Queue: v.address.keepingFilters("queue").without(modelKey)}
	project := v.address.get(projectKey)
	for _, waiter := range v.found.Waiters {
		switch {
		case project != "" && waiter.Project != project:
		case len(list.Waiters) == maxListed:
			list.More++
		default:
			list.Waiters = append(list.Waiters, holder{
				Claim:   v.claimLink(waiter),
				Project: v.project(waiter.Project),
				Owner:   v.ownerLink(waiter.Owner),
			})
		}
	}
	return list
}
