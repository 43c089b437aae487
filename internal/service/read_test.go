package service_test

import (
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestAListByIDObeysTheRestOfItsQuery(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("a", "H100", 8))
	other := fleet.MustReserve("H100:1")
	id := fleet.MustReserve("H100:1", dibstest.Named("short"), dibstest.TTL("1m")).ID
	fleet.Clock.Advance(time.Hour)
	for _, test := range []struct {
		query api.Query
		want  int
	}{
		{api.Query{ID: id}, 1},
		{api.Query{ID: id, Name: "short", Project: api.DefaultProject, Limit: 1}, 1},

		{api.Query{ID: id, Name: *other.Name}, 0},
		{api.Query{ID: id, Project: "other"}, 0},
		{api.Query{ID: id, Live: true}, 0},
		{api.Query{ID: id, Cursor: "1000"}, 0},
		{api.Query{ID: "short"}, 0},
	} {
		query, want := test.query, test.want
		found, err := client.List[api.Reservation](t.Context(), fleet.Client, query)
		if err != nil || len(found) != want || want == 1 && found[0].ID != id {
			t.Errorf("%+v lists %d, want %d: %v", query, len(found), want, err)
		}
	}
}
