package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

type releaseFlags struct {
	labels                              labelFilter
	expired, allProjects, force, dryRun bool
	reason                              string
}

func (a *app) releaseCommand() *cobra.Command {
	var f releaseFlags
	cmd := &cobra.Command{
		Use: "release [NAME_OR_ID...]", Short: "Release claims, withdraw waiting ones, or clear expired records",
		Long: "Release claims by name, id or label, and list those released. Only the claims of your own project are\n" +
			"touched: --project, else DIBS_PROJECT, else the token's, else default. An admin reaches others with --force.",
		Example: "  dibs release train\n  dibs release --label pipeline=1234\n  dibs release --expired\n" +
			"  dibs release stuck-job --force --reason 'gpu-01 is going down for repair'",
		RunE: onClaims(func(cmd *cobra.Command, args []string) error {
			if err := cmp.Or(f.check(cmd, args), f.labels.check()); err != nil {
				return err
			}
			return a.release(cmd.Context(), f, args)
		}),
	}
	flags := cmd.Flags()
	flags.StringArrayVarP((*[]string)(&f.labels), "label", "l", nil, "the claims with this label, as `KEY[=VALUE]`; if repeated, with all of them")
	flags.BoolVar(&f.expired, "expired", false, "the records of claims that have expired")
	flags.BoolVar(&f.allProjects, "all-projects", false, "let --label and --expired reach every project; needs --force")
	flags.BoolVar(&f.force, "force", false, "release claims of other projects too; needs --reason")
	flags.StringVar(&f.reason, "reason", "", "why, for the event log")
	flags.BoolVar(&f.dryRun, "dry-run", false, "list what would be released, and release nothing")
	return cmd
}

func (f releaseFlags) check(cmd *cobra.Command, names []string) error {
	switch bulk := len(f.labels) > 0 || f.expired; {
	case bulk == (len(names) > 0):
		return usageError(cmd, "Say what to release: either names or ids, or --label, --expired or both.")
	case f.force && strings.TrimSpace(f.reason) == "":
		return usageError(cmd, "--force needs --reason, which tells the claim's owner why in the event log.")
	case f.allProjects && (!bulk || cmd.Flags().Changed("project")):
		return usageError(cmd, "--all-projects goes with --label or --expired, and without --project.")
	case f.allProjects && !f.force && !f.dryRun:
		return usageError(cmd, "--all-projects needs --force and --reason. See first what it would release with --dry-run.")
	}
	return nil
}

func (a *app) release(ctx context.Context, f releaseFlags, names []string) error {
	all, err := a.claims(ctx)
	if err != nil {
		return err
	}
	var chosen []claim
	if len(names) > 0 {
		chosen, err = f.named(ctx, all, names)
	} else {
		chosen, err = a.matching(ctx, all, f)
	}
	switch {
	case err != nil:
		return err
	case f.dryRun:
		return a.printClaims(chosen)
	}
	released, err := releaseAll(ctx, all, chosen, f.reason)
	if a.json {
		return errors.Join(err, a.printClaims(released))
	}
	for _, c := range released {
		t := newTable()
		t.add("Released the " + c.String() + ".")
		err = cmp.Or(err, t.write(a.Stdout))
	}
	return err
}

// named finds every claim before any is released, so that a mistake in one name releases nothing.
func (f releaseFlags) named(ctx context.Context, all claims, names []string) ([]claim, error) {
	var chosen []claim
	for _, name := range names {
		c, err := all.find(ctx, name)
		switch {
		case err != nil:
			return nil, err
		case all.foreign(c) && !f.force:
			return nil, api.Errorf(api.Forbidden, "Another project's claim", "The %s belongs to the project %s, and you are working in %s. Nothing was released. "+
				"To take it from its owner, add --force and --reason; if it is yours, name its project with --project.", c, spell.Quote(c.project()), spell.Quote(all.home))
		case !slices.ContainsFunc(chosen, func(other claim) bool { return other.ID == c.ID }):
			chosen = append(chosen, c)
		}
	}
	return chosen, nil
}

func (a *app) matching(ctx context.Context, all claims, f releaseFlags) ([]claim, error) {
	found, err := all.list(ctx, api.Query{})
	if err != nil {
		return nil, err
	}
	found = slices.DeleteFunc(found, func(c claim) bool { return f.labels.rejects(c) || f.expired && c.Status != api.Expired })
	matches := len(found)
	if !f.allProjects {
		found = slices.DeleteFunc(found, all.foreign)
	}
	switch {
	case a.json:
	case matches == 0:
		a.notef("No claim matches.")
	case matches > len(found):
		a.notef("Left alone %s outside the project %s. To reach them, add --all-projects.", spell.Count(matches-len(found), "matching claim"), spell.Quote(all.home))
	}
	return found, nil
}

// releaseAll goes on past a claim that is in use, and returns the first error. Waiters go
// first, or they would be granted what the others free, and groups last, once they are empty.
func releaseAll(ctx context.Context, all claims, chosen []claim, reason string) (released []claim, first error) {
	turn := func(c claim) int {
		switch {
		case c.Status == api.Pending:
			return 0
		case c.object.Kind() == api.KindReservation:
			return 1
		default:
			return 2
		}
	}
	slices.SortStableFunc(chosen, func(a, b claim) int { return turn(a) - turn(b) })
	released = []claim{}
	for _, c := range chosen {
		switch err := c.release(ctx, all.Client, reason); {
		case err == nil:
			released = append(released, c)
		case api.HasCode(err, api.InUse):
			first = cmp.Or(first, err)
		default:
			return released, err
		}
	}
	return released, first
}
