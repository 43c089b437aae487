package cli

import (
	"context"
	"os"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// hostNames is the names that this machine may have in the inventory: its full one, then its short one.
func hostNames() ([]string, error) {
	full, err := os.Hostname()
	short, _, _ := strings.Cut(full, ".")
	return slices.Compact([]string{full, strings.ToLower(full), short, strings.ToLower(short)}), err
}

// instanceToRunOn is the instance that --instance names, else this host's.
func instanceToRunOn(ctx context.Context, dibs *client.Client, named *string) (api.ResourceInstance, error) {
	names, err := hostNames()
	if err != nil {
		return api.ResourceInstance{}, err
	}
	here, found, err := firstInstance(ctx, dibs, names...)
	switch {
	case err != nil, found && ptr.Deref(named, here.Name) == here.Name:
		return here, err
	case named == nil:
		return here, api.Errorf(api.NotFound, "This host is not in the inventory", "No instance is named %s.%s Say which instance this machine is with --instance.",
			spell.Or(spell.QuoteAll(names)), nearestInstance(ctx, dibs, names[0]))
	}
	other, exists, err := firstInstance(ctx, dibs, *named)
	switch {
	case err == nil && !exists:
		err = api.Errorf(api.NotFound, "No such instance", "--instance: No instance is named %s.%s", spell.Quote(*named), nearestInstance(ctx, dibs, *named))
	case err == nil && found && isMachine(here) && isMachine(other):
		err = api.Errorf(api.Invalid, "Instance is another machine", "--instance: This host is the instance %s. The command would run here, on cards and cores "+
			"that may be someone else's, and not on %s. Run dibs there, or leave --instance out.", spell.Quote(here.Name), spell.Quote(other.Name))
	}
	return other, err
}

// isMachine tells a computer from equipment, which any computer may drive.
func isMachine(instance api.ResourceInstance) bool {
	return len(instance.Devices) > 0 || instance.CPU != nil || instance.Cores != nil
}

func firstInstance(ctx context.Context, dibs *client.Client, names ...string) (instance api.ResourceInstance, found bool, err error) {
	for _, name := range names {
		if instance, err = client.Named[api.ResourceInstance](ctx, dibs, name, ""); !api.HasCode(err, api.NotFound) {
			return instance, err == nil, err
		}
	}
	return instance, false, nil
}

func nearestInstance(ctx context.Context, dibs *client.Client, name string) string {
	instances, _ := client.List[api.ResourceInstance](ctx, dibs, api.Query{}) // it only serves the hint
	var names []string
	for _, instance := range instances {
		if strings.HasPrefix(instance.Name, name+".") {
			return " Did you mean " + spell.Quote(instance.Name) + "?"
		}
		names = append(names, instance.Name)
	}
	return spell.DidYouMean(name, names)
}

func classesOf(instance api.ResourceInstance) []api.Class {
	var classes []api.Class
	for _, device := range instance.Devices {
		known, _ := catalog.Lookup(device.Model)
		classes = append(classes, api.Class(ptr.Deref(device.Class, string(known.Class))))
	}
	return classes
}
