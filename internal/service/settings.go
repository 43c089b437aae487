package service

import (
	"context"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/replica"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/stored"
)

// Settings is a [Collection] of at most one object. Its own methods need no id, and mean whichever is stored.
type Settings struct {
	*Collection[api.Settings]
}

// Current reads the settings in force. If none are stored, those are the defaults, and have no id.
func (s Settings) Current(ctx context.Context, call Call) (api.Settings, error) {
	page, err := s.List(ctx, call, api.Query{Limit: 1})
	if err != nil {
		return api.Settings{}, err
	}
	if len(page.Items) > 0 {
		return page.Items[0], nil
	}
	defaults := api.Settings{}.WithDefaults()
	defaults.DatabaseID = s.service.DatabaseID()
	return defaults, nil
}

// Replace stores settings in place of any others. If they carry a version, it must be that of the stored ones.
func (s Settings) Replace(ctx context.Context, call Call, settings api.Settings) (api.Settings, error) {
	create, err := s.creator()
	if err != nil {
		return settings, err
	}
	replace := func(ctx context.Context, tx *replica.Txn, d *draft[api.Settings]) ([]replica.Change, error) {
		if current, exists := tx.State.Named(api.KindSettings, api.SettingsName); exists {
			return s.updater(current.ID)(ctx, tx, d)
		}
		if settings.Version != 0 {
			err := api.Errorf(api.Conflict, "Changed by someone else",
				"The defaults have been restored since version %d of the settings. Nothing was changed.",
				settings.Version)
			return nil, err.WithHints(api.Hint{ID: api.HintReadAgain})
		}
		return create(ctx, tx, d)
	}
	return s.put(ctx, call, api.SettingsName, settings, replace)
}

// RestoreDefaults removes the stored settings, if there are any.
func (s Settings) RestoreDefaults(ctx context.Context, call Call) error {
	if err := call.mayWrite(api.KindSettings); err != nil {
		return err
	}
	write := call.write(s.fingerprint(api.SettingsName, nil))
	write.Decide = func(ctx context.Context, tx *replica.Txn) ([]replica.Change, error) {
		records, err := tx.DB.List(ctx, store.Listing{Kind: api.KindSettings, Limit: 1})
		if len(records) == 0 {
			return nil, err
		}
		events, err := decide(tx, call, records[0], state.Delete{Object: stored.Brief(records[0])})
		return replica.Changes(events, records[0]), err
	}
	_, err := s.service.replica.Write(ctx, write)
	return err
}
