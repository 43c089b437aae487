package provider_test

import (
	"reflect"
	"testing"

	framework "github.com/hashicorp/terraform-plugin-framework/provider"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/provider"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

func TestTheProviderBlockAndItsStructHaveTheSameFields(t *testing.T) {
	t.Parallel()
	var described framework.SchemaResponse
	new(provider.Provider).Schema(t.Context(), framework.SchemaRequest{}, &described)

	schema := described.Schema.Type().TerraformType(t.Context())
	exceptions := map[string]string{
		"capacity_check": "The provider acts on it. It is no setting of the connection.",
		"list_cores":     "It shapes what the provider writes to state. It is no setting of the connection.",
	}
	acctest.ExpectSameFields(t, schema, []reflect.Type{reflect.TypeFor[connect.Settings]()}, exceptions)
}
