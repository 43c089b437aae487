package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/checkreport"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast/planjson"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// checkStatuses is the exit status of dibs check for each verdict.
var checkStatuses = map[forecast.Verdict]int{forecast.Fits: 0, forecast.DoesNotFit: 2, forecast.Undecided: 3}

type checkFlags struct {
	markdown    bool
	selection   planjson.Selection
	allowQueue  bool
	parallelism int
}

func (a *app) checkCommand() *cobra.Command {
	var f checkFlags
	cmd := &cobra.Command{
		Use:   "check PLAN.json",
		Short: "Say whether a Terraform plan fits the fleet",
		Long: "Try a whole plan on a private copy of the fleet, in the orders that apply may take. " +
			"Nothing is changed or held.\n" +
			"The exit status is 0 if it fits, 2 if it does not, 3 if that is undecided, and 1 for an error.",
		Example: `  terraform plan -out=plan.out
  terraform show -json plan.out | dibs check -
  dibs check plan.json --allow-queue
  dibs check plan.json --markdown > comment.md`,
		Args: oneArgument("the file that `terraform show -json plan.out` prints, or - for standard input"),
		RunE: func(cmd *cobra.Command, args []string) error { return a.check(cmd, args[0], f) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.markdown, "markdown", false, "print a comment for a pull request")
	flags.StringArrayVar(&f.selection.Providers, "provider", nil,
		"only the resources of this provider configuration, such as dibs.east; may be repeated")
	flags.StringArrayVar(&f.selection.Targets, "target", nil,
		"only the resources at this address or in this module; may be repeated")
	flags.BoolVar(&f.allowQueue, "allow-queue", false,
		"count a new claim as fitting if it would wait in the queue, and its wait is longer than the default")
	flags.IntVar(&f.parallelism, "parallelism", 10, "the -parallelism that apply will have")
	return cmd
}

func (a *app) check(cmd *cobra.Command, path string, f checkFlags) error {
	if f.markdown && a.json {
		return usageError(cmd, "Choose --json or --markdown, not both.")
	}
	if f.parallelism < 1 {
		return usageError(cmd, "--parallelism is at least 1.")
	}
	report, err := a.checkPlan(cmd.Context(), path, f)
	if err != nil {
		return err
	}
	switch {
	case a.json:
		err = checkreport.WriteJSON(a.Stdout, report)
	case f.markdown:
		err = checkreport.WriteMarkdown(a.Stdout, report)
	default:
		err = checkreport.WritePlain(a.Stdout, report)
	}
	if err != nil {
		return err
	}
	return &exitError{status: checkStatuses[report.Verdict]}
}

func (a *app) checkPlan(ctx context.Context, path string, f checkFlags) (forecast.Report, error) {
	plan, err := a.readPlan(path, f.selection)
	if err != nil {
		return forecast.Report{}, err
	}
	fleet, err := a.readFleet(ctx, plan.Target)
	if err != nil {
		return forecast.Report{}, err
	}
	changes, err := changesIn(fleet.DatabaseID, plan, f.selection.Providers)
	if err != nil {
		return forecast.Report{}, err
	}
	if err := a.readTakenOver(ctx, fleet, changes); err != nil {
		return forecast.Report{}, err
	}
	var report forecast.Report
	if f.allowQueue {
		report, err = forecast.CheckAllowingQueue(ctx, fleet, changes, f.parallelism, plan.Kept)
	} else {
		report, err = forecast.Check(ctx, fleet, changes, f.parallelism)
	}
	if err != nil {
		return forecast.Report{}, err
	}
	if fleet.DatabaseID == "" {
		report.Notes = append(report.Notes, "The database does not exist yet, so the fleet counts as empty.")
	}
	if len(plan.InUnknownProject) > 0 {
		report.Notes = append(report.Notes, fmt.Sprintf(
			"The project of %s is that of the token in the provider's block, which may not be this command's. "+
				"Set project on the claim or in that block, or give the token's project with --project.",
			spell.AndMore(plan.InUnknownProject, 5)))
	}
	if len(plan.Deferred) > 0 {
		report.Notes = append(report.Notes, fmt.Sprintf(
			"Terraform has put off %s to a later plan, which needs a check of its own.",
			spell.AndMore(plan.Deferred, 5)))
	}
	return report, nil
}

func (a *app) readPlan(path string, selection planjson.Selection) (planjson.Plan, error) {
	caller := planjson.Caller{Token: a.settings().Token, Project: a.flags.Project}
	if path == "-" {
		return planjson.Read(a.Stdin, selection, caller)
	}
	file, err := os.Open(path)
	if err != nil {
		return planjson.Plan{}, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > planjson.MaxBytes {
		return planjson.Plan{}, planjson.TooLarge()
	}
	return planjson.Read(file, selection, caller)
}

// readFleet reads the fleet that the command's own settings name. The settings in the plan are
// only compared with those, because a file must not choose where a token is sent.
func (a *app) readFleet(ctx context.Context, planned planjson.Target) (api.Fleet, error) {
	chosenByFlag := a.flags.Database != "" || a.flags.Endpoint != ""
	if !chosenByFlag && planned != (planjson.Target{}) && !sameTarget(planned, a.settings()) {
		return api.Fleet{}, api.Errorf(api.WrongDatabase, "The plan names another database",
			"The plan's provider block sets its own database or endpoint, and this command would use another. "+
				"Give the same with --database or --endpoint.")
	}
	dibs, err := a.connect()
	if err != nil {
		return api.Fleet{}, err
	}
	return dibs.Client.Fleet(ctx)
}

// readTakenOver reads the claims that the changes would take over.
func (a *app) readTakenOver(ctx context.Context, fleet api.Fleet, changes []forecast.Change) error {
	dibs, err := a.connect()
	if err != nil {
		return err
	}
	return forecast.ReadExisting(ctx, fleet, changes, forecast.ClaimReaderOf(dibs.Client))
}

func sameTarget(planned planjson.Target, settings connect.Settings) bool {
	if settings.Endpoint == "" {
		settings.Database = cmp.Or(settings.Database, connect.DefaultDatabase)
	}
	sameEndpoint := strings.TrimRight(planned.Endpoint, "/") == strings.TrimRight(settings.Endpoint, "/")
	return sameEndpoint && planned.Database == settings.Database
}

// changesIn returns the plan's changes to one database, and refuses a plan whose state belongs to another.
//
// A plan does not say which provider deletes a resource that has left the configuration. So if only some
// providers are checked, such a delete in another database is taken to be another provider's, and left out.
func changesIn(databaseID string, plan planjson.Plan, providers []string) ([]forecast.Change, error) {
	leftOut := map[string]bool{}
	for _, address := range slices.Sorted(maps.Keys(plan.Databases)) {
		madeIn := plan.Databases[address]
		if madeIn == databaseID {
			continue
		}
		if len(providers) > 0 && plan.Orphans[address] {
			leftOut[address] = true
			continue
		}
		return nil, api.Errorf(api.WrongDatabase, "The plan is for another database",
			"%s was made in the database %s, and this command has reached %s. "+
				"Give it the provider's settings, with --database or --endpoint (DIBS_DATABASE, DIBS_ENDPOINT).",
			address, madeIn, cmp.Or(databaseID, "none"))
	}
	return slices.DeleteFunc(plan.Changes, func(c forecast.Change) bool { return leftOut[c.Address] }), nil
}
