package template

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"strings"
)

// operator is a comparison or a range, run as a filter.
//
// Inputs are always text, so the text "2" must equal the number 2. The library's own operators say that it does not.
type operator struct {
	filter string
	apply  func(e *Engine, a, b any) (any, error)
}

var operators = map[string]operator{
	"==":       {"_equal", func(_ *Engine, a, b any) (any, error) { return equal(a, b), nil }},
	"!=":       {"_unequal", func(_ *Engine, a, b any) (any, error) { return !equal(a, b), nil }},
	"<":        {"_less", ordered(-1)},
	"<=":       {"_at_most", ordered(-1, 0)},
	">":        {"_greater", ordered(1)},
	">=":       {"_at_least", ordered(0, 1)},
	"contains": {"_contains", contains},
	"..":       {"_range", makeRange},
}

var errNotComparable = errors.New(
	"<, <=, > and >= compare two numbers or two texts. Check the names and values on both sides")

func equal(a, b any) bool {
	_, aIsText := a.(string)
	_, bIsText := b.(string)
	order, numeric := compareNumbers(a, b)
	switch {
	case aIsText && bIsText:
		return a == b
	case numeric:
		return order == 0
	case a == "" || b == "":
		return isEmpty(a) && isEmpty(b)
	case aIsText || bIsText:
		return text(a) == text(b)
	}
	return reflect.DeepEqual(a, b)
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0
	}
	return value == nil || value == ""
}

func compareNumbers(a, b any) (order int, ok bool) {
	x, xOK := toFloat(a)
	y, yOK := toFloat(b)
	return cmp.Compare(x, y), xOK && yOK
}

// ordered returns a comparison that is true when [cmp.Compare] gives one of the results.
func ordered(results ...int) func(*Engine, any, any) (any, error) {
	return func(_ *Engine, a, b any) (any, error) {
		if order, ok := compareNumbers(a, b); ok {
			return slices.Contains(results, order), nil
		}
		x, xOK := a.(string)
		y, yOK := b.(string)
		if !xOK || !yOK {
			return nil, errNotComparable
		}
		return slices.Contains(results, cmp.Compare(x, y)), nil
	}
}

func contains(e *Engine, whole, part any) (any, error) {
	switch whole := whole.(type) {
	case string:
		return part != nil && strings.Contains(whole, text(part)), nil
	case map[string]any:
		_, found := whole[text(part)]
		return found, nil
	case []any:
		if err := e.Spend(0, len(whole)*size(part)); err != nil {
			return nil, err
		}
		return slices.ContainsFunc(whole, func(item any) bool { return equal(item, part) }), nil
	}
	return false, nil
}

// makeRange lists the whole numbers from first to last.
func makeRange(e *Engine, first, last any) (any, error) {
	a, _ := toNumber(first)
	b, _ := toNumber(last)
	from, fromOK := a.(int)
	to, toOK := b.(int)
	if !fromOK || !toOK {
		return nil, errors.New("a range needs a whole number at each end, as in (1..4)")
	}
	// The length is a float64 because the difference of two ints can overflow.
	length := max(float64(to)-float64(from)+1, 0)
	count := int(min(length, maxSteps+1))
	if err := e.Spend(count, 0); err != nil {
		return nil, err
	}
	list := make([]any, count)
	for i := range list {
		list[i] = from + i
	}
	return list, nil
}
