package cli

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast/planjson"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

type leftoversFlags struct {
	origin          *string
	olderThan       string
	release         bool
	allowEmptyState bool
}

func (a *app) leftoversCommand() *cobra.Command {
	var f leftoversFlags
	cmd := &cobra.Command{
		Use:   "leftovers STATE_JSON",
		Short: "List or release the claims that a killed apply has left out of its state",
		Long: `List the live claims of one origin that are not in a Terraform state. The argument is a file with
the output of terraform show -json, or - for standard input. Run this in the folder and workspace of the apply,
or give its origin.

Claims that are waiting, or were granted less than --older-than ago, may belong to a running apply, and are passed over.
If two states have the same origin, each one's claims look left over to the other, so list before you release.
In a project with owners_only, a member's --release passes over the claims of other owners.`,
		Example: `  terraform show -json | dibs leftovers -
  terraform show -json | dibs leftovers - --origin ci/train --release`,
		Args: oneArgument("the file with the state's JSON, or - for standard input"),
		RunE: func(cmd *cobra.Command, args []string) error { return a.leftovers(cmd.Context(), args[0], f) },
	}
	optionalFlag(cmd, &f.origin, "origin", "string",
		"the provider's origin (default DIBS_ORIGIN, else this host, folder and workspace)")
	cmd.Flags().StringVar(&f.olderThan, "older-than", "10m", "pass over claims that are younger than this `duration`")
	cmd.Flags().BoolVar(&f.release, "release", false, "release the claims")
	cmd.Flags().BoolVar(&f.allowEmptyState, "allow-empty-state", false,
		"release even if the state has no claims, as after a killed first apply")
	return cmd
}

func (a *app) leftovers(ctx context.Context, path string, f leftoversFlags) error {
	minAge, problems := demand.Duration(api.Root.Field("older_than"), f.olderThan)
	if err := problems.Err(); err != nil {
		return err
	}
	origin, isDefault, err := a.chooseOrigin(f.origin)
	if err != nil {
		return err
	}
	inState, err := a.readStateClaims(path)
	if err != nil {
		return err
	}
	finder, err := a.finder(ctx)
	if err != nil {
		return err
	}
	status, err := finder.Client.Status(ctx)
	if err != nil {
		return err
	}
	live, err := finder.List(ctx, api.Query{Live: true})
	if err != nil {
		return err
	}

	missing := missingFromState(live, origin, inState)
	leftovers := slices.DeleteFunc(slices.Clone(missing), func(c claims.Claim) bool {
		return c.Status == api.Pending || status.Now.Sub(grantedAt(c, status.Now)) < minAge
	})
	others := otherOrigins(inState, origin)
	if f.release && len(leftovers) > 0 {
		if len(inState) == 0 && !f.allowEmptyState {
			return emptyStateError(origin, len(leftovers))
		}
		if isDefault && len(others) > 0 {
			return otherOriginError(origin, others)
		}
	}
	a.noteLeftovers(origin, others, len(missing), len(leftovers))
	if !f.release {
		return a.printClaims(leftovers)
	}
	const reason = "It was not in the Terraform state of its origin."
	leftovers, err = a.onlyChangeable(ctx, finder, leftovers)
	if err != nil {
		return err
	}
	released, err := releaseEach(ctx, finder.Client, leftovers, releaseFlags{reason: reason})
	return errors.Join(err, a.printReleased(released))
}

func emptyStateError(origin string, leftovers int) error {
	return api.Errorf(api.Invalid, "Empty state",
		"This state has no claims, as in the wrong folder or workspace, so %s of the origin %s would be released. "+
			"Nothing was released. If this is the right state, as after a killed first apply, add --allow-empty-state.",
		spell.Count(leftovers, "live claim"), strconv.Quote(origin))
}

func otherOriginError(origin string, others []string) error {
	return api.Errorf(api.Invalid, "State of another origin",
		"The claims in this state have the origin %s, and the default here is %s, so it may be the wrong state. "+
			"Nothing was released. Name the origin that you mean with --origin.",
		spell.AndMore(others, 5), strconv.Quote(origin))
}

// chooseOrigin gives the origin of the flag, else that of the environment, else the default one.
func (a *app) chooseOrigin(flag *string) (origin string, isDefault bool, err error) {
	origin = ptr.Deref(flag, a.Getenv(connect.EnvOrigin))
	if flag == nil && origin == "" {
		origin, err = connect.DefaultOrigin(a.Getenv)
		return origin, true, err
	}
	return origin, false, demand.CheckOrigin(api.Root.Field("origin"), origin).Err()
}

func (a *app) readStateClaims(path string) ([]planjson.StateClaim, error) {
	if path == "-" {
		return planjson.ReadStateClaims(a.Stdin)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return planjson.ReadStateClaims(file)
}

// missingFromState picks the claims of an origin that a state lacks. The result is never nil.
func missingFromState(live []claims.Claim, origin string, inState []planjson.StateClaim) []claims.Claim {
	isInState := map[string]bool{}
	for _, claim := range inState {
		isInState[claim.ID] = true
	}
	missing := []claims.Claim{}
	for _, c := range live {
		if ptr.Deref(c.Origin, "") == origin && !isInState[c.ID] {
			missing = append(missing, c)
		}
	}
	return missing
}

// grantedAt is when a claim was granted, which may be long after it was created. A booking does not show that
// time, so this gives its latest change, which is no earlier.
func grantedAt(c claims.Claim, now time.Time) time.Time {
	switch {
	case c.StartsAt != nil || c.HeldFrom.After(now):
		return c.UpdatedAt
	case c.HeldFrom.Before(c.CreatedAt): // It has taken over the lease of an older claim.
		return c.CreatedAt
	default:
		return c.HeldFrom
	}
}

// otherOrigins lists, in quotes, the origins of the claims in a state. It is empty if one of them is the given origin.
func otherOrigins(inState []planjson.StateClaim, origin string) []string {
	var others []string
	for _, claim := range inState {
		if claim.Origin == origin {
			return nil
		}
		if claim.Origin != "" {
			others = append(others, strconv.Quote(claim.Origin)) // It is quoted whole, so that it can be copied.
		}
	}
	slices.Sort(others)
	return slices.Compact(others)
}

// noteLeftovers tells a person what the list itself does not show.
func (a *app) noteLeftovers(origin string, others []string, missing, leftovers int) {
	if a.json {
		return
	}
	if missing == 0 {
		a.notef("The state lacks no live claim of the origin %s.", strconv.Quote(origin))
	}
	if len(others) > 0 {
		a.notef("The claims in this state have the origin %s. To look there, set --origin.", spell.AndMore(others, 5))
	}
	if passedOver := missing - leftovers; passedOver > 0 {
		a.notef("Passed over %s that may belong to a running apply. If none is running, set --older-than 0s. "+
			"A waiter that nobody polls leaves the queue within a minute.", spell.Count(passedOver, "claim"))
	}
}
