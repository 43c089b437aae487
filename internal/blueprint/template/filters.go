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
	textFilter  = "_text"
	itemsFilter = "_items"
)

const missingHint = `Check each name and index in it; a resource is a list, so its first instance is .resources.NAME[0].instance. ` +
	`If the value may be absent, add | default: ""`

// dictionary collects the library's filters.
type dictionary map[string]any

func (d dictionary) AddFilter(name string, fn any) { d[name] = fn }

func (e *Engine) addFilters() {
	standard := dictionary{}
	filters.AddStandardFilters(standard)
	for _, name := range []string{"date", "type", "inspect", "truncatewords"} {
		delete(standard, name)
	}
	standard["json"] = toJSON
	standard["truncate"] = truncate
	e.filters = slices.Sorted(maps.Keys(standard))
	for name, fn := range standard {
		e.addFilter(name, func(args []any) (any, error) { return e.callStandard(name, reflect.ValueOf(fn), args) })
	}
	for _, operator := range operators {
		e.addFilter(operator.filter, func(args []any) (any, error) { return operator.apply(e, args[0], args[1]) })
	}
	e.addFilter(textFilter, func(args []any) (any, error) { return text(args[0]), nil })
	e.addFilter(itemsFilter, func(args []any) (any, error) { return items(args[0]) })
}

// addFilter registers a filter that pays for its arguments before it runs.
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
	case slices.Contains(e.filters, name):
		return nil
	case name == "date":
		return errors.New("the filter date depends on the clock and time zone, and a blueprint must render the same each time. Pass the date as an input")
	}
	return fmt.Errorf("%s is not a filter that a blueprint can use.%s The filters are %s",
		spell.Quote(name), spell.DidYouMean(name, e.filters), spell.And(e.filters))
}

// callStandard runs one of the library's filters. Its errors are not passed on,
// since they quote values, which may be secret.
func (e *Engine) callStandard(name string, fn reflect.Value, args []any) (result any, err error) {
	if name != "default" && name != "json" && slices.ContainsFunc(args, func(arg any) bool { return arg == nil }) {
		return nil, fmt.Errorf("the filter %s was given something that has no value. %s", name, missingHint)
	}
	if err := e.Spend(0, extraWork(name, args)); err != nil {
		return nil, err
	}
	refusal := fmt.Errorf("the filter %s cannot work on what it was given. Check the kind and number of its arguments", name)
	defer func() {
		if recover() != nil {
			result, err = nil, refusal
		}
	}()
	if !convertArguments(name, fn.Type(), args) {
		return nil, refusal
	}
	if result, err = values.Call(fn, args); err != nil {
		return nil, refusal
	}
	result = normal(result)
	return result, e.Spend(0, size(result))
}

var arithmetic = []string{"plus", "minus", "times", "divided_by"}

// convertArguments makes the conversions that the library would make wrongly: a
// map to a list in random order, a list to Go's spelling of it, a word to 0.
func convertArguments(name string, fn reflect.Type, args []any) bool {
	for i, arg := range args[:min(len(args), fn.NumIn())] {
		list, isList := arg.([]any)
		switch kind := fn.In(i).Kind(); {
		case slices.Contains(arithmetic, name):
			n, ok := number(arg)
			if !ok {
				return false
			}
			args[i] = n
		case kind == reflect.String:
			args[i] = text(arg)
		case name == "join" && isList:
			args[i] = texts(list)
		case name == "slice" && reflect.TypeOf(arg).Kind() == reflect.Map, kind == reflect.Slice && !isList:
			return false
		}
	}
	return true
}

// extraWork bounds, before they run, the filters whose work is a product.
func extraWork(name string, args []any) int {
	list, _ := args[0].([]any)
	switch {
	case name == "replace" && len(args) > 2:
		return (size(args[0])/max(len(text(args[1])), 1) + 1) * len(text(args[2]))
	case name == "join" && len(args) > 1:
		return len(list) * size(args[1])
	case name == "uniq":
		return len(list) * size(list) / itemBytes
	}
	return 0
}

func truncate(s string, length func(int) int, ellipsis func(string) string) string {
	runes, most, end := []rune(s), length(50), ellipsis("...")
	if len(runes) <= most {
		return s
	}
	return string(runes[:max(most-len([]rune(end)), 0)]) + end
}

// items is what a loop goes over: a list, or the pairs of a map in key order.
func items(value any) (any, error) {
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
	return nil, errors.New(`a for loop was given something that is not a list. Check each name in it; | split: "," makes a list of text`)
}
