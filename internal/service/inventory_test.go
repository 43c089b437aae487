package service_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestATypeMayChangeUnderItsInstancesUntilTheirNextWrite(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("a", "H100", 8))
	dibstest.Edit(fleet, "server", func(server *api.ResourceType) { server.Attributes[0].Required = new(true) })
	fleet.MustReserve("H100:1")
	_, err := client.Update(t.Context(), fleet.Client, dibstest.Find[api.ResourceInstance](fleet, "a"))
	dibstest.ExpectError(t, err, api.Invalid, `requires the attribute "rack"`)
}

func TestAnInstanceKeepsItsTypeAndItsNameAndUUIDsToItself(t *testing.T) {
	t.Parallel()
	first := dibstest.Node("a", "H100", 1)
	first.Devices[0].UUIDs = []string{"GPU-1"}
	fleet := dibstest.New(t, first, dibstest.Node("taken", "T4", 1))
	dibstest.Create(fleet, api.ResourceType{Name: "other"})
	stored := dibstest.Find[api.ResourceInstance](fleet, "a")

	renamed, retyped, twin := stored, stored, first
	renamed.Name, retyped.Type, twin.Name = "taken", "other", "b"
	_, err := client.Update(t.Context(), fleet.Client, renamed)
	dibstest.ExpectError(t, err, api.Conflict, `cannot be renamed to "taken"`, "To swap two names")
	_, err = client.Update(t.Context(), fleet.Client, retyped)
	dibstest.ExpectError(t, err, api.Invalid, `type is "server"`)
	_, err = client.Create(t.Context(), fleet.Client, twin)
	dibstest.ExpectError(t, err, api.Invalid, "GPU-1", `"a"`)
	_, err = client.Create(t.Context(), fleet.Client, first)
	dibstest.ExpectError(t, err, api.Conflict, stored.ID)
	dibstest.Edit(fleet, "a", func(i *api.ResourceInstance) { i.Name = "b" }) // Its own UUID is not in the way.
}

func TestTheDefaultProjectAlwaysExists(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t)
	project := dibstest.Edit(fleet, api.DefaultProject, func(p *api.Project) { p.Description = new("everyone else") })
	deleted := client.Delete[api.Project](t.Context(), fleet.Client, project.ID)
	dibstest.ExpectError(t, deleted, api.InUse, "always exists")
}
