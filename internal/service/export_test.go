package service

// DuringSearches has meanwhile called whenever a search has left the lock, before it runs.
func (s *Service) DuringSearches(meanwhile func()) { s.replica.BeforeSearch = meanwhile }

// OpenPolls counts the waiters whose clients are in a long poll.
func (s *Service) OpenPolls() int { return len(s.replica.OpenPolls()) }
