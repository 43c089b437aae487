package target

import (
	"context"
	"slices"

	"k8s.io/utils/cpuset"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// CheckNotCarved refuses to give a command cards or cores of a group that a reservation inside the group holds.
func CheckNotCarved(ctx context.Context, dibs *client.Client, group claims.Claim, wanted api.Allocation) error {
	reservations, err := client.List[api.Reservation](ctx, dibs, api.Query{Project: group.Project(), Live: true})
	if err != nil {
		return err
	}
	for _, reservation := range reservations {
		if ptr.Deref(reservation.ResourceGroup, "") != group.ID || reservation.Status != api.Active {
			continue
		}
		inner := claims.Of(reservation)
		overlaps := func(part api.NamedAllocation) bool { return overlap(part.Allocation, wanted) }
		if slices.ContainsFunc(inner.Parts(), overlaps) {
			return api.Errorf(api.Busy, "Part of the group is in use",
				"The %s holds cards or cores of the %s on %s. Ask for what the command needs, "+
					"as with --gpu and --cpu, or choose another bundle with --part.",
				inner, group, spell.Quote(wanted.Instance))
		}
	}
	return nil
}

// overlap reports whether two allocations have a card or an exclusive core in common.
func overlap(a, b api.Allocation) bool {
	if a.Instance != b.Instance {
		return false
	}
	for _, device := range a.Devices {
		sameCard := func(other api.AllocatedDevice) bool {
			return other.Class == device.Class && other.Index == device.Index
		}
		if slices.ContainsFunc(b.Devices, sameCard) {
			return true
		}
	}
	return !cpuset.New(a.Cores...).Intersection(cpuset.New(b.Cores...)).IsEmpty()
}
