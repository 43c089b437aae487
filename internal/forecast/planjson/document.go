package planjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// MaxBytes is the size of the largest plan that [Read] accepts.
const MaxBytes = 256 << 20

// document is the part of a plan's JSON that dibs needs.
type document struct {
	FormatVersion   string           `json:"format_version"`
	PlannedValues   *struct{}        `json:"planned_values"`
	Errored         bool             `json:"errored"`
	ResourceChanges []resourceChange `json:"resource_changes"`
	DeferredChanges []deferredChange `json:"deferred_changes"`
	PriorState      struct {
		Values struct {
			RootModule stateModule `json:"root_module"`
		} `json:"values"`
	} `json:"prior_state"`
	Configuration configuration `json:"configuration"`
	Variables     map[string]struct {
		Value json.RawMessage `json:"value"`
	} `json:"variables"`

	// A plan has neither of these. They identify a state file and a log that were given by mistake.
	Lineage  string `json:"lineage"`
	LogLevel string `json:"@level"`
}

type deferredChange struct {
	ResourceChange resourceChange `json:"resource_change"`
}

type resourceChange struct {
	Address      string `json:"address"`
	Mode         string `json:"mode"`
	Type         string `json:"type"`
	ProviderName string `json:"provider_name"`
	Deposed      string `json:"deposed"`
	Change       struct {
		Actions      []string        `json:"actions"`
		Before       json.RawMessage `json:"before"`
		After        json.RawMessage `json:"after"`
		AfterUnknown json.RawMessage `json:"after_unknown"`
	} `json:"change"`
}

// isDibs reports whether the change is to a dibs resource. Either the type or the provider
// is enough, because a change that is wrongly skipped would pass the check.
func (r *resourceChange) isDibs() bool {
	return r.Mode != "data" && (strings.HasPrefix(r.Type, "dibs_") || strings.HasSuffix(r.ProviderName, "/dibs"))
}

type stateModule struct {
	Resources []struct {
		Address   string   `json:"address"`
		DependsOn []string `json:"depends_on"`
	} `json:"resources"`
	ChildModules []stateModule `json:"child_modules"`
}

// addDependencies records, under the address of each resource in the state, the blocks on which it depends.
func (m stateModule) addDependencies(to map[string][]string) {
	for _, r := range m.Resources {
		to[r.Address] = r.DependsOn
	}
	for _, child := range m.ChildModules {
		child.addDependencies(to)
	}
}

func notAPlan(cause string) error {
	const advice = "Make the file with these two commands, or the same of tofu:\n\n" +
		"  terraform plan -out=plan.out\n" +
		"  terraform show -json plan.out > plan.json"
	return api.Errorf(api.Invalid, "Not a plan's JSON", "%s %s", cause, advice)
}

// TooLarge returns the error for a plan of more than [MaxBytes].
func TooLarge() error {
	return api.Errorf(api.TooLarge, "Plan too large",
		"The file is over the limit of %d MiB. Plan a part at a time, with -target.", MaxBytes>>20)
}

// readText reads a file of up to [MaxBytes] as UTF-8, without the space around it.
func readText(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, MaxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxBytes {
		return nil, TooLarge()
	}
	toUTF8 := unicode.BOMOverride(encodingWithoutBOM(data).NewDecoder())
	data, _, err = transform.Bytes(toUTF8, data)
	return bytes.TrimSpace(data), err
}

func readDocument(r io.Reader) (*document, error) {
	data, err := readText(r)
	if err != nil {
		return nil, err
	}

	const zipSignature = "PK\x03\x04"
	switch {
	case len(data) == 0:
		return nil, notAPlan("The file is empty.")
	case bytes.HasPrefix(data, []byte(zipSignature)):
		return nil, notAPlan("This is the binary plan itself.")
	case data[0] != '{':
		start := string(data[:min(len(data), 40)])
		return nil, notAPlan("The file begins " + spell.Quote(start) + ", and a plan's JSON with a brace.")
	}
	return decodeDocument(data)
}

// encodingWithoutBOM returns the encoding of JSON that has no byte-order mark.
// JSON starts with an ASCII character, so in UTF-16 one of its first two bytes is zero.
func encodingWithoutBOM(data []byte) encoding.Encoding {
	switch {
	case len(data) > 1 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case len(data) > 1 && data[0] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	default:
		return encoding.Nop
	}
}

// decodeDocument decodes a plan. If the JSON is something else, the error says what it is.
func decodeDocument(data []byte) (*document, error) {
	var d document
	decoder := json.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&d)

	isStateFile := d.Lineage != ""
	isShownState := err == nil && d.FormatVersion != "" && d.PlannedValues == nil && d.ResourceChanges == nil
	major, _, _ := strings.Cut(d.FormatVersion, ".")
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, notAPlan("The file is cut short.")
	case d.LogLevel != "":
		return nil, notAPlan("This is the log of `terraform plan -json`.")
	case isStateFile || isShownState:
		return nil, notAPlan("This is a state, which `terraform show -json` prints when it is given no plan.")
	case err != nil:
		return nil, notAPlan("The file cannot be read as one: " + err.Error() + ".")
	case d.FormatVersion == "":
		return nil, notAPlan("The file has no format_version.")
	case decoder.InputOffset() < int64(len(data)):
		return nil, notAPlan("More follows the first JSON value, as when a file is appended to with >>.")
	case major != "1":
		return nil, api.Errorf(api.Invalid, "Unknown plan format",
			"The plan's format_version is %s, and this dibs reads 1.x. Upgrade dibs.", spell.Quote(d.FormatVersion))
	case d.Errored:
		return nil, api.Errorf(api.Invalid, "The plan failed",
			"Planning ended in an error, so this plan is incomplete and cannot be applied. Mend that, and plan again.")
	}
	return &d, nil
}
