package service

import (
	"context"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/replica"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/webhook"
)

// Webhooks manages webhooks. Package webhook sends them.
//
// A webhook's URL and secret are in a table of their own and never in its body, so no event can hold them.
// A reply gets the URL from that table. It gets the secret only from the call that has just made it.
type Webhooks struct {
	*Collection[api.Webhook]
	// SentHere is set, before the first call, if this process sends webhooks.
	SentHere bool
}

// Create stores a webhook, with a new secret unless it has one. A repeat of the call does not return that secret.
func (w Webhooks) Create(ctx context.Context, call Call, given api.Webhook) (api.Webhook, error) {
	create, err := w.creator()
	if err != nil {
		return given, err
	}
	secret := ptr.Deref(given.Secret, api.NewWebhookSecret())
	var storedID string
	complete := func(ctx context.Context, tx *replica.Txn, d *draft[api.Webhook]) ([]replica.Change, error) {
		if err := checkNewWebhook(ctx, tx.DB, given); err != nil {
			return nil, err
		}
		d.body.Receiver = api.ReceiverOf(*given.URL)
		changes, err := create(ctx, tx, d)
		if err == nil {
			storedID = d.body.ID
			tx.AddWebhook(storedID, *given.URL, secret)
		}
		return changes, err
	}
	created, err := w.put(ctx, call, "", given, complete)
	if err != nil {
		return api.Webhook{}, err
	}
	if given.Secret == nil && created.ID == storedID {
		created.Secret = &secret
	}
	return w.showOne(ctx, created)
}

func checkNewWebhook(ctx context.Context, db store.Reader, given api.Webhook) error {
	if given.URL == nil {
		problem := api.Problem{
			Field: api.Root.Field("url"), Summary: "Missing URL", Detail: "A new webhook needs a URL to post to.",
		}
		return api.Problems{problem}.Err()
	}
	rows, err := db.Webhooks(ctx)
	if err == nil && len(rows) >= api.MaxWebhooks {
		return api.Errorf(api.Invalid, "Too many webhooks",
			"This database has %d webhooks, which is the limit. Delete one first.", api.MaxWebhooks)
	}
	return err
}

// Update replaces a webhook, but keeps its URL and its secret if the new one has none. It goes on from the event
// that it has come to, which is tried at once.
func (w Webhooks) Update(ctx context.Context, call Call, id string, given api.Webhook) (api.Webhook, error) {
	complete := func(ctx context.Context, tx *replica.Txn, d *draft[api.Webhook]) ([]replica.Change, error) {
		row, err := w.row(ctx, tx.DB, id)
		if err != nil {
			return nil, err
		}
		d.body.Receiver = api.ReceiverOf(ptr.Deref(given.URL, row.URL))
		changes, err := w.updater(id)(ctx, tx, d)
		if err == nil {
			tx.EditWebhook(id, ptr.Deref(given.URL, ""), ptr.Deref(given.Secret, ""))
		}
		return changes, err
	}
	updated, err := w.put(ctx, call, id, given, complete)
	if err != nil {
		return api.Webhook{}, err
	}
	return w.showOne(ctx, updated)
}

// Get reads the webhook with an id.
func (w Webhooks) Get(ctx context.Context, call Call, id string) (api.Webhook, error) {
	found, err := w.Collection.Get(ctx, call, id)
	if err != nil {
		return api.Webhook{}, err
	}
	return w.showOne(ctx, found)
}

// List reads one page of webhooks.
func (w Webhooks) List(ctx context.Context, call Call, query api.Query) (api.Page[api.Webhook], error) {
	page, err := w.Collection.List(ctx, call, query)
	if err != nil {
		return page, err
	}
	return page, w.show(ctx, page.Items)
}

// All reads every webhook.
func (w Webhooks) All(ctx context.Context, call Call) ([]api.Webhook, error) {
	page, err := w.List(ctx, call, api.Query{Limit: api.MaxWebhooks})
	return page.Items, err
}

// Resume ends a webhook's pause, and has its next event tried at once. It is safe to repeat.
func (w Webhooks) Resume(ctx context.Context, call Call, id string) (api.Webhook, error) {
	if err := call.mayWrite(api.KindWebhook); err != nil {
		return api.Webhook{}, err
	}
	write := call.write(w.fingerprint(id, []byte(api.ResumeSuffix)))
	write.Decide = func(ctx context.Context, tx *replica.Txn) ([]replica.Change, error) {
		_, err := w.row(ctx, tx.DB, id)
		if err == nil {
			tx.ResumeWebhook(id)
		}
		return nil, err
	}
	if _, err := w.service.replica.Write(ctx, write); err != nil {
		return api.Webhook{}, err
	}
	return w.Get(ctx, call, id)
}

// Test posts a test message from this process. A receiver's failure is a result, and not an error.
func (w Webhooks) Test(ctx context.Context, call Call, id string) (api.WebhookTest, error) {
	object, err := w.Collection.Get(ctx, call, id)
	if err != nil {
		return api.WebhookTest{}, err
	}
	row, err := w.row(ctx, w.service.store.Reader, id)
	if err != nil {
		return api.WebhookTest{}, err
	}
	return webhook.NewTarget(object, row, w.service.DatabaseID()).Test(ctx)
}

// Warnings lists the webhooks that need attention, if the caller may read webhooks.
func (w Webhooks) Warnings(ctx context.Context, call Call) ([]api.WebhookWarning, error) {
	if !call.reads(api.KindWebhook) {
		return nil, nil
	}
	all, err := w.All(ctx, call)
	var warnings []api.WebhookWarning
	for _, object := range all {
		if d := object.Delivery; d != nil && d.Warning != "" {
			warnings = append(warnings, api.WebhookWarning{Name: object.Name, Status: d.Status, Warning: d.Warning})
		}
	}
	return warnings, err
}

func (w Webhooks) row(ctx context.Context, db store.Reader, id string) (store.Webhook, error) {
	rows, err := db.Webhooks(ctx)
	if err != nil {
		return store.Webhook{}, err
	}
	row, found := webhookWithID(rows, id)
	if !found {
		return row, w.notFound(id)
	}
	return row, nil
}

func webhookWithID(rows []store.Webhook, id string) (store.Webhook, bool) {
	i := slices.IndexFunc(rows, func(row store.Webhook) bool { return row.ID == id })
	if i < 0 {
		return store.Webhook{}, false
	}
	return rows[i], true
}

func (w Webhooks) showOne(ctx context.Context, object api.Webhook) (api.Webhook, error) {
	objects := []api.Webhook{object}
	err := w.show(ctx, objects)
	return objects[0], err
}

// show gives webhooks their URLs and the state of their delivery. One that has just been deleted gets neither.
func (w Webhooks) show(ctx context.Context, objects []api.Webhook) error {
	if len(objects) == 0 {
		return nil
	}
	rows, err := w.service.store.Webhooks(ctx)
	if err != nil {
		return err
	}
	head, err := w.service.store.HeadNow(ctx)
	if err != nil {
		return err
	}
	now := head.RealTime()
	// A server that holds one webhook is about to take up any that is new.
	isHeld := func(row store.Webhook) bool { return webhook.IsHeld(row, now) }
	isServed := w.SentHere || slices.ContainsFunc(rows, isHeld)
	for i := range objects {
		if row, found := webhookWithID(rows, objects[i].ID); found {
			objects[i].URL = &row.URL
			objects[i].Delivery = new(webhook.DeliveryOf(row.Progress, isServed, now))
		}
	}
	return nil
}

// RecordDue writes the events that time has caused since the last write, if the database can be written to.
func (s *Service) RecordDue(ctx context.Context) error { return s.replica.RecordDue(ctx) }
