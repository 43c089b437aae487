package replica

// No event has a webhook's URL, secret or progress, so a write changes those itself. It must do so last,
// when it can no longer be refused.

// AddWebhook is [store.Tx.AddWebhook].
func (t *Txn) AddWebhook(id, url, secret string) { t.tx.AddWebhook(id, url, secret) }

// EditWebhook is [store.Tx.EditWebhook].
func (t *Txn) EditWebhook(id, url, secret string) { t.tx.EditWebhook(id, url, secret) }

// ResumeWebhook is [store.Tx.ResumeWebhook].
func (t *Txn) ResumeWebhook(id string) { t.tx.ResumeWebhook(id) }
