package admit

import (
	"errors"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// grace is how long a change waits for another of the same apply that Terraform
// has no reason to run first, such as the release of an instance being deleted.
const grace = 5 * time.Second

// Queues reports whether a new claim that the scheduler has refused would wait, and waiting can help.
func Queues(lease demand.Lease, refusal error) bool {
	return lease.Wait > 0 && api.HasCode(refusal, api.Busy, api.Infeasible, api.OverQuota)
}

// Patience is how long the provider keeps sending a write in the face of an error.
func Patience(err error, wait time.Duration) time.Duration {
	failure, ok := errors.AsType[*api.Error](err)
	switch {
	case !ok:
		return 0
	case api.HasCode(err, api.Busy, api.Infeasible, api.OverQuota):
		return wait
	case failure.Code == api.InUse || failure.ExistingID != "" || namesWhatIsMissing(failure.Problems):
		return grace
	default:
		return 0
	}
}

// namesWhatIsMissing reports whether a valid object was refused only for the type,
// project or attributes that it names, which the same apply may be declaring.
func namesWhatIsMissing(problems api.Problems) bool {
	return len(problems) > 0 && !slices.ContainsFunc(problems, func(p api.Problem) bool {
		return p.Field != "/type" && p.Field != "/project" && p.Field != "/attributes" && p.Field.Parent() != "/attributes"
	})
}
