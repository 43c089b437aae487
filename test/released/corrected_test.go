//go:build released

package released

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
