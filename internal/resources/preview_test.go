package resources_test

import (
	"reflect"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/resources"
)

// A computed attribute is unknown in the plan of every create. If it counted, dibs check could decide none.
func TestNoComputedAttributeLeavesACreateUndecided(t *testing.T) {
	t.Parallel()
	expectDecided[api.Reservation](t, resources.Reservation())
	expectDecided[api.ResourceGroup](t, resources.ResourceGroup())
	expectDecided[api.ResourceInstance](t, resources.ResourceInstance())
	expectDecided[api.ResourceType](t, resources.ResourceType())
	expectDecided[api.Maintenance](t, resources.Maintenance())
	expectDecided[api.Project](t, resources.Project())
	expectDecided[api.Settings](t, resources.Settings())
	expectDecided[api.Webhook](t, resources.Webhook())
}

func expectDecided[T api.Object](t *testing.T, r resource.Resource) {
	t.Helper()
	var response resource.SchemaResponse
	r.Schema(t.Context(), resource.SchemaRequest{}, &response)
	unknown := demand.Unknown{}
	for name, attribute := range response.Schema.Attributes {
		hasDefault := !reflect.ValueOf(attribute).FieldByName("Default").IsNil()
		// The reader of plans works out an omitted project from the configuration.
		if attribute.IsComputed() && !hasDefault && name != "project" {
			unknown[api.Root.Field(name)] = true
		}
	}
	var object T
	if undecided := forecast.Read(object, unknown).Unknown; len(undecided) > 0 || len(unknown) == 0 {
		t.Errorf("%s: add %q to fieldsWithoutEffect in package forecast", object.Kind(), undecided)
	}
}
