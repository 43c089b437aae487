// Package ownership has the rules for whose a claim is, and for who may change it.
//
// The state machine decides by them under the database's lock. Plans and the command line call the same functions
// beforehand, to warn of a refusal or to pass over the claims that would get one.
package ownership

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Claim is what the rules need to know of a claim.
type Claim struct {
	Kind          api.Kind
	Name, Project string
	// Owner is empty for a claim that was made before dibs recorded owners.
	Owner string
}

// String names the claim in a sentence.
func (c Claim) String() string { return c.Kind.Noun() + " " + spell.Quote(c.Name) }

// CheckChange refuses a member the claim of another owner, if their project has owners_only. A change is any
// update, renewal, repair, take-over, rejoin or release. A claim with no owner stays open to its whole project.
func CheckChange(caller api.Caller, claim Claim) error {
	isRestricted := caller.Role == api.Member && caller.OwnersOnly && caller.Project == claim.Project
	if !isRestricted || claim.Owner == "" || claim.Owner == caller.Owner {
		return nil
	}
	return api.Errorf(api.Forbidden, "Another owner's claim",
		"The %s belongs to %s, and this token acts for %s. The project %s has owners_only, so a member may change "+
			"and release only their own claims. Ask %[2]s, or ask an administrator to release it or hand it over.",
		claim, spell.Quote(claim.Owner), spell.Quote(caller.Owner), spell.Quote(claim.Project))
}

// CheckNewOwner refuses a member who names the owner of a claim, unless that is the owner which the claim has, or the
// member's own for a claim that has none. A new claim has none. The named owner is empty if the request omits it.
func CheckNewOwner(caller api.Caller, claim Claim, named string) error {
	if caller.Role != api.Member || named == "" || named == claim.Owner {
		return nil
	}
	if claim.Owner == "" && named == caller.Owner {
		return nil
	}
	const title = "Only an administrator sets another owner"
	if claim.Owner != "" {
		return api.Errorf(api.Forbidden, title,
			"The %s belongs to %s, and a member's token cannot give it to %s. Leave the owner as it is, "+
				"or ask an administrator to hand the claim over.",
			claim, spell.Quote(claim.Owner), spell.Quote(named))
	}
	err := api.Errorf(api.Forbidden, title,
		"This member's token acts for %s, and cannot make %s the owner of a claim.",
		spell.Quote(caller.Owner), spell.Quote(named))
	return err.WithHints(api.Hint{ID: api.HintRemoveField, Field: api.Root.Field("owner")})
}
