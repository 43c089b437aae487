package dibstest

import "github.com/dibs-scheduler/terraform-provider-dibs/internal/api"

// Down marks an instance down or, given indices, those of its cards. The reason is "Xid 79".
func (f *Fleet) Down(instance string, cards ...int) {
	f.t.Helper()
	request := api.DownRequest{Reason: "Xid 79"}
	for _, index := range cards {
		request.Cards = append(request.Cards, api.CardRef{Index: index})
	}
	_, err := f.Client.MarkDown(f.t.Context(), Find[api.ResourceInstance](f, instance).ID, request)
	f.must(err)
}

// Up puts an instance and all its cards back in service.
func (f *Fleet) Up(instance string) {
	f.t.Helper()
	_, err := f.Client.MarkUp(f.t.Context(), Find[api.ResourceInstance](f, instance).ID, api.UpRequest{})
	f.must(err)
}

// Ready reports that an instance has been cleaned.
func (f *Fleet) Ready(instance string) {
	f.t.Helper()
	_, err := f.Client.MarkReady(f.t.Context(), Find[api.ResourceInstance](f, instance).ID, api.ReadyRequest{})
	f.must(err)
}
