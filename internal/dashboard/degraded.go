package dashboard

import (
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
)

// degradation says what is wrong with the hardware of a claim, and what to do about it.
type degradation struct {
	Problems []problemRow
	// More counts the problems that are left out.
	More int64
	// WayOut is in whole sentences.
	WayOut string
	// Command repairs the claim. It is empty if the visitor may not, or if no repair is possible.
	Command string
}

type problemRow struct {
	Part     string
	Instance link
	Cause    api.ProblemCause
	Reason   string
}

// degradation returns nil for a claim that is not degraded.
func (v *visit) degradation(kind api.Kind, claim api.Claim) *degradation {
	const maxListed = 100
	if claim.Health != api.Degraded {
		return nil
	}
	d := &degradation{WayOut: wayOut(claim)}
	for _, problem := range firstN(claim.Problems, maxListed) {
		d.Problems = append(d.Problems, problemRow{
			Part:     partName(kind, problem.Part),
			Instance: v.instanceLink(problem.Instance),
			Cause:    problem.Cause,
			Reason:   v.clock.inZone(problem.Reason),
		})
	}
	d.More = int64(len(claim.Problems) - len(d.Problems))
	if v.snapshot.MayChange(claim) && claim.PreemptedAt.IsZero() {
		d.Command = launch.ShellQuote([]string{"dibs", "repair", claim.ID, "--project", ptr.Deref(claim.Project, "")})
	}
	return d
}

func wayOut(claim api.Claim) string {
	const whatRepairDoes = "A repair gives these parts other hardware, and leaves the rest where they are."
	repairsItself := ptr.Deref(claim.OnDegraded, "") == api.OnDegradedRepair
	switch {
	case !claim.PreemptedAt.IsZero():
		return "A claim that has been pre-empted cannot be repaired. Release it, and ask again."
	case repairsItself && claim.Status == api.Scheduled:
		return whatRepairDoes + " Until it begins, this booking is repaired as soon as there is room."
	case repairsItself:
		return whatRepairDoes + " If Terraform manages this claim, its next plan has the repair."
	default:
		return whatRepairDoes + ` If Terraform manages this claim, set on_degraded = "repair" and apply.`
	}
}

// partName says "bundle 3" for a part of a resource group, whose own name is only a number.
func partName(kind api.Kind, name string) string {
	if kind == api.KindResourceGroup {
		return "bundle " + name
	}
	return name
}
