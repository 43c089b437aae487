package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

type releaseFlags struct {
	labels      claims.LabelFilter
	owner       ownerFilter
	expired     bool
	allProjects bool
	force       bool
	dryRun      bool
	reason      string
}

func (a *app) releaseCommand() *cobra.Command {
	var f releaseFlags
	cmd := &cobra.Command{
		Use:   "release [NAME_OR_ID...]",
		Short: "Release claims, withdraw waiting ones, or clear expired records",
		Long: `Release claims by name, id, label or owner, and list those released. Only the claims of your own
project are touched: --project, else DIBS_PROJECT, else the token's, else default. An admin reaches others with --force.
In a project with owners_only, a member's --label, --owner and --expired pass over the claims of other owners.`,
		Example: `  dibs release train
  dibs release --label pipeline=1234
  dibs release --expired
  dibs release --mine
  dibs release stuck-job --force --reason 'gpu-01 is going down for repair'`,
		RunE: withClaimStatuses(func(cmd *cobra.Command, names []string) error {
			if err := f.validate(cmd, names); err != nil {
				return err
			}
			return a.release(cmd.Context(), f, names)
		}),
	}
	flags := cmd.Flags()
	flags.StringArrayVarP((*[]string)(&f.labels), "label", "l", nil,
		"the claims with this label, as `KEY[=VALUE]`; if repeated, with all of them")
	f.owner.addTo(cmd)
	flags.BoolVar(&f.expired, "expired", false, "the records of claims that have expired")
	flags.BoolVar(&f.allProjects, "all-projects", false,
		"let --label, --owner and --expired reach every project; needs --force")
	flags.BoolVar(&f.force, "force", false, "release claims of other projects too; needs --reason")
	flags.StringVar(&f.reason, "reason", "", "why, for the event log")
	flags.BoolVar(&f.dryRun, "dry-run", false, "list what would be released, and release nothing")
	return cmd
}

func (f releaseFlags) validate(cmd *cobra.Command, names []string) error {
	byName := len(names) > 0
	byFilter := len(f.labels) > 0 || f.expired || f.owner.isSet()
	switch {
	case byName == byFilter:
		return usageError(cmd,
			"Say what to release: either names or ids, or any of --label, --owner, --mine and --expired.")
	case f.force && strings.TrimSpace(f.reason) == "":
		return usageError(cmd, "--force needs --reason, which tells the claim's owner why in the event log.")
	case f.allProjects && (byName || cmd.Flags().Changed("project")):
		return usageError(cmd, "--all-projects goes with --label, --owner or --expired, and without --project.")
	case f.allProjects && !f.force && !f.dryRun:
		return usageError(cmd,
			"--all-projects needs --force and --reason. See first what it would release with --dry-run.")
	}
	return cmp.Or(f.owner.validate(cmd), f.labels.Validate())
}

func (a *app) release(ctx context.Context, f releaseFlags, names []string) error {
	finder, err := a.finder(ctx)
	if err != nil {
		return err
	}
	var chosen []claims.Claim
	if len(names) > 0 {
		chosen, err = chooseByName(ctx, finder, f, names)
	} else {
		chosen, err = a.chooseByFilter(ctx, finder, f)
	}
	if err != nil {
		return err
	}
	if f.dryRun {
		return a.printClaims(chosen)
	}
	release := releaseEach
	if f.expired {
		release = releaseExpired
	}
	released, err := release(ctx, finder.Client, chosen, f)
	return errors.Join(err, a.printReleased(released))
}

// chooseByName finds every claim before any is released, so that a mistake in one name releases nothing.
func chooseByName(ctx context.Context, finder claims.Finder, f releaseFlags, names []string) ([]claims.Claim, error) {
	chosen, err := finder.FindAll(ctx, names)
	if err != nil {
		return nil, err
	}
	caller, err := finder.Caller(ctx)
	if err != nil {
		return nil, err
	}
	for _, c := range chosen {
		if finder.IsForeign(c) && !f.force {
			return nil, finder.ForeignError(c, "Nothing was released. "+
				"To take it from its owner, add --force and --reason; if it is yours, name its project with --project.")
		}
		if err := c.CheckChangeBy(caller); err != nil {
			return nil, err
		}
	}
	return chosen, nil
}

// chooseByFilter finds the claims that the flags pick, and tells the user of any that it leaves out.
func (a *app) chooseByFilter(ctx context.Context, finder claims.Finder, f releaseFlags) ([]claims.Claim, error) {
	owner, err := f.owner.owner(ctx, finder)
	if err != nil {
		return nil, err
	}
	all, err := finder.List(ctx, api.Query{Owner: owner})
	if err != nil {
		return nil, err
	}
	chosen := []claims.Claim{}
	leftOut := 0
	for _, c := range all {
		if !f.labels.Matches(c) || (f.expired && c.Status != api.Expired) {
			continue
		}
		if finder.IsForeign(c) && !f.allProjects {
			leftOut++
			continue
		}
		chosen = append(chosen, c)
	}
	if leftOut > 0 && !a.json {
		a.notef("Left alone %s outside the project %s. To reach them, add --all-projects.",
			spell.Count(leftOut, "matching claim"), spell.Quote(finder.OwnProject))
	} else if len(chosen) == 0 && !a.json {
		a.notef("No claim matches.")
	}
	return a.onlyChangeable(ctx, finder, chosen)
}

// releaseEach releases the claims one by one, and returns those that it has released. It goes on
// past a claim that is in use, and reports the first of those at the end. Any other error stops it.
func releaseEach(
	ctx context.Context, dibs *client.Client, chosen []claims.Claim, f releaseFlags,
) ([]claims.Claim, error) {
	slices.SortStableFunc(chosen, func(a, b claims.Claim) int { return releaseOrder(a) - releaseOrder(b) })
	released := []claims.Claim{}
	release := claims.Claim.Release
	if f.force {
		release = claims.Claim.ForceRelease
	}
	var firstInUse error
	for _, c := range chosen {
		err := release(c, ctx, dibs, f.reason)
		switch {
		case err == nil:
			released = append(released, c)
		case api.HasCode(err, api.InUse):
			firstInUse = cmp.Or(firstInUse, err)
		default:
			return released, err
		}
	}
	return released, firstInUse
}

// releaseExpired is releaseEach for expired claims, which can be released many at a time.
func releaseExpired(
	ctx context.Context, dibs *client.Client, chosen []claims.Claim, f releaseFlags,
) ([]claims.Claim, error) {
	released := []claims.Claim{}
	for _, kind := range []api.Kind{api.KindReservation, api.KindResourceGroup} {
		ofKind := slices.DeleteFunc(slices.Clone(chosen), func(c claims.Claim) bool { return c.Kind() != kind })
		for batch := range slices.Chunk(ofKind, api.MaxReleasedAtOnce) {
			request := api.ExpiredRelease{Reason: f.reason}
			for _, c := range batch {
				request.IDs = append(request.IDs, c.ID)
			}
			err := dibs.ReleaseExpired(ctx, kind, request)
			if api.HasCode(err, api.NoRoute) { // The server is older than this program.
				return releaseEach(ctx, dibs, chosen, f)
			}
			if err != nil {
				return released, err
			}
			released = append(released, batch...)
		}
	}
	return released, nil
}

// releaseOrder puts waiters first, or they would be granted what the others free.
// Resource groups go last, when the reservations inside them have gone.
func releaseOrder(c claims.Claim) int {
	switch {
	case c.Status == api.Pending:
		return 0
	case !c.IsGroup():
		return 1
	default:
		return 2
	}
}

func (a *app) printReleased(released []claims.Claim) error {
	if a.json {
		return output.WriteJSON(a.Stdout, released)
	}
	for _, c := range released {
		if err := a.printLine("Released the " + c.String() + "."); err != nil {
			return err
		}
	}
	return nil
}
