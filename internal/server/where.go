package server

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// checkWhereParameters refuses the conditions that the router would drop without a word, so that a list does not
// answer with more than was asked for. It drops one that is badly encoded, and all of them if the first is empty.
func checkWhereParameters(r *http.Request) error {
	if !strings.Contains("&"+r.URL.RawQuery, "&where=") {
		return nil
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return api.Errorf(api.Invalid, "Invalid query",
			"The query cannot be read. Percent-encode each condition, and give each a where parameter of its own.")
	}
	if slices.Contains(query["where"], "") {
		return api.Errorf(api.Invalid, "Invalid query",
			"A where parameter is empty. Give it a condition such as rack != r2, or remove it.")
	}
	return nil
}
