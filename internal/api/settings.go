package api

// SettingsRoute is where the [Settings] are read and written.
const SettingsRoute = "/v1/settings"

// SettingsName is the name of the one object of its kind, as events show it.
const SettingsName = "settings"

// Settings are the choices that hold for a whole database. It has them at most once.
type Settings struct {
	Meta
	QueueOrder    *string `json:"queue_order,omitempty" doc:"How waiters of equal priority are ordered: arrival (default) or fair."`
	UsageHalfLife *string `json:"usage_half_life,omitempty" doc:"Under fair, the time after which past use counts half. Default 7d."`
}

// Kind implements [Object].
func (Settings) Kind() Kind { return KindSettings }
