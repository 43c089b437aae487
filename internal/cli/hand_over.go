package cli

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

type handOverFlags struct {
	from, to *string
	reason   string
	dryRun   bool
}

func (a *app) handOverCommand() *cobra.Command {
	var f handOverFlags
	cmd := &cobra.Command{
		Use:   "hand-over [NAME_OR_ID...] --to OWNER",
		Short: "Give claims another owner",
		Long: `Give claims another owner, and list those handed over. Each keeps its project, its hardware,
its lease and its place in the queue. Only an administrator may do this. With --owner, it hands over all the live
claims of that owner, in every project unless --project names one. A reservation inside a resource group has an
owner of its own, and does not go with its group.`,
		Example: `  dibs hand-over train --to grace
  dibs hand-over --owner ada --to grace --reason 'Ada has left'`,
		RunE: withClaimStatuses(func(cmd *cobra.Command, names []string) error {
			if err := f.validate(cmd, names); err != nil {
				return err
			}
			return a.handOver(cmd.Context(), f, names)
		}),
	}
	optionalFlag(cmd, &f.to, "to", "name", "the new owner")
	optionalFlag(cmd, &f.from, "owner", "name", "all the live claims of this owner")
	cmd.Flags().StringVar(&f.reason, "reason", "", "why, for the event log")
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "list what would be handed over, and change nothing")
	return cmd
}

func (f handOverFlags) validate(cmd *cobra.Command, names []string) error {
	if f.to == nil {
		return usageError(cmd, "Name the new owner with --to.")
	}
	if byName := len(names) > 0; byName == (f.from != nil) {
		return usageError(cmd, "Say what to hand over: either names or ids, or --owner.")
	}
	if err := demand.CheckOwner(api.Root.Field("to"), *f.to).Err(); err != nil {
		return err
	}
	return checkOwnerFlag(f.from)
}

func (a *app) handOver(ctx context.Context, f handOverFlags, names []string) error {
	finder, err := a.finder(ctx)
	if err != nil {
		return err
	}
	caller, err := finder.Client.Caller(ctx)
	if err != nil {
		return err
	}
	if caller.Role != api.Admin { // A dry run sends nothing that the server could refuse.
		return api.Errorf(api.Forbidden, "Not allowed",
			"This token has the role %s, and cannot hand claims over. Use an admin's token.", caller.Role)
	}
	chosen, err := f.choose(ctx, finder, names)
	if err != nil {
		return err
	}
	if len(chosen) == 0 && !a.json {
		a.notef("The owner %s has no live claim.", spell.Quote(*f.from))
	}
	if len(chosen) > 0 {
		a.warnOfOwnerWithoutToken(ctx, finder.Client, *f.to)
	}
	if f.dryRun {
		return a.printClaims(chosen)
	}

	handedOver := []claims.Claim{}
	for _, c := range chosen {
		changed, err := c.HandOver(ctx, finder.Client, api.HandOver{Owner: *f.to, Reason: f.reason})
		hasEnded := api.HasCode(err, api.NotFound, api.Conflict)
		if hasEnded && f.from != nil { // It was live when it was listed, and now needs no owner.
			continue
		}
		if err != nil {
			return errors.Join(err, a.printHandedOver(handedOver))
		}
		handedOver = append(handedOver, changed)
	}
	return a.printHandedOver(handedOver)
}

// choose finds every claim before any is handed over, so that a mistake in one name changes nothing.
func (f handOverFlags) choose(ctx context.Context, finder claims.Finder, names []string) ([]claims.Claim, error) {
	if f.from != nil {
		return finder.List(ctx, api.Query{Owner: *f.from, Live: true})
	}
	chosen, err := finder.FindAll(ctx, names)
	if err != nil {
		return nil, err
	}
	for _, c := range chosen {
		if err := checkUnexpired(c); err != nil {
			return nil, err
		}
	}
	return chosen, nil
}

// warnOfOwnerWithoutToken points out an owner who may be misspelt. A fleet with no tokens has only local users.
func (a *app) warnOfOwnerWithoutToken(ctx context.Context, dibs *client.Client, owner string) {
	tokens, _ := client.List[api.Token](ctx, dibs, api.Query{}) // A failure only loses the warning.
	var owners []string
	for _, token := range tokens {
		owners = append(owners, token.OwnerOrName())
	}
	if len(owners) > 0 && !slices.Contains(owners, owner) && !a.json {
		a.notef("Warning: No token has the owner %s.%s", spell.Quote(owner), spell.DidYouMean(owner, owners))
	}
}

func (a *app) printHandedOver(handedOver []claims.Claim) error {
	if a.json {
		return output.WriteJSON(a.Stdout, handedOver)
	}
	for _, c := range handedOver {
		if err := a.printLine("The " + c.String() + " now belongs to " + spell.Quote(c.Owner) + "."); err != nil {
			return err
		}
	}
	return nil
}
