package planjson

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Selection picks the resources of a plan that go to one dibs. Its zero value picks all.
type Selection struct {
	// Providers, unless empty, names provider configurations, such as "dibs.east".
	Providers []string
	// Targets, unless empty, has addresses of resources and modules, as Terraform's -target takes them.
	Targets []string
}

// hasAddress reports whether the targets include a resource.
func (s Selection) hasAddress(address string) bool {
	includes := func(target string) bool { return isWithin(address, target) }
	return len(s.Targets) == 0 || slices.ContainsFunc(s.Targets, includes)
}

// isWithin reports whether an address is a target, or an instance of it, or lies inside it.
func isWithin(address, target string) bool {
	rest, found := strings.CutPrefix(address, target)
	return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

// providerOf returns the name of a resource's provider configuration, such as "dibs.east".
// It is empty if the resource's block has been removed.
func providerOf(g graph, resource *resourceChange) string {
	return g.blocks[blockOf(resource.Address)].ProviderConfigKey
}

// selectResources returns the dibs resources of a selection, and where their providers point.
// If it names no provider, all their providers must point at the same place.
func selectResources(doc *document, g graph, wanted Selection) ([]*resourceChange, Target, error) {
	if err := checkSelection(doc, g, wanted); err != nil {
		return nil, Target{}, err
	}
	var selected []*resourceChange
	used := map[string][]string{} // the selected addresses, by provider
	for i := range doc.ResourceChanges {
		resource := &doc.ResourceChanges[i]
		if !resource.isDibs() || !wanted.hasAddress(resource.Address) {
			continue
		}
		provider := providerOf(g, resource)
		if provider == "" {
			// The caller tells by the database id whether such a resource is its own.
			selected = append(selected, resource)
		} else if len(wanted.Providers) == 0 || slices.Contains(wanted.Providers, provider) {
			selected = append(selected, resource)
			used[provider] = append(used[provider], resource.Address)
		}
	}
	target, err := targetOf(doc, used, wanted)
	return selected, target, err
}

// checkSelection refuses a provider or a target that picks nothing, since its check would always pass.
func checkSelection(doc *document, g graph, wanted Selection) error {
	var addresses []string
	providers := map[string]bool{}
	for i := range doc.ResourceChanges {
		if resource := &doc.ResourceChanges[i]; resource.isDibs() {
			addresses = append(addresses, resource.Address)
			providers[providerOf(g, resource)] = true
		}
	}
	delete(providers, "")
	for _, provider := range wanted.Providers {
		if !providers[provider] {
			suggestion := spell.DidYouMean(provider, slices.Sorted(maps.Keys(providers)))
			return api.Errorf(api.Invalid, "Unknown provider configuration",
				"No resource of the plan has the provider %s.%s", spell.Quote(provider), suggestion)
		}
	}
	for _, target := range wanted.Targets {
		if !slices.ContainsFunc(addresses, func(address string) bool { return isWithin(address, target) }) {
			return api.Errorf(api.Invalid, "Unknown target",
				"The plan has no dibs resource at or inside %s. Write the address as Terraform prints it, "+
					"and keep the shell from removing its quotes.", spell.Quote(target))
		}
	}
	return nil
}

// place is what decides which dibs a provider configuration uses.
type place struct {
	database, endpoint string
	// module is set if either expression has references, which mean something else in another module.
	module string
}

// targetOf returns where some provider configurations point. It refuses those that may point at several places,
// unless the selection has told them apart. used has the addresses of the selected resources of each.
func targetOf(doc *document, used map[string][]string, wanted Selection) (Target, error) {
	providers := slices.Sorted(maps.Keys(used))
	var target Target
	places := map[place]bool{}
	for _, provider := range providers {
		config := doc.Configuration.ProviderConfig[provider]
		database, endpoint := config.Expressions["database"], config.Expressions["endpoint"]
		references := slices.Concat(referencesIn(database), referencesIn(endpoint))
		isOfInstance := func(reference string) bool { return strings.HasPrefix(reference, "each.") }
		if slices.ContainsFunc(references, isOfInstance) && !wanted.namesKeys(used[provider], config.prefix()) {
			return Target{}, providerHasInstances(provider)
		}
		at := place{database: string(database), endpoint: string(endpoint)}
		if len(references) > 0 {
			at.module = config.ModuleAddress
		}
		places[at] = true
		target = Target{Database: constantText(database), Endpoint: constantText(endpoint)}
	}
	if len(wanted.Providers) == 0 && len(places) > 1 {
		return Target{}, providersDiffer(providers)
	}
	return target, nil
}

// firstStep matches the resource or the module with which an address begins, and then its key, if it has one.
var firstStep = regexp.MustCompile(`^[^.\[]+\.[^.\[]+(` + instanceKey.String() + `)?`)

// namesKeys reports whether the targets say which instances of a provider with for_each some resources use: the
// resources have one key between them, or the targets name each. prefix is that of the provider's module.
//
// Only that module's own resources and module calls can choose an instance, so keys further inside do not count.
func (s Selection) namesKeys(addresses []string, prefix string) bool {
	isNamed := map[string]bool{}
	for _, address := range addresses {
		match := firstStep.FindStringSubmatch(strings.TrimPrefix(address, prefix))
		if match == nil {
			return false
		}
		instance := prefix + match[0]
		key := cmp.Or(match[1], instance)
		names := func(target string) bool { return isWithin(target, instance) }
		isNamed[key] = isNamed[key] || slices.ContainsFunc(s.Targets, names)
	}
	allAreNamed := !slices.Contains(slices.Collect(maps.Values(isNamed)), false)
	return len(s.Targets) > 0 && (len(isNamed) == 1 || allAreNamed)
}

func providerHasInstances(provider string) error {
	return api.Errorf(api.Invalid, "A provider for each of several databases",
		"The provider %s has for_each, and a plan does not say which of its instances each resource uses. "+
			"Check each dibs in turn, with its settings and --target for each resource or module that goes to it, "+
			`with its key, such as --target 'module.site["east"]'.`, spell.Quote(provider))
}

func providersDiffer(providers []string) error {
	return api.Errorf(api.Invalid, "Several provider configurations",
		"The plan's providers %s do not name the same database or endpoint. "+
			"Check each dibs in turn, with its settings and --provider for each configuration that points at it.",
		spell.And(spell.QuoteAll(providers)))
}
