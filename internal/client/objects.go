package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/google/uuid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// pageSize is the most objects that the API returns on one page.
const pageSize = 1000

// Create makes an object.
func Create[T api.Object](ctx context.Context, c *Client, object T) (T, error) {
	return send(ctx, c, http.MethodPost, object.Kind().Route(), object)
}

// Update replaces the stored object that has this one's id. If the version is not 0, it must match too.
func Update[T api.Object](ctx context.Context, c *Client, object T) (T, error) {
	return send(ctx, c, http.MethodPut, routeOf[T](api.MetaOf(&object).ID), object)
}

func send[T api.Object](ctx context.Context, c *Client, method, route string, object T) (T, error) {
	body, err := json.Marshal(object)
	if err != nil {
		return object, err
	}
	// A server may close the connection on a body that is too large, and the client would then retry in vain.
	if len(body) > api.MaxBodyBytes {
		return object, api.BodyTooLarge()
	}
	return call[T](ctx, c, method, route, body)
}

// post sends a request to a route below that of the object with an id.
func post[T api.Object, Request any](ctx context.Context, c *Client, id, suffix string, request Request) (T, error) {
	body, _ := json.Marshal(request) // These requests have only strings and whole numbers, which always encode.
	return call[T](ctx, c, http.MethodPost, routeOf[T](id)+suffix, body)
}

// Get reads the object with an id.
func Get[T api.Object](ctx context.Context, c *Client, id string) (T, error) {
	if id == "" { // the route would be that of the list
		var none T
		return none, api.Errorf(api.Invalid, "Empty id", "Give the id of a %s.", none.Kind().Noun())
	}
	return call[T](ctx, c, http.MethodGet, routeOf[T](id), nil)
}

// Delete removes the object with an id.
func Delete[T api.Object](ctx context.Context, c *Client, id string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, routeOf[T](id), nil)
	return err
}

func routeOf[T api.Object](id string) string {
	if api.KindOf[T]() == api.KindSettings {
		return api.SettingsRoute + "?" + url.Values{"id": {id}}.Encode()
	}
	return api.KindOf[T]().Route() + "/" + url.PathEscape(id)
}

// List reads all the objects that match a query, page by page.
func List[T api.Object](ctx context.Context, c *Client, query api.Query) ([]T, error) {
	all := []T{}
	if query.Limit == 0 {
		query.Limit = pageSize
	}
	for {
		page, err := call[api.Page[T]](ctx, c, http.MethodGet, api.KindOf[T]().Route()+"?"+encodeQuery(query), nil)
		if err != nil {
			return nil, err
		}
		all = append(all, page.Items...)
		if page.NextCursor == "" {
			return all, nil
		}
		query.Cursor = page.NextCursor
	}
}

// Find reads an object by its id or, failing that, by its name: see [Named].
func Find[T api.Object](ctx context.Context, c *Client, idOrName, project string) (T, error) {
	if uuid.Validate(idOrName) == nil {
		if object, err := Get[T](ctx, c, idOrName); !api.HasCode(err, api.NotFound) {
			return object, err
		}
	}
	return Named[T](ctx, c, idOrName, project)
}

// Named reads the one object with a name. A claim is looked for in the project
// given or, with none, in all that the caller can see. Expired claims have given
// up their names, but the latest is found if no other has it.
func Named[T api.Object](ctx context.Context, c *Client, name, project string) (T, error) {
	var none T
	noun := none.Kind().Noun()
	if name == "" {
		return none, api.Errorf(api.Invalid, "Empty name", "Give the name or the id of a %s.", noun)
	}
	if !none.Kind().IsClaim() {
		project = ""
	}
	found, err := listNamed[T](ctx, c, name, project)
	if err != nil {
		return none, err
	}
	if len(found) == 1 {
		return found[0], nil
	}
	if len(found) == 0 {
		where := ""
		if project != "" {
			where = " in the project " + spell.Quote(project)
		}
		advice := "Check the name, and that this is the right database."
		if none.Kind() == api.KindProject {
			advice += " A member's token sees only its own project."
		}
		return none, api.Errorf(api.NotFound, "No such "+noun,
			"There is no %s %s%s. %s", noun, spell.Quote(name), where, advice)
	}
	ids := make([]string, len(found))
	for i := range found {
		ids[i] = api.MetaOf(&found[i]).ID
	}
	return none, api.Errorf(api.Conflict, "Ambiguous name",
		"%s are named %s. Name the project, or give one of their ids: %s.",
		spell.Count(len(found), noun), spell.Quote(name), spell.AndMore(ids, 5))
}

// listNamed lists the live objects with a name. If there are none, it lists the latest expired claim, if any.
func listNamed[T api.Object](ctx context.Context, c *Client, name, project string) ([]T, error) {
	live, err := List[T](ctx, c, api.Query{Name: name, Project: project, Live: true})
	if err != nil || len(live) > 0 || !api.KindOf[T]().IsClaim() {
		return live, err
	}
	expired, err := List[T](ctx, c, api.Query{Name: name, Project: project})
	if err != nil || len(expired) == 0 {
		return nil, err
	}
	return expired[len(expired)-1:], nil
}
