package resources_test

import (
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// On Ctrl-C, Terraform's call to stop can overtake a change that it has just begun to send.
func TestAChangeThatArrivesAfterAnInterruptNeitherWaitsNorHolds(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	server := must(fleet.Server())(t)
	configure := func() {
		request := &tfprotov6.ConfigureProviderRequest{Config: &tfprotov6.DynamicValue{JSON: []byte(`{}`)}}
		must(server.ConfigureProvider(t.Context(), request))(t)
	}
	schemas := must(server.GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{}))(t)
	objectType := schemas.ResourceSchemas["dibs_reservation"].ValueType()
	noState := must(tfprotov6.NewDynamicValue(objectType, tftypes.NewValue(objectType, nil)))(t)
	config := &tfprotov6.DynamicValue{JSON: []byte(`{"wait": "1h", "request": [{"resources": {"gpu": "H100:1"}}]}`)}
	create := func() []*tfprotov6.Diagnostic {
		request := &tfprotov6.ApplyResourceChangeRequest{
			TypeName:     "dibs_reservation",
			Config:       config,
			PlannedState: config,
			PriorState:   &noState,
		}
		return must(server.ApplyResourceChange(t.Context(), request))(t).Diagnostics
	}

	configure()
	must(server.StopProvider(t.Context(), &tfprotov6.StopProviderRequest{}))(t)
	if errors := create(); len(errors) != 1 || errors[0].Summary != "Interrupted" {
		t.Errorf("after the stop, the errors are %+v", errors)
	}
	expectEqual(t, "claims after the stop", len(dibstest.All[api.Reservation](fleet.Fleet)), 0)

	// Under a debugger, one process serves run after run.
	configure()
	expectEqual(t, "errors in the next run", len(create()), 0)
	expectEqual(t, "held in the next run", fleet.Held("H100"), 1)
}
