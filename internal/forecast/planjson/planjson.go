// Package planjson reads what `terraform show -json` and `tofu show -json` print
// of a plan, as the changes that it would make in dibs.
//
// What it cannot tell for sure it marks as unknown, and never guesses. Any other
// file is refused with the commands that make the right one.
package planjson

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Plan is the part of a plan that goes to one dibs.
type Plan struct {
	Changes []forecast.Change
	// Databases has the identity of the database of each resource in state, by address.
	Databases map[string]string
	// Orphans has the resources whose blocks are gone, and whose provider the plan does not name.
	Orphans map[string]bool
	// Target is where the provider's configuration points.
	Target Target
	// Deferred lists the resources that Terraform has put off to a later plan.
	Deferred []string
}

// Target is the database and endpoint of a provider block. Each is empty unless
// it is a constant.
type Target struct {
	Database, Endpoint string
}

var actions = map[string]forecast.Action{
	"create": forecast.Create, "update": forecast.Update, "delete": forecast.Delete,
	"delete create": forecast.Replace, "create delete": forecast.CreateFirst,
	// What is forgotten leaves the state, and keeps its name and hardware.
	"forget create": forecast.Create, "create forget": forecast.Create, "forget": "", "no-op": "",
}

type planReader struct {
	*document
	graph        graph
	dependencies map[string][]string // in state, by address
	needs        map[string][]string // by block
	// newGroups has the addresses of the groups that get a new id, by block.
	newGroups map[string][]string
}

// Read reads a plan, in UTF-8 or UTF-16. If providers is not empty, only the
// resources of those provider configurations count, such as "dibs.east".
func Read(from io.Reader, providers []string) (Plan, error) {
	d, err := readDocument(from)
	if err != nil {
		return Plan{}, err
	}
	r := planReader{
		document: d, graph: newGraph(d.Configuration.RootModule),
		dependencies: map[string][]string{}, needs: map[string][]string{}, newGroups: map[string][]string{},
	}
	d.PriorState.Values.RootModule.addDependencies(r.dependencies)
	resources, target, err := r.choose(providers)
	if err != nil {
		return Plan{}, err
	}
	plan := Plan{Databases: map[string]string{}, Orphans: map[string]bool{}, Target: target}
	for _, resource := range resources {
		if resource.Type == "dibs_resource_group" && slices.Contains(resource.Change.Actions, "create") {
			r.newGroups[blockOf(resource.Address)] = append(r.newGroups[blockOf(resource.Address)], resource.Address)
		}
	}
	for _, resource := range resources {
		if err := r.add(&plan, resource); err != nil {
			return Plan{}, err
		}
	}
	for _, deferred := range d.DeferredChanges {
		if deferred.ResourceChange.isDibs() {
			plan.Deferred = append(plan.Deferred, deferred.ResourceChange.Address)
		}
	}
	return plan, nil
}

func (r planReader) add(plan *Plan, resource *resourceChange) error {
	action, known := actions[strings.Join(resource.Change.Actions, " ")]
	read := readers[resource.Type]
	if !known || read == nil {
		return api.Errorf(api.Invalid, "Unknown change", "This dibs cannot judge the actions %q on %s. Upgrade it.", resource.Change.Actions, resource.Address)
	}
	block, unknown := blockOf(resource.Address), unknownIn(resource.Change.AfterUnknown)
	if !r.graph.refers(block, "project") { // left to dibs
		delete(unknown, "/project")
	}
	group := r.newGroupOf(resource.Address, unknown["/resource_group"])
	if group != "" {
		delete(unknown, "/resource_group")
	}
	s, err := read(resource, unknown)
	if err != nil {
		return notAPlan("The values of " + resource.Address + " cannot be read: " + err.Error() + ".")
	}
	if s.databaseID != "" {
		plan.Databases[resource.Address], plan.Orphans[resource.Address] = s.databaseID, r.graph.blocks[block].ProviderConfigKey == ""
	}
	if action == "" || action == forecast.Update && !s.edited {
		return nil
	}
	if s.before == nil && action != forecast.Create || (s.after == nil) != (action == forecast.Delete) {
		return notAPlan("The values of " + resource.Address + " do not suit its actions.")
	}
	if group != "" {
		s.after.Group = group
	}
	plan.Changes = append(plan.Changes, r.changeOf(resource, action, s))
	return nil
}

func (r planReader) changeOf(resource *resourceChange, action forecast.Action, s sides) forecast.Change {
	block := blockOf(resource.Address)
	if _, found := r.needs[block]; !found {
		r.needs[block] = r.graph.needs(block)
	}
	c := forecast.Change{Address: resource.Address, Action: action, After: s.after, Block: block, Needs: r.needs[block], Needed: r.dependencies[resource.Address]}
	if action != forecast.Create {
		c.Before = s.before
	}
	if resource.Deposed != "" {
		c.Address, c.Successor = resource.Address+" (deposed "+resource.Deposed+")", resource.Address
	}
	return c
}

// newGroupOf is the address of the group whose id a reservation will take, or "" if that is not sure.
func (r planReader) newGroupOf(address string, unknown bool) string {
	if !unknown {
		return ""
	}
	block := blockOf(address)
	source, _ := r.graph.source(block, "resource_group")
	candidates := r.newGroups[source]
	if len(candidates) == 1 {
		return candidates[0]
	}
	for _, reference := range referencesIn(r.graph.blocks[block].Expressions["resource_group"]) {
		if named := moduleOf(address, r.graph.blocks[block].Address) + reference; slices.Contains(candidates, named) {
			return named
		}
	}
	return ""
}

// moduleOf is the prefix that an address has before its block's own, keys and all.
func moduleOf(address, own string) string {
	for i := range address {
		if strings.HasPrefix(address[i:], own) && blockOf(address[i:]) == own {
			return address[:i]
		}
	}
	return ""
}

// choose picks the resources of the providers asked for, which must point at one dibs.
func (r planReader) choose(providers []string) (chosen []*resourceChange, target Target, err error) {
	places, all := map[string]string{}, map[string]bool{}
	for i := range r.ResourceChanges {
		resource := &r.ResourceChanges[i]
		// A resource whose block is gone has no key, and the identity of its database tells instead.
		key := r.graph.blocks[blockOf(resource.Address)].ProviderConfigKey
		if !resource.isDibs() {
			continue
		} else if key != "" {
			if all[key] = true; len(providers) > 0 && !slices.Contains(providers, key) {
				continue
			}
			given := r.Configuration.ProviderConfig[key].Expressions
			places[string(given["database"])+" "+string(given["endpoint"])] = key
			target = Target{Database: constant(given["database"]), Endpoint: constant(given["endpoint"])}
		}
		chosen = append(chosen, resource)
	}
	keys := slices.Sorted(maps.Keys(all))
	if i := slices.IndexFunc(providers, func(key string) bool { return !all[key] }); i >= 0 {
		return nil, target, api.Errorf(api.Invalid, "Unknown provider configuration", "No resource of the plan has the provider %s.%s",
			spell.Quote(providers[i]), spell.DidYouMean(providers[i], keys))
	}
	if len(places) > 1 && len(providers) == 0 {
		return nil, target, api.Errorf(api.Invalid, "Several provider configurations", "The plan's providers %s do not name the same database or endpoint. "+
			"Check each dibs in turn, with its settings and --provider for each configuration that points at it.", spell.And(spell.QuoteAll(keys)))
	}
	return chosen, target, nil
}

// constant is the text of a provider's attribute, if that is a constant.
func constant(expression json.RawMessage) string {
	var given struct {
		Constant string `json:"constant_value"`
	}
	_ = json.Unmarshal(expression, &given) // anything else is no constant
	return given.Constant
}
