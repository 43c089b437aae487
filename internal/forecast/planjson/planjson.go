// Package planjson reads a plan as `terraform show -json` or `tofu show -json` prints it,
// and returns the changes that the plan would make in dibs.
//
// It never guesses: a value that it cannot determine is marked as unknown. If the
// file is not a plan's JSON, the error gives the commands that make the right file.
package planjson

import (
	"io"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
)

// Plan is the part of a Terraform plan that goes to one dibs database.
type Plan struct {
	Changes []forecast.Change
	// Databases has the database id of each resource in the state, by the resource's address.
	Databases map[string]string
	// Orphans marks the resources whose blocks have been removed. The plan does not name their provider.
	Orphans map[string]bool
	// Target is where the provider's configuration points.
	Target Target
	// Deferred lists the resources that Terraform has put off to a later plan.
	Deferred []string
	// Kept has the ids of the claims that the plan leaves as they are.
	Kept []string
	// InUnknownProject lists the claims that get the project of a token which may not be the caller's.
	InUnknownProject []string
}

// Target is the database and the endpoint of a provider block. Each is empty unless it is set to a constant.
type Target struct {
	Database, Endpoint string
}

// noAction stands for a change that leaves dibs as it is.
const noAction forecast.Action = ""

// actions translates Terraform's list of actions on a resource, joined by spaces.
var actions = map[string]forecast.Action{
	"no-op":         noAction,
	"create":        forecast.Create,
	"update":        forecast.Update,
	"delete":        forecast.Delete,
	"delete create": forecast.Replace,
	"create delete": forecast.CreateFirst,

	// A forgotten object leaves the state, but keeps its name and its hardware in dibs.
	"forget":        noAction,
	"forget create": forecast.Create,
	"create forget": forecast.Create,
}

// Read reads a plan, in UTF-8 or UTF-16. It keeps only the selected resources.
func Read(from io.Reader, selection Selection, caller Caller) (Plan, error) {
	doc, err := readDocument(from)
	if err != nil {
		return Plan{}, err
	}
	g := newGraph(doc)
	resources, target, err := selectResources(doc, g, selection)
	if err != nil {
		return Plan{}, err
	}

	reader := newChangeReader(doc, g, resources)
	otherTokens := providersWithOtherTokens(doc, g, resources, selection, caller)
	plan := Plan{Databases: map[string]string{}, Orphans: map[string]bool{}, Target: target}
	for _, resource := range resources {
		change, object, err := reader.read(resource)
		if err != nil {
			return Plan{}, err
		}
		if otherTokens[providerOf(g, resource)] && takesProjectOfToken(change) {
			plan.setProjectOfToken(change, caller.Project)
		}
		if change.Action != noAction {
			plan.Changes = append(plan.Changes, change)
		} else if object.before != nil && object.before.Kind.IsClaim() {
			plan.Kept = append(plan.Kept, object.before.ID)
		}
		if object.databaseID != "" {
			plan.Databases[resource.Address] = object.databaseID
			plan.Orphans[resource.Address] = providerOf(g, resource) == ""
		}
	}
	for _, deferred := range doc.DeferredChanges {
		if deferred.ResourceChange.isDibs() {
			plan.Deferred = append(plan.Deferred, deferred.ResourceChange.Address)
		}
	}
	return plan, nil
}

// takesProjectOfToken reports whether a change makes a claim that has neither a project nor a group to take one from.
func takesProjectOfToken(change forecast.Change) bool {
	claim := change.After
	if claim == nil || !claim.Kind.IsClaim() || slices.Contains(claim.Unknown, "/project") {
		return false
	}
	return claim.Project == nil && claim.Group == "" && !slices.Contains(claim.Unknown, "/resource_group")
}

// setProjectOfToken puts a new claim in a project. If that is empty, it marks the claim's project as unknown.
func (p *Plan) setProjectOfToken(change forecast.Change, project string) {
	if project != "" {
		change.After.Project = &project
		return
	}
	change.After.Unknown = append(change.After.Unknown, "/project")
	p.InUnknownProject = append(p.InUnknownProject, change.Address)
}

// changeReader converts the resource changes of one plan.
type changeReader struct {
	graph graph
	// stateDependencies has the blocks on which each resource depended at the last apply, by its address.
	stateDependencies map[string][]string
	// blockDependencies caches [graph.dibsDependencies], since one block may declare thousands of resources.
	blockDependencies map[string][]string
	// knownProjects caches [graph.projectIsKnown] likewise.
	knownProjects map[string]bool
	// newGroups has the addresses of the resource groups that get a new id, by their block.
	newGroups map[string][]string
}

func newChangeReader(doc *document, g graph, resources []*resourceChange) changeReader {
	r := changeReader{
		graph:             g,
		stateDependencies: map[string][]string{},
		blockDependencies: map[string][]string{},
		knownProjects:     map[string]bool{},
		newGroups:         map[string][]string{},
	}
	doc.PriorState.Values.RootModule.addDependencies(r.stateDependencies)
	for _, resource := range resources {
		if resource.Type == "dibs_resource_group" && slices.Contains(resource.Change.Actions, "create") {
			block := blockOf(resource.Address)
			r.newGroups[block] = append(r.newGroups[block], resource.Address)
		}
	}
	return r
}

// read converts one resource's change. The result has noAction if dibs would stay as it is.
func (r changeReader) read(resource *resourceChange) (change forecast.Change, object changedObject, err error) {
	if resource.Type == "dibs_token" { // A token holds no hardware, and a fleet does not list tokens.
		return change, object, nil
	}
	action, isKnownAction := actions[strings.Join(resource.Change.Actions, " ")]
	if !isKnownAction || objectReaders[resource.Type] == nil {
		return change, object, api.Errorf(api.Invalid, "Unknown change",
			"This dibs cannot judge the actions %q on %s. Upgrade it.", resource.Change.Actions, resource.Address)
	}
	object, err = r.readObject(resource)
	if err != nil {
		return change, object, notAPlan("The values of " + resource.Address + " cannot be read: " + err.Error() + ".")
	}
	if action == noAction {
		return change, object, nil
	}

	needsBefore := action != forecast.Create
	needsAfter := action != forecast.Delete
	if (needsBefore && object.before == nil) || needsAfter != (object.after != nil) {
		return change, object, notAPlan("The values of " + resource.Address + " do not suit its actions.")
	}
	change = r.change(resource, action, object)
	if action == forecast.Update && !object.edited {
		if !change.Remedy().Repair {
			return forecast.Change{}, object, nil
		}
		change.OnlyRepairs = true
	}
	return change, object, nil
}

// readObject decodes a resource's values. Two values that Terraform marks as unknown can be worked out
// from the configuration, and so do not count as unknown.
func (r changeReader) readObject(resource *resourceChange) (changedObject, error) {
	unknown := unknownPaths(resource.Change.AfterUnknown)

	// A project that is omitted or null is unknown to Terraform only because dibs chooses it.
	if unknown["/project"] && r.projectIsKnown(blockOf(resource.Address)) {
		delete(unknown, "/project")
	}
	// The id of a new group is unknown, but the group's address can stand for it.
	var group string
	if unknown["/resource_group"] {
		group = r.newGroupOf(resource.Address)
	}
	if group != "" {
		delete(unknown, "/resource_group")
	}

	object, err := objectReaders[resource.Type](resource, unknown)
	if group != "" && object.after != nil {
		object.after.Group = group
	}
	return object, err
}

func (r changeReader) projectIsKnown(block string) bool {
	if _, cached := r.knownProjects[block]; !cached {
		r.knownProjects[block] = r.graph.projectIsKnown(block)
	}
	return r.knownProjects[block]
}

func (r changeReader) change(resource *resourceChange, action forecast.Action, object changedObject) forecast.Change {
	block := blockOf(resource.Address)
	if _, cached := r.blockDependencies[block]; !cached {
		r.blockDependencies[block] = r.graph.dibsDependencies(block)
	}
	change := forecast.Change{
		Address: resource.Address,
		Action:  action,
		After:   object.after,
		Block:   block,
		Needs:   r.blockDependencies[block],
		Needed:  r.stateDependencies[resource.Address],
	}
	if action != forecast.Create {
		change.Before = object.before
	}
	if resource.Deposed != "" {
		change.Address = resource.Address + " (deposed " + resource.Deposed + ")"
		change.Successor = resource.Address
	}
	return change
}

// newGroupOf returns the address of the new group whose id a reservation will get, or "" if that is not certain.
func (r changeReader) newGroupOf(address string) string {
	block := blockOf(address)
	candidates := r.newGroups[r.graph.sourceOfID(r.graph.attribute(block, "resource_group"))]
	if len(candidates) == 1 {
		return candidates[0]
	}

	// The block declares several groups. A reference with a constant key picks one of them.
	declaration := r.graph.blocks[block]
	prefix := modulePrefixOf(address, declaration.Address)
	for _, reference := range referencesIn(declaration.Expressions["resource_group"]) {
		if slices.Contains(candidates, prefix+reference) {
			return prefix + reference
		}
	}
	return ""
}
