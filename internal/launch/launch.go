// Package launch turns allocations into the settings that confine a workload to
// them. This package checks allocations and renders the environment of a plain
// process. Each other target has a package below it:
//
//   - docker and kubernetes render a container and a pod.
//   - gpuconfig renders the same two from GPU settings given without an allocation.
//   - placement says where a parallel launch may run, and launcher renders its command.
//   - gang describes several nodes to torchrun, MPI and Ansible.
//
// A rendering never names hardware that was not granted. What the target will
// not enforce is listed in its warnings, and what would hand it someone else's
// hardware is refused. Users' text stays text, or is refused where the target
// cannot carry it.
//
// Each function reports the problems that it finds with their paths, and its
// result is meaningful only when it reports none. Equal inputs give equal
// results, and nothing here touches a clock, file or network.
package launch

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// The path of a problem starts with the name of the argument at fault.
const (
	AtAllocation  api.Path = "/allocation"
	AtAllocations api.Path = "/allocations"
	AtPlacement   api.Path = "/placement"
	AtOptions     api.Path = "/options"
)

// Mebibyte is the unit of sizes in Docker's settings.
const Mebibyte = 1 << 20

// Variable is an environment variable.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func (v Variable) String() string { return v.Name + "=" + v.Value }

var plainShellWord = regexp.MustCompile(`^[A-Za-z0-9_.,:/=@+-]+$`)

// ShellQuote joins arguments so that a POSIX shell reads each one back unchanged.
func ShellQuote(args []string) string {
	words := slices.Clone(args)
	for i, word := range words {
		if !plainShellWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// JoinNumbers writes numbers with commas between them, in their order.
func JoinNumbers(numbers []int) string {
	texts := make([]string, len(numbers))
	for i, n := range numbers {
		texts[i] = strconv.Itoa(n)
	}
	return strings.Join(texts, ",")
}

// NonNil copies a list into one that is empty rather than nil, because nil is null to Terraform and in JSON.
func NonNil[T any](items []T) []T { return append([]T{}, items...) }

// EncodeJSON encodes a document that holds only strings, integers and containers of them, which cannot fail.
func EncodeJSON[T any](document T) string {
	text, _ := json.Marshal(document)
	return string(text)
}

// CeilDiv divides two positive numbers and rounds up.
func CeilDiv[T int | int64](a, b T) T { return (a-1)/b + 1 }
