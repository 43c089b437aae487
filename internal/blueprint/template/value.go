package template

import (
	"encoding/json"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// itemBytes is charged to the budget for every value, besides its text. It is the size of a Go interface.
const itemBytes = 16

// size estimates the bytes that a value takes, for the budget.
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

// text returns a value as a template prints it.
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

// textItems turns each item of a list into text, except for nil items, which the join filter skips.
func textItems(list []any) []any {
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
	if err := encoder.Encode(value); err != nil {
		// Only an infinity or NaN fails, since JSON has neither.
		return "null"
	}
	return strings.TrimSuffix(out.String(), "\n")
}

var decimal = regexp.MustCompile(`^-?\d{1,19}(\.\d{1,19})?$`)

// toNumber reads a number, or text that holds one, as an int or a float64.
func toNumber(value any) (any, bool) {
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

// toFloat is like toNumber, but always gives a float64.
func toFloat(value any) (float64, bool) {
	n, ok := toNumber(value)
	if whole, isInt := n.(int); isInt {
		return float64(whole), true
	}
	f, _ := n.(float64)
	return f, ok
}

// normalize converts the result of a filter to one of the types that variables have.
func normalize(value any) any {
	const maxExactInteger = 1 << 53 // a float64 holds every whole number below this
	switch value := value.(type) {
	case int64:
		return int(value)
	case float64:
		if value == math.Trunc(value) && math.Abs(value) < maxExactInteger {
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
