package server_test

import (
	"net/http"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

func TestSettingsAreReplacedAndRestoredWithoutAnID(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const route = api.SettingsRoute
	s.admin.get(route).shows(`"queue_order":"arrival"`, `"usage_half_life":"7d"`).hides(`"id"`, "version")
	s.admin.do(http.MethodPut, route, `{"queue_order": "lottery"}`).fails(api.Invalid, "queue_order")
	s.admin.do(http.MethodPut, route, `{"queue_order": "fair"}`).is(http.StatusOK).shows(`"version":1`)
	s.admin.do(http.MethodPut, route, `{"queue_order": "fair", "usage_half_life": "1d"}`).shows(`"version":2`)
	s.admin.do(http.MethodPut, route, `{"version": 1}`).fails(api.Conflict, "version 2")
	s.another().admin.get(route).shows(`"queue_order":"fair"`, `"usage_half_life":"1d"`, `"id"`)

	for range 2 {
		s.admin.do(http.MethodDelete, route, nil).is(http.StatusNoContent)
	}
	s.admin.get(route).shows(`"queue_order":"arrival"`).hides(`"id"`)
	s.admin.do(http.MethodPut, route, `{"version": 2}`).fails(api.Conflict, "defaults have been restored")
}

func TestAManagerOfSettingsLeavesThoseOfAnotherAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	first := create(s.admin, api.Settings{QueueOrder: new("fair")})
	s.admin.post(api.Settings{}).fails(api.Conflict).shows(`"existing_id":"` + first.ID)
	own := api.SettingsRoute + "?id=" + first.ID
	s.admin.do(http.MethodPut, own, first).is(http.StatusOK)
	s.admin.do(http.MethodDelete, own, nil).is(http.StatusNoContent)

	second := create(s.admin, api.Settings{QueueOrder: new("fair")})
	s.admin.get(own).fails(api.NotFound)
	s.admin.do(http.MethodPut, own, api.Settings{}).fails(api.NotFound)
	s.admin.do(http.MethodDelete, own, nil).fails(api.NotFound)
	s.admin.get(api.SettingsRoute).shows(second.ID, "fair")
}
