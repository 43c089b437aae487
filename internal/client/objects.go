package client

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/google/uuid"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const pageSize = 1000

// Create makes an object.
func Create[T api.Object](ctx context.Context, c *Client, object T) (T, error) {
	return send(ctx, c, http.MethodPost, object.Kind().Route(), object)
}

// Update replaces the object that has this one's id and, if that is not 0, its version.
func Update[T api.Object](ctx context.Context, c *Client, object T) (T, error) {
	return send(ctx, c, http.MethodPut, routeOf[T](api.MetaOf(&object).ID), object)
}

func send[T api.Object](ctx context.Context, c *Client, method, route string, object T) (T, error) {
	body, err := json.Marshal(object)
	if err != nil {
		return object, err
	}
	// A server that hangs up on a large body would look like one worth trying again.
	if len(body) > api.MaxBodyBytes {
		return object, api.BodyTooLarge()
	}
	return call[T](ctx, c, method, route, body)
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
	return api.KindOf[T]().Route() + "/" + url.PathEscape(id)
}

// List reads all the objects that a query picks, page by page.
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
		if all = append(all, page.Items...); page.NextCursor == "" {
			return all, nil
		}
		query.Cursor = page.NextCursor
	}
}

// Find reads an object by id, else by name: see [Named].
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
	noun, where := none.Kind().Noun(), ""
	if !none.Kind().IsClaim() {
		project = ""
	} else if project != "" {
		where = " in the project " + spell.Quote(project)
	}
	if name == "" {
		return none, api.Errorf(api.Invalid, "Empty name", "Give the name or the id of a %s.", noun)
	}
	found, err := List[T](ctx, c, api.Query{Name: name, Project: project, Live: true})
	if err == nil && len(found) == 0 && none.Kind().IsClaim() {
		found, err = List[T](ctx, c, api.Query{Name: name, Project: project})
		found = found[max(len(found)-1, 0):]
	}
	switch {
	case err != nil:
		return none, err
	case len(found) == 0:
		return none, api.Errorf(api.NotFound, "No such "+noun, "There is no %s %s%s. Check the name, and that this is the right database.", noun, spell.Quote(name), where)
	case len(found) == 1:
		return found[0], nil
	}
	ids := make([]string, len(found))
	for i := range found {
		ids[i] = api.MetaOf(&found[i]).ID
	}
	return none, api.Errorf(api.Conflict, "Ambiguous name", "%s are named %s. Name the project, or give one of their ids: %s.",
		spell.Count(len(found), noun), spell.Quote(name), spell.AndMore(ids, 5))
}

// FilterOf spells a selector, which may be nil, for a query.
func FilterOf(selector *api.Selector) api.Filter {
	if selector == nil {
		return api.Filter{}
	}
	filter := api.Filter{Type: ptr.Deref(selector.Type, ""), Instance: ptr.Deref(selector.Instance, "")}
	if len(selector.Attributes) > 0 {
		attributes, _ := json.Marshal(selector.Attributes) // a map of strings always encodes
		filter.Attributes = string(attributes)
	}
	return filter
}

func encodeQuery(query api.Query) string {
	return encode(map[string]string{
		"id": query.ID, "name": query.Name, "project": query.Project, "cursor": query.Cursor, "limit": positive(int64(query.Limit)), "live": flag(query.Live),
		"type": query.Type, "instance": query.Instance, "attributes": query.Attributes,
	})
}

// encode spells the parameters that are not empty.
func encode(parameters map[string]string) string {
	values := url.Values{}
	for name, value := range parameters {
		if value != "" {
			values.Set(name, value)
		}
	}
	return values.Encode()
}
