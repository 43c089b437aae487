package admit

import (
	"maps"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

func invalid(field, summary, detail string) error {
	return api.Problems{{Field: api.Root.Field(field), Summary: summary, Detail: detail}}.Err()
}

// CheckProject refuses the name of a project that does not exist.
func (v View) CheckProject(name string) error {
	if _, exists := v.Projects[name]; exists {
		return nil
	}
	return invalid("project", "Unknown project",
		"There is no project "+spell.Quote(name)+"."+spell.DidYouMean(name, slices.Sorted(maps.Keys(v.Projects)))+" Create it (in Terraform, with dibs_project), or name another.")
}

// CheckRemoveProject refuses to remove the default project, or one that owns the things described.
func CheckRemoveProject(name string, owned []string) error {
	const title = "Project in use"
	switch {
	case name == api.DefaultProject:
		return api.Errorf(api.InUse, title, "The project %q always exists. To stop managing it, remove it from Terraform's state instead.", name)
	case len(owned) > 0:
		return api.Errorf(api.InUse, title, "The project %q still has %s. Release all its claims, expired ones too, and revoke its tokens first.", name, spell.And(owned))
	default:
		return nil
	}
}

// UnknownGroup refuses a reservation inside a group that does not exist.
func UnknownGroup(id string) error {
	return invalid("resource_group", "Unknown resource group", "No resource group has the id "+spell.Quote(id)+". Give the id of a dibs_resource_group, not its name.")
}

// CheckGroupsProject refuses a reservation that names another project than its group's.
func CheckGroupsProject(named *string, project string) error {
	if named == nil || *named == project {
		return nil
	}
	return invalid("project", "Project differs from the group's",
		"A reservation inside a group belongs to the group's project, "+spell.Quote(project)+". Set that, or omit project.")
}

// NameTaken refuses a name that the object with an id has. Only a claim has a project.
func NameTaken(kind api.Kind, project, name, id string) error {
	where := ""
	if project != "" {
		where = " in the project " + spell.Quote(project)
	}
	taken := api.Errorf(api.Conflict, "Name already taken", "The %s %q already exists%s, with the id %s. Choose another name, or use that one.", kind.Noun(), name, where, id)
	taken.ExistingID = id
	return taken
}

// Expired refuses to change a claim whose lease has ended.
func Expired(kind api.Kind, name string, at time.Time) error {
	return api.Errorf(api.Conflict, "Claim has expired", "The %s %q expired at %s, and its hardware may be someone else's by now. "+
		"Release it and ask again (in Terraform, apply with -replace, or set on_expiry = \"recreate\").", kind.Noun(), name, spell.Time(at))
}

// Waiting refuses to change a claim that is in the queue.
func Waiting(kind api.Kind, name string) error {
	return api.Errorf(api.Conflict, "Claim is waiting", "The %s %q is still in the queue. Wait for it, or release it and ask again.", kind.Noun(), name)
}

// Forbidden refuses what a token's role does not allow. Only a member has a project.
func Forbidden(role api.Role, project, what, remedy string) error {
	has := "the role " + string(role)
	if role == api.Member {
		has += " in the project " + spell.Quote(project)
	}
	return api.Errorf(api.Forbidden, "Not allowed", "This token has %s, and cannot %s. Use %s.", has, what, remedy)
}

// Outside refuses a member of one project what belongs to another.
func Outside(own, other string) error {
	return Forbidden(api.Member, own, "reach the project "+spell.Quote(other), "a token of that project")
}
