package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// optional is a flag that fills a field of the API. The field stays nil if the flag is not given.
type optional[T ~string] struct {
	field **T
	// typeName is what the help shows after the flag's name, such as "duration".
	typeName string
}

func (o optional[T]) Type() string { return o.typeName }

func (o optional[T]) Set(text string) error {
	*o.field = new(T(text))
	return nil
}

func (o optional[T]) String() string {
	if *o.field == nil {
		return ""
	}
	return string(**o.field)
}

func optionalFlag[T ~string](cmd *cobra.Command, field **T, name, typeName, usage string) {
	cmd.Flags().Var(optional[T]{field: field, typeName: typeName}, name, usage)
}

// priorityFlag fills the priority of a claim. The field stays nil if the flag is not given.
type priorityFlag struct{ field **int64 }

func (priorityFlag) Type() string { return "number" }

// Set leaves the range to be checked with the rest of the claim.
func (p priorityFlag) Set(text string) error {
	priority, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return fmt.Errorf("write a whole number from %d to %d", api.MinPriority, api.MaxPriority)
	}
	*p.field = &priority
	return nil
}

func (p priorityFlag) String() string {
	if *p.field == nil {
		return ""
	}
	return strconv.FormatInt(**p.field, 10)
}

// indicesFlag collects the indices of cards, from lists with commas and from repeats of the flag.
type indicesFlag struct{ field *[]int64 }

func (indicesFlag) Type() string { return "numbers" }

func (f indicesFlag) Set(text string) error {
	for item := range strings.SplitSeq(text, ",") {
		index, err := strconv.ParseInt(strings.TrimSpace(item), 10, 64)
		if err != nil {
			return errors.New("write whole numbers with commas between them, such as 0,1")
		}
		*f.field = append(*f.field, index)
	}
	return nil
}

// String is the default that the help shows, which is none.
func (indicesFlag) String() string { return "" }

// parsePairs reads the values of a flag that takes KEY=VALUE. It returns nil if there are none.
func parsePairs(flag string, texts []string) (map[string]string, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	values := map[string]string{}
	for _, text := range texts {
		key, value, found := strings.Cut(text, "=")
		if !found {
			return nil, api.Errorf(api.Invalid, "Invalid "+flag,
				"--%s: %s has no value. Write KEY=VALUE.", flag, spell.Quote(text))
		}
		if _, repeated := values[key]; repeated {
			return nil, api.Errorf(api.Invalid, "Duplicate "+flag,
				"--%s: %s is given twice. Give it once.", flag, spell.Quote(key))
		}
		values[key] = value
	}
	return values, nil
}
