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
	// instanceNames has the names of the fleet's instances. It is nil until it is needed.
	instanceNames map[string]bool
}

// replaceableAddress matches the end of the address of a claim or an instance.
var replaceableAddress = regexp.MustCompile(
	`(?:^|[.'"])dibs_(reservation|resource_group|resource_instance)\.([\w-]+)(?:\["(.*)"\])?`)

// ExpectReplacements tells the preview the addresses that -replace names. Call it before the plan begins.
func (p *Preview) ExpectReplacements(addresses []string) {
	p.forced = forcedReplacements{labels: map[api.Kind][]string{}}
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
	findings := p.judgeOwners(ctx, c)
	if findings == nil {
		findings = p.scenario.clone().tryReplacing(c, old, p.roomUnknown)
	}
	for i := range findings {
		findings[i].Detail = "This matters only if -replace names this resource, the " + old.String() + ". " +
			"Terraform does not tell a provider which one it names.\n\n" + findings[i].Detail
	}
	return findings
}

// mayBeForced reports whether -replace may name an object. An address whose key or label is the name of an instance
// is taken to mean that instance. Any other address may mean any object of its kind. A claim's name is no guide:
// other states and projects have claims of the same names, and a wrong guess would lose hardware without a warning.
func (p *Preview) mayBeForced(object state.Object) bool {
	if object.Kind.IsClaim() {
		return p.ExpectsReplacement(object.Kind)
	}
	if p.forced.instanceNames == nil {
		p.forced.instanceNames = map[string]bool{}
		for _, instance := range p.scenario.state.Ledger().Nodes() {
			p.forced.instanceNames[instance.Node.Name] = true
		}
	}
	for _, label := range p.forced.labels[object.Kind] {
		if label == object.Name || !p.forced.instanceNames[label] {
			return true
		}
	}
	return false
}

// tryReplacing replaces a claim or an instance, and gives the warnings for that alone.
func (s *scenario) tryReplacing(c *Change, old state.Object, roomUnknown bool) []Finding {
	if old.Kind == api.KindResourceInstance {
		if refusal := s.refusalToDelete(old); refusal != nil {
			return []Finding{deleteWarning(c, old, refusal)}
		}
		return nil
	}
	if c.isUnknown() || !replacesHeldClaim(c, old) {
		return nil
	}
	replaced := s.beginReplacing(c, old)
	ifCreatedFirst := replaced.ifCreatedFirst(roomUnknown)
	s.assumeDeleted(old.ID)
	s.serveQueue()
	_, err := s.write(c)
	if refusal, refused := errors.AsType[*api.Error](err); refused {
		return append([]Finding{replaced.asLoss(s.warnings(c, refusal)[0], refusal)}, ifCreatedFirst...)
	}
	return append(replaced.lossToWaiters(s), ifCreatedFirst...)
}
