package forecast

import (
	"context"
	"errors"
	"regexp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
)

// With -replace, Terraform first plans a resource as if it stayed. It then plans the replacement, but discards the
// warnings of that second call. So a warning has to be given in the first call, before the provider can know which
// resource is meant. It is given to each resource that may be, and says so.

// forcedReplacements is what a preview knows of the resources that -replace names.
type forcedReplacements struct {
	// labels has, for each kind, the key of each address or, if it has none, the label of its block.
	// It does not change once the plan has begun.
	labels map[api.Kind][]string
	// names has, for each kind that has been looked at, the names that the fleet's objects have.
	names map[api.Kind]map[string]bool
}

// replaceableAddress matches the end of the address of a claim or an instance.
var replaceableAddress = regexp.MustCompile(
	`(?:^|[.'"])dibs_(reservation|resource_group|resource_instance)\.([\w-]+)(?:\["(.*)"\])?`)

// ExpectReplacements tells the preview the addresses that -replace names. Call it before the plan begins.
func (p *Preview) ExpectReplacements(addresses []string) {
	p.forced = forcedReplacements{labels: map[api.Kind][]string{}, names: map[api.Kind]map[string]bool{}}
	for _, address := range addresses {
		if match := replaceableAddress.FindStringSubmatch(address); match != nil {
			kind, label, key := api.Kind(match[1]), match[2], match[3]
			if key != "" {
				label = key
			}
			p.forced.labels[kind] = append(p.forced.labels[kind], label)
		}
	}
}

// ExpectsReplacement reports whether -replace names any resource of a kind.
func (p *Preview) ExpectsReplacement(kind api.Kind) bool { return len(p.forced.labels[kind]) > 0 }

// IfReplaced gives the warnings that replacing an object would get, if -replace may name it. It changes nothing.
func (p *Preview) IfReplaced(ctx context.Context, before, after *Object) []Finding {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.stopped {
		return nil
	}
	if err := p.load(ctx); err != nil {
		p.stopped = true
		return []Finding{notChecked(err)}
	}
	old, exists := p.scenario.state.Get(before.ID)
	if !exists || !p.mayBeForced(old) {
		return nil
	}
	c := &Change{Address: "the replacement", Action: Replace, Before: before, After: after}
	findings := p.scenario.clone().tryReplacing(c, old)
	for i := range findings {
		findings[i].Detail = "This matters only if -replace names this resource, the " + old.String() + ". " +
			"Terraform does not tell a provider which one it names.\n\n" + findings[i].Detail
	}
	return findings
}

// mayBeForced reports whether -replace may name an object. An address whose key or label is the name of one of
// the fleet's objects is taken to mean that object. Any other address may mean any object of its kind.
func (p *Preview) mayBeForced(object state.Object) bool {
	if p.forced.names[object.Kind] == nil {
		p.forced.names[object.Kind] = p.scenario.namesOf(object.Kind)
	}
	for _, label := range p.forced.labels[object.Kind] {
		if label == object.Name || !p.forced.names[object.Kind][label] {
			return true
		}
	}
	return false
}

// namesOf collects the names of the instances, or of the granted claims of one kind.
func (s *scenario) namesOf(kind api.Kind) map[string]bool {
	names := map[string]bool{}
	if kind == api.KindResourceInstance {
		for _, instance := range s.state.Ledger().Nodes() {
			names[instance.Node.Name] = true
		}
		return names
	}
	for claim := range s.state.Ledger().Claims() {
		if claim.Kind == kind {
			names[claim.Name] = true
		}
	}
	return names
}

// tryReplacing replaces a claim or an instance, and gives the warnings for that alone.
func (s *scenario) tryReplacing(c *Change, old state.Object) []Finding {
	if old.Kind == api.KindResourceInstance {
		if refusal := s.refusalToDelete(old); refusal != nil {
			return []Finding{deleteWarning(c, old, refusal)}
		}
		return nil
	}
	if c.isUnknown() || !replacesHeldClaim(c, old) {
		return nil
	}
	ifCreatedFirst := s.tryCreatingFirst(c, old)
	s.assumeDeleted(old.ID)
	s.serveQueue()
	_, err := s.write(c)
	if refusal, refused := errors.AsType[*api.Error](err); refused {
		return append([]Finding{asLoss(c, s.warnings(c, refusal)[0], refusal)}, ifCreatedFirst...)
	}
	return append(s.hiddenRivalWarning(c), ifCreatedFirst...)
}
