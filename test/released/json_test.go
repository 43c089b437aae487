//go:build released

package released

import (
	"encoding/json"
	"time"
)

// object is a JSON object. Its methods give a zero value for a field that is absent.
type object map[string]any

func (o object) text(field string) string {
	text, _ := o[field].(string)
	return text
}

func (o object) number(field string) int {
	number, _ := o[field].(float64)
	return int(number)
}

func (o object) time(field string) time.Time {
	at, _ := time.Parse(time.RFC3339, o.text(field))
	return at
}

func (o object) child(field string) object {
	return asObject(o[field])
}

func (o object) children(field string) []object {
	if children, ok := o[field].([]object); ok {
		return children
	}
	list, _ := o[field].([]any)
	children := make([]object, len(list))
	for i, item := range list {
		children[i] = asObject(item)
	}
	return children
}

func asObject(value any) object {
	switch value := value.(type) {
	case object:
		return value
	case map[string]any:
		return value
	default:
		return nil
	}
}

func toJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}
