package scheduler

// PlacesFromIndex reports whether the request is placed by the quick path for large fleets.
func (s *Scheduler) PlacesFromIndex() bool {
	_, found := s.placeFromIndex(s.allowance())
	return found
}

// IsNarrowed reports whether the indexes have narrowed the request's scope.
func (s *Scheduler) IsNarrowed() bool { return s.unmatched > 0 }
