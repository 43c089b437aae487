package resources_test

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestAQueryTakesConditions(t *testing.T) {
	t.Parallel()
	acctest.NeedsTerraform(t, "1.14.0", "terraform query")
	w := acctest.New(t, dibstest.Node("gpu-01", "H100", 8), dibstest.Node("gpu-02", "H100", 8)).Workspace("")
	w.Write("fleet.tfquery.hcl", `
		list "dibs_resource_instance" "some" {
		  provider = dibs
		  config { where = ["@instance != gpu-01"] }
		}`)
	if found := w.Run("query"); !strings.Contains(found, "gpu-02") || strings.Contains(found, "gpu-01") {
		t.Error(found)
	}
}
