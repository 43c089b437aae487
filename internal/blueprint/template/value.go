package template

import (
	"encoding/json"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// itemBytes is what any value weighs on the budget, besides its text.
const itemBytes = 16

func size(value any) int {
	total := itemBytes
	switch value := value.(type) {
	case string:
		total += len(value)
	case []any:
		for _, item := range value {
			total += size(item)
		}
	case map[string]any:
		for key, item := range value {
			total += len(key) + size(item)
		}
	}
	return total
}

// text is a value as it prints.
func text(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case string:
		return value
	case int:
		return strconv.Itoa(value)
	case float64:
		return spell.Number(value)
	}
	return toJSON(value)
}

func texts(list []any) []any {
	out := make([]any, len(list))
	for i, item := range list {
		if item != nil {
			out[i] = text(item)
		}
	}
	return out
}

func toJSON(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if encoder.Encode(value) != nil { // only an infinity or NaN, which JSON lacks
		return "null"
	}
	return strings.TrimSuffix(out.String(), "\n")
}

var decimal = regexp.MustCompile(`^-?\d{1,19}(\.\d{1,19})?$`)

// number reads a number, or text that spells one, as an int or a float64.
func number(value any) (any, bool) {
	switch value := value.(type) {
	case int, float64:
		return value, true
	case string:
		if !decimal.MatchString(value) {
			return nil, false
		}
		if n, err := strconv.Atoi(value); err == nil {
			return n, true
		}
		f, err := strconv.ParseFloat(value, 64)
		return f, err == nil
	}
	return nil, false
}

func float(value any) (float64, bool) {
	n, ok := number(value)
	if whole, isInt := n.(int); isInt {
		return float64(whole), true
	}
	f, _ := n.(float64)
	return f, ok
}

// normal brings the result of a filter back to the types that variables have.
func normal(value any) any {
	const exact = 1 << 53
	switch value := value.(type) {
	case int64:
		return int(value)
	case float64:
		if value == math.Trunc(value) && math.Abs(value) < exact {
			return int(value)
		}
	case []string:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = item
		}
		return list
	case []any:
		if value == nil {
			return []any{}
		}
	}
	return value
}
