package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Claims are found through lists alone. To get one from its own route counts as
// asking after it, so a bystander's look would keep a dead client's claim alive.

// claims is the claims that a user can see, and which of them are the user's own.
type claims struct {
	*client.Client
	// only is the project that --project narrows to, if any.
	only string
	// home is the project that new claims go to, or "" if the token reaches no other.
	home string
}

func (a *app) claims(ctx context.Context) (claims, error) {
	dibs, err := a.connect()
	if err != nil {
		return claims{}, err
	}
	all := claims{Client: dibs.Client, only: a.flags.Project, home: cmp.Or(dibs.Project, api.DefaultProject)}
	if dibs.Project == "" {
		// Only the member of another project is kept out of the default one.
		_, err = client.List[api.Reservation](ctx, dibs.Client, api.Query{Project: all.home, Name: all.home, Live: true})
		if api.HasCode(err, api.Forbidden) {
			all.home, err = "", nil
		}
	}
	return all, err
}

func (all claims) foreign(c claim) bool { return all.home != "" && c.project() != all.home }

// list reads both kinds, oldest first.
func (all claims) list(ctx context.Context, query api.Query) ([]claim, error) {
	query.Project = all.only
	found, err := appendClaims[api.Reservation](ctx, all.Client, query, []claim{})
	if err == nil {
		found, err = appendClaims[api.ResourceGroup](ctx, all.Client, query, found)
	}
	slices.SortStableFunc(found, func(a, b claim) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return found, err
}

func appendClaims[T api.Object](ctx context.Context, dibs *client.Client, query api.Query, to []claim) ([]claim, error) {
	objects, err := client.List[T](ctx, dibs, query)
	for _, object := range objects {
		to = append(to, claim{*api.ClaimOf(&object), object})
	}
	return to, err
}

// find reads the claim with an id, else with a name.
func (all claims) find(ctx context.Context, nameOrID string) (claim, error) {
	if nameOrID == "" {
		return claim{}, api.Errorf(api.Invalid, "Empty name", "Give the name or the id of a claim.")
	}
	if uuid.Validate(nameOrID) == nil {
		found, err := all.list(ctx, api.Query{ID: strings.ToLower(nameOrID)})
		if err != nil {
			return claim{}, err
		}
		if len(found) > 0 {
			return found[0], nil
		}
	}
	return all.named(ctx, nameOrID)
}

// named prefers the user's own claims to others', and live ones to the latest that has expired.
func (all claims) named(ctx context.Context, name string) (claim, error) {
	found, err := all.list(ctx, api.Query{Name: name})
	if err != nil {
		return claim{}, err
	}
	if len(found) == 0 {
		return claim{}, all.notFound(ctx, name)
	}
	if own := slices.DeleteFunc(slices.Clone(found), all.foreign); len(own) > 0 {
		found = own
	}
	latest := found[len(found)-1]
	switch live := slices.DeleteFunc(found, func(c claim) bool { return c.Status == api.Expired }); len(live) {
	case 0:
		return latest, nil
	case 1:
		return live[0], nil
	default:
		var choices []string
		for _, c := range live {
			choices = append(choices, fmt.Sprintf("%s (%s in %s)", c.ID, c.object.Kind().Noun(), spell.Quote(c.project())))
		}
		return claim{}, api.Errorf(api.Conflict, "Ambiguous name", "%d claims are named %s. Give one of their ids: %s.", len(live), spell.Quote(name), spell.AndMore(choices, 5))
	}
}

func (all claims) notFound(ctx context.Context, name string) error {
	live, _ := all.list(ctx, api.Query{Live: true}) // it only serves the hint
	var names []string
	for _, c := range live {
		names = append(names, c.name())
	}
	where := ""
	if all.only != "" {
		where = " in the project " + spell.Quote(all.only)
	}
	return api.Errorf(api.NotFound, "No such claim", "No claim%s has the name or id %s.%s `dibs list` shows those that exist, and `dibs events` what became of others.",
		where, spell.Quote(name), spell.DidYouMean(name, names))
}

// findClaim is the first step of a command whose argument is one claim.
func (a *app) findClaim(ctx context.Context, nameOrID string) (claims, claim, error) {
	all, err := a.claims(ctx)
	if err != nil {
		return all, claim{}, err
	}
	found, err := all.find(ctx, nameOrID)
	return all, found, err
}

// labelFilter is the values of --label where it picks claims: KEY=VALUE, or KEY for any value.
type labelFilter []string

func (f labelFilter) check() error {
	for _, label := range f {
		if key, _, _ := strings.Cut(label, "="); key == "" {
			return api.Errorf(api.Invalid, "Invalid label", "--label: %s has no key. Write KEY=VALUE, or KEY for any value.", spell.Quote(label))
		}
	}
	return nil
}

func (f labelFilter) rejects(c claim) bool {
	return slices.ContainsFunc(f, func(label string) bool {
		key, wanted, exact := strings.Cut(label, "=")
		value, found := c.Labels[key]
		return !found || exact && value != wanted
	})
}
