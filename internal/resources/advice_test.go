package resources

import (
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

func TestARefusedTakeOverAdvisesAnImportOnlyForALostGroup(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("a", "H100", 8))
	planned := tfschema.Object{Attributes: map[string]tftypes.Value{
		"if_exists": tftypes.NewValue(tftypes.String, api.IfExistsTakeOver),
	}}
	wanted := api.ResourceGroup{
		Claim:   api.Claim{Name: new("gang"), IfExists: new(api.IfExistsTakeOver)},
		Bundles: []api.Bundle{{"GPU/H100/count": 2}},
	}
	group := dibstest.Create(fleet, wanted)
	fleet.MustReserve("H100:1", dibstest.Named("inner"), func(r *api.Reservation) { r.ResourceGroup = &group.ID })

	takingOver := func(r *api.Reservation) { r.IfExists = wanted.IfExists }
	_, err := fleet.Reserve("H100:1", dibstest.Named("inner"), takingOver)
	dibstest.ExpectError(t, err, api.Conflict, "same resource group")
	if advice := adviceFor[api.Reservation](api.ErrorOf(err), planned); strings.Contains(advice, "import") {
		t.Errorf("across groups, got %q", advice)
	}

	_, err = client.Create(t.Context(), fleet.Client, wanted)
	advice := adviceFor[api.ResourceGroup](api.ErrorOf(err), planned)
	importsGroup := strings.Contains(advice, "terraform import dibs_resource_group.NAME "+group.ID)
	if !importsGroup || !strings.Contains(advice, "dibs leftovers") || strings.Contains(advice, "-target") {
		t.Errorf("for a group in use, got %q", advice)
	}
}
