package planjson

import (
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// StateClaim is a reservation or a resource group in a Terraform state.
type StateClaim struct {
	ID string `json:"id"`
	// Origin is empty if the claim has none.
	Origin string `json:"origin"`
}

// ReadStateClaims lists the claims in what `terraform show -json` prints of a state. That includes tainted and
// deposed ones, and those that a data source reads.
//
// Claims are released because they are missing here, so it refuses whatever it cannot be sure is a whole state.
func ReadStateClaims(r io.Reader) ([]StateClaim, error) {
	data, err := readText(r)
	if api.HasCode(err, api.TooLarge) {
		return nil, api.Errorf(api.TooLarge, "State too large",
			"The file is over the limit of %d MiB. Split the configuration into several states.", MaxBytes>>20)
	}
	if err != nil {
		return nil, err
	}
	if len(data) == 0 {
		return nil, notAState("The file is empty, as it is when that command fails.")
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, notAState("The file is not one whole JSON object: " + err.Error() + ".")
	}
	if err := checkIsState(fields); err != nil {
		return nil, err
	}
	if fields["values"] == nil {
		return nil, nil // Nothing has been applied yet.
	}

	var values struct {
		RootModule *shownModule `json:"root_module"`
	}
	if err := json.Unmarshal(fields["values"], &values); err != nil || values.RootModule == nil {
		return nil, notAState("Its values have no root_module that can be read.")
	}
	return values.RootModule.claims()
}

func notAState(cause string) error {
	return api.Errorf(api.Invalid, "Not a state's JSON",
		"%s Give the output of `terraform show -json`, or the same of tofu, run with no further argument.", cause)
}

// checkIsState tells a state from the other JSON that Terraform prints, by its keys.
func checkIsState(fields map[string]json.RawMessage) error {
	var version string
	hasVersion := json.Unmarshal(fields["format_version"], &version) == nil
	major, _, _ := strings.Cut(version, ".")
	switch {
	case fields["lineage"] != nil:
		return notAState("This is a state file as Terraform stores it.")
	case fields["planned_values"] != nil || fields["resource_changes"] != nil:
		return notAState("This is a plan.")
	case !hasVersion:
		return notAState("The file has no format_version.")
	case major != "1":
		return api.Errorf(api.Invalid, "Unknown state format",
			"The state's format_version is %s, and this dibs reads 1.x. Upgrade dibs.", spell.Quote(version))
	case fields["values"] != nil:
		return nil
	}
	keysOfEmptyState := []string{"format_version", "terraform_version", "checks"}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(keysOfEmptyState, key) {
			return notAState("The file has the key " + spell.Quote(key) + ", and no values.")
		}
	}
	return nil
}

// shownModule is a module in the JSON of a state.
type shownModule struct {
	Resources []struct {
		Address string          `json:"address"`
		Type    string          `json:"type"`
		Values  json.RawMessage `json:"values"`
	} `json:"resources"`
	ChildModules []shownModule `json:"child_modules"`
}

func (m shownModule) claims() ([]StateClaim, error) {
	var claims []StateClaim
	for _, resource := range m.Resources {
		if resource.Type == "" {
			return nil, notAState("The resource " + spell.Quote(resource.Address) + " has no type.")
		}
		kind, isOfDibs := strings.CutPrefix(resource.Type, "dibs_")
		if !isOfDibs || !api.Kind(kind).IsClaim() {
			continue
		}
		var claim StateClaim
		if json.Unmarshal(resource.Values, &claim) != nil || uuid.Validate(claim.ID) != nil {
			return nil, notAState("The resource " + spell.Quote(resource.Address) + " has no id that can be read.")
		}
		claim.ID = strings.ToLower(claim.ID)
		claims = append(claims, claim)
	}
	for _, child := range m.ChildModules {
		inChild, err := child.claims()
		if err != nil {
			return nil, err
		}
		claims = append(claims, inChild...)
	}
	return claims, nil
}
