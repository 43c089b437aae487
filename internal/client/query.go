package client

import (
	"encoding/json"
	"net/url"
	"strconv"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// FilterOf turns a selector, which may be nil, into the filter of a query.
func FilterOf(selector *api.Selector) api.Filter {
	if selector == nil {
		return api.Filter{}
	}
	filter := api.Filter{
		Type:     ptr.Deref(selector.Type, ""),
		Instance: ptr.Deref(selector.Instance, ""),
		Where:    selector.Where,
	}
	if len(selector.Attributes) > 0 {
		attributes, _ := json.Marshal(selector.Attributes) // a map of strings always encodes
		filter.Attributes = string(attributes)
	}
	return filter
}

func encodeQuery(query api.Query) string {
	values := parameterValues(map[string]string{
		"id":         query.ID,
		"name":       query.Name,
		"project":    query.Project,
		"owner":      query.Owner,
		"status":     query.Status,
		"cursor":     query.Cursor,
		"limit":      numberParameter(int64(query.Limit)),
		"live":       boolParameter(query.Live),
		"type":       query.Type,
		"instance":   query.Instance,
		"attributes": query.Attributes,
	})
	values["where"] = query.Where
	return values.Encode()
}

func encodeEventQuery(query api.EventQuery) string {
	return encodeParameters(map[string]string{
		"kind":    string(query.Kind),
		"object":  query.Object,
		"project": query.Project,
		"action":  string(query.Action),
		"actor":   query.Actor,
		"cursor":  query.Cursor,
		"after":   numberParameter(query.After),
		"limit":   numberParameter(int64(query.Limit)),
		"newest":  boolParameter(query.Newest),
		"follow":  boolParameter(query.Follow),
	})
}

// encodeParameters writes the query string of a URL, and leaves out the parameters that are empty.
func encodeParameters(parameters map[string]string) string {
	return parameterValues(parameters).Encode()
}

func parameterValues(parameters map[string]string) url.Values {
	values := url.Values{}
	for name, value := range parameters {
		if value != "" {
			values.Set(name, value)
		}
	}
	return values
}

// boolParameter is empty for false, which is the default of every such parameter.
func boolParameter(set bool) string {
	if set {
		return "true"
	}
	return ""
}

// numberParameter is empty unless the number is positive, so that the server uses its default.
func numberParameter(n int64) string {
	if n <= 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}
