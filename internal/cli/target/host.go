// Package target decides which instance a command that runs on this host may use.
//
// An instance with cards or cores is a machine, and only a command that runs on it can use it.
// Any other instance is equipment, such as a board or an oscilloscope, which any host may drive.
// Seats, such as those of a licence, can be used from any host, whichever instance has them.
package target

import (
	"context"
	"os"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Host is this host's place in the inventory.
type Host struct {
	dibs *client.Client
	// names are the names that this host may have in the inventory.
	names []string
	// own is the instance that has one of those names, if any.
	own *api.ResourceInstance
	// chosen is the instance that --instance names, if any.
	chosen *api.ResourceInstance
}

// FindHost looks this host up in the inventory, where it need not be. The instance is that of --instance, or nil.
// It may be equipment or, if this host is not in the inventory as a machine, the machine that this host is.
func FindHost(ctx context.Context, dibs *client.Client, instance *string) (Host, error) {
	names, err := hostNames()
	if err != nil {
		return Host{}, err
	}
	h := Host{dibs: dibs, names: names}
	h.own, err = h.firstInstance(ctx, names...)
	if err != nil || instance == nil {
		return h, err
	}
	h.chosen, err = h.firstInstance(ctx, *instance)
	if err != nil {
		return Host{}, err
	}
	if h.chosen == nil {
		return Host{}, api.Errorf(api.NotFound, "No such instance",
			"--instance: No instance is named %s.%s", spell.Quote(*instance), h.suggestion(ctx, *instance))
	}
	if h.own != nil && isMachine(*h.own) && isMachine(*h.chosen) && h.own.Name != h.chosen.Name {
		return Host{}, api.Errorf(api.Invalid, "Instance is another machine",
			"--instance: This host is the instance %s. The command would run here, on cards and cores "+
				"that may be someone else's, and not on %s. Run dibs there, or leave --instance out.",
			spell.Quote(h.own.Name), spell.Quote(h.chosen.Name))
	}
	return h, nil
}

// hostNames returns this host's full name and then its short one, each also in lower case.
func hostNames() ([]string, error) {
	full, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	short, _, _ := strings.Cut(full, ".")
	var names []string
	for _, name := range []string{full, strings.ToLower(full), short, strings.ToLower(short)} {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, nil
}

func isMachine(instance api.ResourceInstance) bool {
	hasCards := slices.ContainsFunc(instance.Devices, func(d api.Device) bool { return !demand.DeclaresSeats(d) })
	return hasCards || instance.CPU != nil || instance.Cores != nil
}

func (h Host) isOwn(name string) bool { return h.own != nil && h.own.Name == name }

// firstInstance returns the instance with the first of the names that any has, or nil.
func (h Host) firstInstance(ctx context.Context, names ...string) (*api.ResourceInstance, error) {
	for _, name := range names {
		instance, err := client.Named[api.ResourceInstance](ctx, h.dibs, name, "")
		if api.HasCode(err, api.NotFound) {
			continue
		}
		if err != nil {
			return nil, err
		}
		return &instance, nil
	}
	return nil, nil
}

// suggestion returns a sentence, after a space, that names an instance with a similar name. It is empty if none has.
func (h Host) suggestion(ctx context.Context, name string) string {
	instances, _ := client.List[api.ResourceInstance](ctx, h.dibs, api.Query{}) // a failure only loses the suggestion
	var names []string
	for _, instance := range instances {
		if strings.HasPrefix(instance.Name, name+".") {
			return " Did you mean " + spell.Quote(instance.Name) + "?"
		}
		names = append(names, instance.Name)
	}
	return spell.DidYouMean(name, names)
}

func (h Host) notInInventory(ctx context.Context) error {
	return api.Errorf(api.NotFound, "This host is not in the inventory",
		"No instance is named %s.%s Say which instance this machine is with --instance.",
		spell.Or(spell.QuoteAll(h.names)), h.suggestion(ctx, h.names[0]))
}

// elsewhere is the error for hardware that lies only on other machines. The subject starts its first sentence.
func (h Host) elsewhere(subject string, machines []string) error {
	advice := "Run dibs there or, if this host is one of them, say which with --instance."
	if h.own != nil && isMachine(*h.own) {
		advice = "This host is the instance " + spell.Quote(h.own.Name) + ". Run dibs there instead."
	}
	return api.Errorf(api.Invalid, "Nothing on this host",
		"%s %s, and a command can use a machine only by running on it. %s",
		subject, spell.AndMore(spell.QuoteAll(machines), 5), advice)
}
