package service

import (
	"context"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

type projectRules struct{}

func (projectRules) admit(object api.Project) (decision[api.Project], error) {
	_, problems := demand.ParseProject(object, nil)
	return func(ctx context.Context, tx txn, c *change[api.Project]) error {
		return c.setFixedName(ctx, tx, object.Name)
	}, problems.Err()
}

func (projectRules) checkDelete(ctx context.Context, tx txn, _ Call, project store.Record) error {
	const title, mostNamed = "Project in use", 5
	if project.Name == api.DefaultProject {
		return api.Errorf(api.InUse, title, "The project %q always exists. To stop managing it, remove it from Terraform's state instead.", project.Name)
	}
	var claims []string
	for _, kind := range []api.Kind{api.KindResourceGroup, api.KindReservation} {
		records, err := tx.db.List(ctx, store.Listing{Kind: kind, Project: project.Name, Limit: mostNamed})
		if err != nil {
			return err
		}
		for _, record := range records {
			claims = append(claims, "the "+describe(record))
		}
	}
	if len(claims) > 0 {
		return api.Errorf(api.InUse, title, "The %s still has claims, such as %s. Release them first.", describe(project), spell.And(claims))
	}
	return nil
}
