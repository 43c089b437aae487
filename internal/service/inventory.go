package service

import (
	"context"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

type typeRules struct{}

func (typeRules) Admit(object api.ResourceType) (decision[api.ResourceType], error) {
	_, problems := demand.ParseType(object, nil)
	return func(ctx context.Context, tx txn, c *change[api.ResourceType]) error {
		c.object = c.object.WithDefaults()
		return c.setFixedName(ctx, tx, object.Name)
	}, problems.Err()
}

func (typeRules) CheckDelete(_ context.Context, tx txn, _ Call, record store.Record) error {
	return tx.fleet.CheckRemoveType(record.Name)
}

type instanceRules struct{}

func (instanceRules) Admit(object api.ResourceInstance) (decision[api.ResourceInstance], error) {
	instance, problems := demand.ParseInstance(object, nil)
	return func(ctx context.Context, tx txn, c *change[api.ResourceInstance]) error {
		c.object = c.object.WithDefaults()
		c.object.InstanceState = api.InstanceState{}
		if err := c.setFixedName(ctx, tx, object.Name); err != nil {
			return err
		}
		if c.before != nil && c.before.Type != object.Type {
			return unchanged("type", c.before.Type, object.Type)
		}
		return tx.fleet.CheckInstance(instance)
	}, problems.Err()
}

func (instanceRules) CheckDelete(_ context.Context, tx txn, _ Call, record store.Record) error {
	return tx.fleet.CheckRemoveInstance(record.Name)
}

func (instanceRules) Annotate(ctx context.Context, s *Service, call Call, instances []api.ResourceInstance, _ []store.Record) error {
	return s.read(ctx, func(v view) error {
		for i := range instances {
			instances[i].InstanceState = v.fleet.State(instances[i].Name, v.now, call.viewer())
		}
		return nil
	})
}

// setFixedName names an object that others refer to by name, and so keeps it.
func (c *change[T]) setFixedName(ctx context.Context, tx txn, name string) error {
	if c.before != nil {
		return unchanged("name", c.record.Name, name)
	}
	return c.setName(ctx, tx, name)
}
