package planjson

import (
	"encoding/json"
	"reflect"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
)

// sides is a resource before and after its change. Either may be nil.
type sides struct {
	before, after *forecast.Object
	databaseID    string
	// edited says that something differs which dibs stores.
	edited bool
}

type reader func(r *resourceChange, unknown demand.Unknown) (sides, error)

var readers = map[string]reader{
	"dibs_resource_type":     readerOf[api.ResourceType]("attribute"),
	"dibs_resource_instance": readerOf[api.ResourceInstance]("device"),
	"dibs_reservation":       readerOf[api.Reservation]("request"),
	"dibs_resource_group":    readerOf[api.ResourceGroup](""),
	"dibs_project":           readerOf[api.Project](""),
}

// readerOf reads the resources of a kind, whose repeated block is plural in the API.
func readerOf[T api.Object](repeated string) reader {
	return func(r *resourceChange, unknown demand.Unknown) (s sides, err error) {
		before, err := decodeObject[T](r.Change.Before, repeated)
		if err != nil {
			return s, err
		}
		after, err := decodeObject[T](r.Change.After, repeated)
		if before != nil {
			s.before, s.databaseID = forecast.Read(*before, nil), api.MetaOf(before).DatabaseID
		}
		if after != nil {
			s.after = forecast.Read(*after, pluralised(unknown, repeated))
		}
		s.edited = before == nil || after == nil || len(s.after.Unknown) > 0 || !reflect.DeepEqual(stored(*before), stored(*after))
		return s, err
	}
}

func decodeObject[T api.Object](data json.RawMessage, repeated string) (object *T, err error) {
	var attributes map[string]json.RawMessage
	if len(data) > 0 {
		err = json.Unmarshal(data, &attributes)
	}
	if err != nil || attributes == nil {
		return nil, err
	}
	if blocks, has := attributes[repeated]; has {
		attributes[repeated+"s"] = blocks
	}
	for _, name := range []string{repeated, "allocations", "effective_bundles", "totals"} {
		delete(attributes, name)
	}
	if data, err = json.Marshal(attributes); err == nil {
		err = json.Unmarshal(data, &object)
	}
	return object, err
}

// stored is an object without the settings of the provider and the results of dibs.
func stored[T api.Object](object T) T {
	if claim := api.ClaimOf(&object); claim != nil {
		var none api.Claim
		claim.Wait, claim.Status, claim.ExpiresAt = nil, none.Status, none.ExpiresAt
	}
	return object
}

func pluralised(unknown demand.Unknown, repeated string) demand.Unknown {
	renamed := demand.Unknown{}
	for at := range unknown {
		if steps := at.Steps(); len(steps) > 0 && steps[0] == repeated {
			at = api.Root.Field(repeated+"s") + at[len(repeated)+1:]
		}
		renamed[at] = true
	}
	return renamed
}

// unknownIn lists the paths at which after_unknown has true.
func unknownIn(marks json.RawMessage) demand.Unknown {
	unknown := demand.Unknown{}
	var walk func(at api.Path, mark any)
	walk = func(at api.Path, mark any) {
		switch mark := mark.(type) {
		case bool:
			if mark {
				unknown[at] = true
			}
		case []any:
			for i, inner := range mark {
				walk(at.Index(i), inner)
			}
		case map[string]any:
			for name, inner := range mark {
				walk(at.Field(name), inner)
			}
		}
	}
	var tree any
	if json.Unmarshal(marks, &tree) == nil {
		walk(api.Root, tree)
	}
	return unknown
}
