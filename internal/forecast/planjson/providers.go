package planjson

import (
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// providerOf returns the name of a resource's provider configuration, such as "dibs.east".
// It is empty if the resource's block has been removed.
func providerOf(g graph, resource *resourceChange) string {
	return g.blocks[blockOf(resource.Address)].ProviderConfigKey
}

// selectResources returns the dibs resources of the wanted provider configurations, and where those point.
// If none is named, it returns every dibs resource, and all their providers must point at the same place.
func selectResources(doc *document, g graph, wanted []string) ([]*resourceChange, Target, error) {
	var selected []*resourceChange
	var target Target
	inPlan := map[string]bool{}
	// places has the expressions of each distinct pair of a database and an endpoint.
	places := map[[2]string]bool{}

	for i := range doc.ResourceChanges {
		resource := &doc.ResourceChanges[i]
		if !resource.isDibs() {
			continue
		}
		provider := providerOf(g, resource)
		if provider == "" {
			// The caller tells by the database id whether such a resource is its own.
			selected = append(selected, resource)
			continue
		}
		inPlan[provider] = true
		if len(wanted) > 0 && !slices.Contains(wanted, provider) {
			continue
		}
		selected = append(selected, resource)

		settings := doc.Configuration.ProviderConfig[provider].Expressions
		database, endpoint := settings["database"], settings["endpoint"]
		places[[2]string{string(database), string(endpoint)}] = true
		target = Target{Database: constantText(database), Endpoint: constantText(endpoint)}
	}

	names := slices.Sorted(maps.Keys(inPlan))
	for _, provider := range wanted {
		if !inPlan[provider] {
			return nil, Target{}, unknownProvider(provider, names)
		}
	}
	if len(wanted) == 0 && len(places) > 1 {
		return nil, Target{}, providersDiffer(names)
	}
	return selected, target, nil
}

func unknownProvider(provider string, inPlan []string) error {
	return api.Errorf(api.Invalid, "Unknown provider configuration",
		"No resource of the plan has the provider %s.%s", spell.Quote(provider), spell.DidYouMean(provider, inPlan))
}

func providersDiffer(providers []string) error {
	return api.Errorf(api.Invalid, "Several provider configurations",
		"The plan's providers %s do not name the same database or endpoint. "+
			"Check each dibs in turn, with its settings and --provider for each configuration that points at it.",
		spell.And(spell.QuoteAll(providers)))
}
