package service

import (
	"context"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/admit"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

type projectRules struct{}

func (projectRules) Admit(object api.Project) (decision[api.Project], error) {
	_, problems := demand.ParseProject(object, nil)
	return func(ctx context.Context, tx txn, c *change[api.Project]) error {
		return c.setFixedName(ctx, tx, object.Name)
	}, problems.Err()
}

func (projectRules) CheckDelete(ctx context.Context, tx txn, _ Call, project store.Record) error {
	const mostNamed = 5
	// A token that outlived its project would come back to life with the name.
	var owned []string
	for _, kind := range []api.Kind{api.KindResourceGroup, api.KindReservation, api.KindToken} {
		records, err := tx.db.List(ctx, store.Listing{Kind: kind, Project: project.Name, Limit: mostNamed})
		if err != nil {
			return err
		}
		for _, record := range records {
			owned = append(owned, "the "+describe(record))
		}
	}
	return admit.CheckRemoveProject(project.Name, owned)
}
