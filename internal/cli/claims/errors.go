package claims

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
)

// IsRefusal reports whether dibs has said that there is no room for a claim.
func IsRefusal(err error) bool {
	return api.HasCode(err, api.Busy, api.Infeasible, api.OverQuota, api.SearchLimit)
}

// ExpiredError is the error for using a claim whose lease is over.
func (c Claim) ExpiredError() error {
	if c.EndReason == api.EndedByPreemption {
		return api.Errorf(api.Conflict, "Claim has expired",
			"The %s was pre-empted, and its lease ended at %s. Ask again, with --wait to queue for the hardware.",
			c, output.Time(c.ExpiresAt))
	}
	return api.Errorf(api.Conflict, "Claim has expired",
		"The lease of the %s ended at %s, and its hardware may be someone else's by now. "+
			"Ask again, with a longer --ttl if need be.", c, output.Time(c.ExpiresAt))
}
