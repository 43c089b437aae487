package service

import (
	"context"
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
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
	const title, mostNamed = "Project in use", 5
	if project.Name == api.DefaultProject {
		return api.Errorf(api.InUse, title, "The project %q always exists. To stop managing it, remove it from Terraform's state instead.", project.Name)
	}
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
	if len(owned) > 0 {
		return api.Errorf(api.InUse, title, "The %s still has %s. Release all its claims, expired ones too, and revoke its tokens first.", describe(project), spell.And(owned))
	}
	return nil
}

// checkProject refuses the name of a project that does not exist.
func (tx txn) checkProject(name string) error {
	if _, exists := tx.projects[name]; exists {
		return nil
	}
	return api.Problems{{
		Field: api.Root.Field("project"), Summary: "Unknown project",
		Detail: "There is no project " + spell.Quote(name) + "." + spell.DidYouMean(name, slices.Sorted(maps.Keys(tx.projects))) + " Declare it with dibs_project, or name another.",
	}}.Err()
}
