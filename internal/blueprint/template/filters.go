package template

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/osteele/liquid/filters"
	"github.com/osteele/liquid/values"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Filters that only the compiler can name.
const (
	textFilter     = "_text"
	itemsFilter    = "_items"
	reversedFilter = "_reversed"
)

const missingHint = `Check each name and index in it; a resource is a list, so its first instance is ` +
	`.resources.NAME[0].instance. If the value may be absent, add | default: ""`

// filterSet collects the library's filters.
type filterSet map[string]any

func (s filterSet) AddFilter(name string, fn any) { s[name] = fn }

func (e *Engine) addFilters() {
	standard := filterSet{}
	filters.AddStandardFilters(standard)
	for _, name := range []string{"date", "type", "inspect"} {
		delete(standard, name)
	}
	standard["json"] = toJSON
	maps.Copy(standard, liquidFilters)
	e.filterNames = slices.Sorted(maps.Keys(standard))
	for name, fn := range standard {
		e.addFilter(name, func(args []any) (any, error) {
			return e.callStandard(name, reflect.ValueOf(fn), args)
		})
	}
	for _, operator := range operators {
		e.addFilter(operator.filter, func(args []any) (any, error) {
			return operator.apply(e, args[0], args[1])
		})
	}
	e.addFilter(textFilter, func(args []any) (any, error) { return text(args[0]), nil })
	e.addFilter(itemsFilter, func(args []any) (any, error) { return loopItems(args[0]) })
	e.addFilter(reversedFilter, func(args []any) (any, error) {
		items, _ := args[0].([]any)
		return reversedItems(items, args[1], args[2])
	})
}

// addFilter registers a filter. The size of its arguments is charged to the budget before it runs.
func (e *Engine) addFilter(name string, apply func(args []any) (any, error)) {
	e.config.AddFilter(name, func(first any, rest ...any) (any, error) {
		args := append([]any{first}, rest...)
		if err := e.Spend(0, size(args)); err != nil {
			return nil, e.fail(err)
		}
		result, err := apply(args)
		return result, e.fail(err)
	})
}

func (e *Engine) checkFilter(name string) error {
	switch {
	case slices.Contains(e.filterNames, name):
		return nil
	case name == "date":
		return errors.New("the filter date depends on the clock and time zone, and a blueprint must render " +
			"the same each time. Pass the date as an input, or run date in a command and make it an output")
	}
	return fmt.Errorf("%s is not a filter that a blueprint can use.%s The filters are %s",
		spell.Quote(name), spell.DidYouMean(name, e.filterNames), spell.And(e.filterNames))
}

// callStandard runs one of the library's filters. Its errors are not passed on,
// since they quote values, which may be secret.
func (e *Engine) callStandard(name string, fn reflect.Value, args []any) (result any, err error) {
	acceptsNil := name == "default" || name == "json"
	if !acceptsNil && slices.Contains(args, nil) {
		return nil, fmt.Errorf("the filter %s was given something that has no value. %s", name, missingHint)
	}
	if err := e.Spend(0, extraWork(name, args)); err != nil {
		return nil, err
	}
	refusal := fmt.Errorf("the filter %s cannot work on what it was given. "+
		"Check the kind and number of its arguments", name)
	defer func() {
		if recover() != nil {
			result, err = nil, refusal
		}
	}()
	if !convertArguments(name, fn.Type(), args) {
		return nil, refusal
	}
	result, err = values.Call(fn, args)
	if err != nil {
		return nil, refusal
	}
	result = normalize(result)
	return result, e.Spend(0, size(result))
}

var arithmetic = []string{"plus", "minus", "times", "divided_by", "at_least", "at_most"}

// convertArguments converts the arguments of a filter in place, and reports whether all of them fit it.
// Left to itself, the library would turn a map into a list in random order, print a list in Go's syntax,
// and read any word as the number 0.
func convertArguments(name string, fn reflect.Type, args []any) bool {
	for i, arg := range args[:min(len(args), fn.NumIn())] {
		list, isList := arg.([]any)
		_, isMap := arg.(map[string]any)
		wanted := fn.In(i).Kind()
		switch {
		case slices.Contains(arithmetic, name):
			n, ok := toNumber(arg)
			if !ok {
				return false
			}
			args[i] = n
		case wanted == reflect.String:
			args[i] = text(arg)
		case name == "join" && isList:
			args[i] = textItems(list)
		case name == "slice" && isMap, wanted == reflect.Slice && !isList:
			return false
		}
	}
	return true
}

// extraWork estimates, in bytes, the work of the filters whose cost grows faster than the size of their arguments.
func extraWork(name string, args []any) int {
	list, _ := args[0].([]any)
	switch {
	case name == "replace" && len(args) > 2:
		old, replacement := text(args[1]), text(args[2])
		maxMatches := size(args[0])/max(len(old), 1) + 1
		return maxMatches * len(replacement)
	case name == "join" && len(args) > 1:
		return len(list) * size(args[1])
	case name == "where" && len(args) > 2:
		return len(list) * size(args[2])
	case name == "uniq":
		return len(list) * size(list) / itemBytes
	}
	return 0
}

// loopItems returns what a for loop goes over: a list, or the pairs of a map in key order.
func loopItems(value any) (any, error) {
	switch value := value.(type) {
	case []any:
		return value, nil
	case map[string]any:
		pairs := make([]any, 0, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			pairs = append(pairs, []any{key, value[key]})
		}
		return pairs, nil
	}
	return nil, errors.New(`a for loop was given something that is not a list. ` +
		`Check each name in it; | split: "," makes a list of text`)
}

// reversedItems applies a loop's offset and limit, and then reverses what is left. A negative limit is none.
func reversedItems(items []any, offset, limit any) (any, error) {
	skipped, offsetOK := offset.(int)
	kept, limitOK := limit.(int)
	if !offsetOK || !limitOK {
		return nil, errors.New("the offset and the limit of a for loop are whole numbers")
	}
	items = items[min(max(skipped, 0), len(items)):]
	if 0 <= kept && kept < len(items) {
		items = items[:kept]
	}
	reversed := slices.Clone(items)
	slices.Reverse(reversed)
	return reversed, nil
}
