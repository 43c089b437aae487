package coretest

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Everything is the selector that matches every instance.
var Everything demand.Selector

// Noon is the present, in tests that have a time.
var Noon = time.Date(2027, time.January, 5, 12, 0, 0, 0, time.UTC)

// Hour is so many hours after [Noon].
func Hour(n int) time.Time { return Noon.Add(time.Duration(n) * time.Hour) }

// Hours is a window in hours after [Noon]. An end of 0 is no end.
func Hours(start, end int) ledger.Window {
	if end == 0 {
		return ledger.Window{Start: Hour(start)}
	}
	return ledger.Window{Start: Hour(start), End: Hour(end)}
}

// Decode reads an object of the API, without validating it.
func Decode[T any](t Failer, text string) T {
	t.Helper()
	var object T
	decoder := json.NewDecoder(strings.NewReader(strings.ReplaceAll(text, "'", `"`)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&object); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return object
}

// Parse reads a valid object with a parser of package demand.
func Parse[In, Out any](t Failer, parser func(In, demand.Unknown) (Out, api.Problems), text string) Out {
	t.Helper()
	out, problems := parser(Decode[In](t, text), nil)
	if len(problems) > 0 {
		t.Fatalf("%v in %s", problems, text)
	}
	return out
}

// ServerType is the type of the instances that [Server] spells.
func ServerType(t Failer) demand.Type {
	return Parse(t, demand.ParseType, `{'name': 'server', 'attributes': [
		{'name': 'rack'}, {'name': 'serial'}, {'name': 'ports', 'type': 'number'},
		{'name': 'spine'}, {'name': 'driver', 'type': 'version'},
		{'name': 'fabric', 'default': 'ib', 'allowed_values': ['ib', 'roce']}]}`)
}

// Server spells an instance of 64 cores and 512Gi. Later fields override earlier ones.
func Server(name string, fields ...string) string {
	return object(fmt.Sprintf("'name': '%s', 'type': 'server', 'cpu': 64, 'memory': '512Gi'", name), fields)
}

// Cards spells the devices of an instance that has one block of them.
func Cards(model string, count int, fields ...string) string {
	return "'devices': [" + object(fmt.Sprintf("'model': '%s', 'count': %d", model, count), fields) + "]"
}

func object(first string, others []string) string {
	return "{" + strings.Join(append([]string{first}, others...), ", ") + "}"
}

// InRack spells the attributes of an instance, or of a selector.
func InRack(rack string) string { return "'attributes': {'rack': '" + rack + "'}" }

// Portion spells a reservation of one request, from the fields of its resources.
func Portion(resources string) string { return "{'requests': [{'resources': {" + resources + "}}]}" }

// Whole spells a reservation of whole instances, from the fields of its selector.
func Whole(selector string) string { return "{'requests': [{'selector': {" + selector + "}}]}" }

// GPU spells a reservation from a GPU string.
func GPU(text string) string { return Portion("'gpu': '" + text + "'") }

// Device spells the device of a request for GPUs. The partition may be empty.
func Device(name, partition string, quantity int) string {
	if partition != "" {
		partition = ", 'partition': '" + partition + "'"
	}
	return fmt.Sprintf("'device': {'class': 'GPU', 'name': '%s', 'quantity': %d%s}", name, quantity, partition)
}

// Group spells a resource group.
func Group(strategy string, bundles ...string) string {
	return fmt.Sprintf("{'strategy': '%s', 'bundles': [%s]}", strategy, strings.Join(bundles, ", "))
}

// H100 spells a bundle of so many H100 cards.
func H100(count float64) string { return fmt.Sprintf("{'GPU/H100/count': %v}", count) }

// H100s spells a resource group with one bundle for each count of H100 cards.
func H100s(strategy string, counts ...float64) string {
	bundles := make([]string, len(counts))
	for i, count := range counts {
		bundles[i] = H100(count)
	}
	return Group(strategy, bundles...)
}

// H100Server spells a server with so many H100 cards.
func H100Server(name string, cards int, fields ...string) string {
	return Server(name, append([]string{Cards("H100", cards)}, fields...)...)
}
