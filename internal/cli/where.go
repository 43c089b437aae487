package cli

import (
	"context"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// checkWhere checks the values of --where as far as it can without a database.
func checkWhere(conditions []string) error {
	_, problems := demand.ParseSelector(api.Root, &api.Selector{Where: conditions}, nil)
	return problems.Err()
}

// claimsWhere keeps the claims that have hardware on some instance that meets all the conditions.
func claimsWhere(
	ctx context.Context, dibs *client.Client, found []claims.Claim, conditions []string,
) ([]claims.Claim, error) {
	instances, err := client.List[api.ResourceInstance](ctx, dibs, api.Query{Filter: api.Filter{Where: conditions}})
	if err != nil {
		return nil, err
	}
	matching := map[string]bool{}
	for _, instance := range instances {
		matching[instance.Name] = true
	}
	isOnMatch := func(part api.NamedAllocation) bool { return matching[part.Instance] }
	isElsewhere := func(c claims.Claim) bool { return !slices.ContainsFunc(c.Parts(), isOnMatch) }
	return slices.DeleteFunc(found, isElsewhere), nil
}
