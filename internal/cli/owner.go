package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// ownerFilter holds the flags that pick the claims of one owner.
type ownerFilter struct {
	named *string
	mine  bool
}

func (f *ownerFilter) addTo(cmd *cobra.Command) {
	optionalFlag(cmd, &f.named, "owner", "name", "only the claims of this owner")
	cmd.Flags().BoolVar(&f.mine, "mine", false, "only the claims of your token's owner, or of the local user")
}

func (f ownerFilter) isSet() bool { return f.mine || f.named != nil }

func (f ownerFilter) validate(cmd *cobra.Command) error {
	if f.mine && f.named != nil {
		return usageError(cmd, "--mine and --owner each name an owner. Give one of them.")
	}
	return checkOwnerFlag(f.named)
}

// owner is the one that the flags name, or empty if they name none.
func (f ownerFilter) owner(ctx context.Context, finder claims.Finder) (string, error) {
	switch {
	case f.named != nil:
		return *f.named, nil
	case f.mine:
		caller, err := finder.Client.Caller(ctx)
		return caller.Owner, err
	default:
		return "", nil
	}
}

// checkOwnerFlag checks the value of --owner, which is nil if the flag is not given.
func checkOwnerFlag(owner *string) error {
	if owner == nil {
		return nil
	}
	return demand.CheckOwner(api.Root.Field("owner"), *owner).Err()
}

// onlyChangeable leaves out the claims that owners_only keeps from the user, and says so. The result is never nil.
func (a *app) onlyChangeable(ctx context.Context, finder claims.Finder, all []claims.Claim) ([]claims.Claim, error) {
	caller, err := finder.Caller(ctx)
	if err != nil {
		return nil, err
	}
	changeable := []claims.Claim{}
	for _, c := range all {
		if c.CheckChangeBy(caller) == nil {
			changeable = append(changeable, c)
		}
	}
	if others := len(all) - len(changeable); others > 0 && !a.json {
		a.notef("Left alone %s of other owners, because the project %s has owners_only. "+
			"Ask the owners, whom `dibs list --all` shows, or an administrator.",
			spell.Count(others, "claim"), spell.Quote(caller.Project))
	}
	return changeable, nil
}
