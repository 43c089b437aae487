package cli

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast/planjson"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var checkStatuses = map[forecast.Verdict]int{forecast.Fits: 0, forecast.DoesNotFit: 2, forecast.Undecided: 3}

type checkOptions struct {
	markdown    bool
	providers   []string
	parallelism int
}

func (a *app) checkCommand() *cobra.Command {
	var options checkOptions
	cmd := &cobra.Command{
		Use: "check PLAN.json", Short: "Say whether a Terraform plan fits the fleet",
		Args: oneArgument("the file that `terraform show -json plan.out` prints, or - for standard input"),
		Long: "Try a whole plan on a private copy of the fleet, in the orders that apply may take. Nothing is changed or held.\n" +
			"The exit status is 0 if it fits, 2 if it does not, 3 if that is undecided, and 1 for an error.",
		Example: "  terraform plan -out=plan.out\n  terraform show -json plan.out | dibs check -\n  dibs check plan.json --markdown > comment.md",
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.markdown && a.json {
				return usageError(cmd, "Choose --json or --markdown, not both.")
			} else if options.parallelism < 1 {
				return usageError(cmd, "--parallelism is at least 1.")
			}
			report, err := a.check(cmd.Context(), args[0], options)
			if err != nil {
				return err
			}
			if err := a.printReport(report, options.markdown); err != nil {
				return err
			}
			return &exitError{status: checkStatuses[report.Verdict]}
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.markdown, "markdown", false, "print a comment for a pull request")
	flags.StringArrayVar(&options.providers, "provider", nil, "only the resources of this provider configuration, such as dibs.east; may be repeated")
	flags.IntVar(&options.parallelism, "parallelism", 10, "the -parallelism that apply will have")
	return cmd
}

func (a *app) check(ctx context.Context, file string, options checkOptions) (report forecast.Report, err error) {
	plan, err := a.readPlan(file, options.providers)
	if err != nil {
		return report, err
	}
	fleet, err := a.fleetFor(ctx, plan)
	if err != nil {
		return report, err
	}
	changes, err := changesIn(fleet.DatabaseID, plan, len(options.providers) > 0)
	if err != nil {
		return report, err
	}
	if report, err = forecast.Check(ctx, fleet, changes, options.parallelism); err != nil {
		return report, err
	}
	if fleet.DatabaseID == "" {
		report.Notes = append(report.Notes, "The database does not exist yet, so the fleet counts as empty.")
	}
	if len(plan.Deferred) > 0 {
		report.Notes = append(report.Notes, "Terraform has put off "+spell.AndMore(plan.Deferred, 5)+" to a later plan, which needs a check of its own.")
	}
	return report, nil
}

func (a *app) readPlan(name string, providers []string) (planjson.Plan, error) {
	if name == "-" {
		return planjson.Read(a.Stdin, providers)
	}
	file, err := os.Open(name)
	if err != nil {
		return planjson.Plan{}, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > planjson.MaxBytes {
		return planjson.Plan{}, planjson.TooLarge()
	}
	return planjson.Read(file, providers)
}

// fleetFor reads the fleet that the command's own settings name. Those of the
// plan are only compared: a file must not choose where a token is sent.
func (a *app) fleetFor(ctx context.Context, plan planjson.Plan) (api.Fleet, error) {
	settings := a.flags.Or(a.Getenv)
	if settings.Endpoint == "" {
		settings.Database = cmp.Or(settings.Database, connect.DefaultDatabase)
	}
	own := planjson.Target{Database: settings.Database, Endpoint: strings.TrimRight(settings.Endpoint, "/")}
	plan.Target.Endpoint = strings.TrimRight(plan.Target.Endpoint, "/")
	if a.flags.Database == "" && a.flags.Endpoint == "" && plan.Target != (planjson.Target{}) && plan.Target != own {
		return api.Fleet{}, api.Errorf(api.WrongDatabase, "The plan names another database",
			"The plan's provider block sets its own database or endpoint, and this command would use another. Give the same with --database or --endpoint.")
	}
	dibs, err := a.connect()
	if err != nil {
		return api.Fleet{}, err
	}
	return dibs.Client.Fleet(ctx)
}

// changesIn refuses a plan whose state is of another database. Where only some
// providers count, a delete in another is not theirs: the plan does not say whose it is.
func changesIn(databaseID string, plan planjson.Plan, someProviders bool) ([]forecast.Change, error) {
	foreign := map[string]bool{}
	for _, address := range slices.Sorted(maps.Keys(plan.Databases)) {
		if id := plan.Databases[address]; id != databaseID {
			if foreign[address] = true; !someProviders || !plan.Orphans[address] {
				return nil, api.Errorf(api.WrongDatabase, "The plan is for another database", "%s was made in the database %s, and this command has reached %s. "+
					"Give it the provider's settings, with --database or --endpoint (DIBS_DATABASE, DIBS_ENDPOINT).", address, id, cmp.Or(databaseID, "none"))
			}
		}
	}
	return slices.DeleteFunc(plan.Changes, func(c forecast.Change) bool { return foreign[c.Address] }), nil
}
