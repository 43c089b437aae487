package cli

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

func (a *app) listCommand() *cobra.Command {
	var labels labelFilter
	var withExpired bool
	cmd := &cobra.Command{
		Use: "list", Short: "List reservations and resource groups, oldest first", Args: noArguments,
		Example: "  dibs list --project ml\n  dibs list --label pipeline=1234 --all --json",
		RunE: func(cmd *cobra.Command, _ []string) error {
			all, err := a.claims(cmd.Context())
			if err := cmp.Or(labels.check(), err); err != nil {
				return err
			}
			found, err := all.list(cmd.Context(), api.Query{Live: !withExpired})
			if err != nil {
				return err
			}
			return a.printClaims(slices.DeleteFunc(found, labels.rejects))
		},
	}
	cmd.Flags().StringArrayVarP((*[]string)(&labels), "label", "l", nil, "only the claims with this label, as `KEY[=VALUE]`; may be repeated")
	cmd.Flags().BoolVarP(&withExpired, "all", "a", false, "also the claims that have expired")
	return cmd
}

func (a *app) printClaims(list []claim) error {
	t := newTable("NAME", "KIND", "PROJECT", "STATUS", "ASKS", "INSTANCES", "STARTS", "EXPIRES", "LABELS")
	for _, c := range list {
		t.add(c.name(), string(c.object.Kind()), c.project(), string(c.Status), totalsCell(c.Totals), instancesCell(c.parts()),
			timeCell(c.HeldFrom), timeCell(c.ExpiresAt), labelsCell(c.Labels))
	}
	return a.print(list, t)
}

// instancesCell names the first few instances, and counts the rest: "a,b,c,+5".
func instancesCell(parts []api.Part) string {
	const most = 3
	var names []string
	for _, p := range parts {
		names = append(names, p.Instance)
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) > most {
		names = append(names[:most], "+"+strconv.Itoa(len(names)-most))
	}
	return strings.Join(names, ",")
}
