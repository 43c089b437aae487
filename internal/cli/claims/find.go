package claims

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Finder finds the claims that a user can see, and knows which of them are the user's own.
//
// It only uses the API's lists. Getting a claim from its own route counts as polling it,
// so someone who merely looked would keep the waiter of a dead client in the queue.
type Finder struct {
	Client *client.Client
	// OwnProject is the project that new claims go to. It is empty if the token can see only its own project.
	OwnProject string
	// onlyProject, if set, is the one project to look in.
	onlyProject string
}

// NewFinder returns a finder for a connection. If onlyProject is not empty, it looks in that project alone.
func NewFinder(ctx context.Context, connection *connect.Connection, onlyProject string) (Finder, error) {
	finder := Finder{Client: connection.Client, OwnProject: connection.Project, onlyProject: onlyProject}
	if finder.OwnProject != "" {
		return finder, nil
	}
	// The settings name no project. The user's own is then the default one, unless the token belongs to
	// a member of another project. Only such a token is forbidden to list the default project.
	probe := api.Query{Project: api.DefaultProject, Name: api.DefaultProject, Live: true}
	_, err := client.List[api.Reservation](ctx, finder.Client, probe)
	if api.HasCode(err, api.Forbidden) {
		return finder, nil
	}
	finder.OwnProject = api.DefaultProject
	return finder, err
}

// IsForeign reports whether a claim belongs to another project than the user's own.
func (f Finder) IsForeign(c Claim) bool { return f.OwnProject != "" && c.Project() != f.OwnProject }

// ForeignError refuses to work on a claim of another project, and ends with the given next step.
func (f Finder) ForeignError(c Claim, nextStep string) error {
	return api.Errorf(api.Forbidden, "Another project's claim",
		"The %s belongs to the project %s, and you are working in %s. %s",
		c, spell.Quote(c.Project()), spell.Quote(f.OwnProject), nextStep)
}

// List reads the reservations and resource groups that match a query, oldest first. The result is never nil.
func (f Finder) List(ctx context.Context, query api.Query) ([]Claim, error) {
	query.Project = f.onlyProject
	reservations, err := client.List[api.Reservation](ctx, f.Client, query)
	if err != nil {
		return nil, err
	}
	groups, err := client.List[api.ResourceGroup](ctx, f.Client, query)
	if err != nil {
		return nil, err
	}
	found := make([]Claim, 0, len(reservations)+len(groups))
	for _, reservation := range reservations {
		found = append(found, Of(reservation))
	}
	for _, group := range groups {
		found = append(found, Of(group))
	}
	slices.SortStableFunc(found, func(a, b Claim) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return found, nil
}

// Find reads the claim that has the given id or, failing that, the given name.
func (f Finder) Find(ctx context.Context, nameOrID string) (Claim, error) {
	if nameOrID == "" {
		return Claim{}, api.Errorf(api.Invalid, "Empty name", "Give the name or the id of a claim.")
	}
	if uuid.Validate(nameOrID) == nil {
		found, err := f.List(ctx, api.Query{ID: strings.ToLower(nameOrID)})
		if err != nil {
			return Claim{}, err
		}
		if len(found) > 0 {
			return found[0], nil
		}
	}
	return f.findByName(ctx, nameOrID)
}

// FindAll is [Finder.Find] for several claims. A claim that is named twice is in the result once.
func (f Finder) FindAll(ctx context.Context, namesOrIDs []string) ([]Claim, error) {
	var found []Claim
	seen := map[string]bool{}
	for _, nameOrID := range namesOrIDs {
		c, err := f.Find(ctx, nameOrID)
		if err != nil {
			return nil, err
		}
		if !seen[c.ID] {
			seen[c.ID] = true
			found = append(found, c)
		}
	}
	return found, nil
}

// findByName prefers the user's own claims to those of other projects. Among these it takes
// the live one or, if all have expired, the latest.
func (f Finder) findByName(ctx context.Context, name string) (Claim, error) {
	found, err := f.List(ctx, api.Query{Name: name})
	if err != nil {
		return Claim{}, err
	}
	if len(found) == 0 {
		return Claim{}, f.notFound(ctx, name)
	}
	own := slices.DeleteFunc(slices.Clone(found), f.IsForeign)
	if len(own) > 0 {
		found = own
	}
	latest := found[len(found)-1]
	live := slices.DeleteFunc(found, func(c Claim) bool { return c.Status == api.Expired })
	switch len(live) {
	case 0:
		return latest, nil
	case 1:
		return live[0], nil
	default:
		return Claim{}, ambiguous(name, live)
	}
}

func ambiguous(name string, live []Claim) error {
	var choices []string
	for _, c := range live {
		choices = append(choices, fmt.Sprintf("%s (%s in %s)", c.ID, c.Kind().Noun(), spell.Quote(c.Project())))
	}
	return api.Errorf(api.Conflict, "Ambiguous name", "%d claims are named %s. Give one of their ids: %s.",
		len(live), spell.Quote(name), spell.AndMore(choices, 5))
}

func (f Finder) notFound(ctx context.Context, name string) error {
	live, _ := f.List(ctx, api.Query{Live: true}) // a failure only loses the suggestion
	var names []string
	for _, c := range live {
		names = append(names, c.Name())
	}
	where := ""
	if f.onlyProject != "" {
		where = " in the project " + spell.Quote(f.onlyProject)
	}
	return api.Errorf(api.NotFound, "No such claim",
		"No claim%s has the name or id %s.%s "+
			"`dibs list` shows those that exist, and `dibs events` what became of others.",
		where, spell.Quote(name), spell.DidYouMean(name, names))
}
