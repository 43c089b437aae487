package hint

import (
	"cmp"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// wording has the templates for one hint. An audience without its own template gets the general one, which is also
// that of the API. A template may have these placeholders:
//
//	{field}     the hint's field, as the audience names it
//	{/ttl}      the field with that path, as the audience names it
//	{value}     the hint's value
//	{quoted}    the hint's value, in quotes
//	{json}      all of the hint's value, as a string in JSON; {hcl} and {shell} are the same in those languages
//	{model}     the model of a value such as "H100:9", in quotes
//	{count}     the count of such a value
//	{class}     the class that the catalog gives that model, in quotes
//	{topology}  the first topology that the catalog gives that model, in quotes
//	{classes}   every class of device
type wording struct {
	general     string
	terraform   string
	commandLine string
	dashboard   string
}

func (w wording) templateFor(a Audience) string {
	switch a {
	case Terraform:
		return cmp.Or(w.terraform, w.general)
	case CommandLine:
		return cmp.Or(w.commandLine, w.general)
	case Dashboard:
		return cmp.Or(w.dashboard, w.general)
	default:
		return w.general
	}
}

var placeholder = regexp.MustCompile(`\{[a-z_/]+\}`)

// expand fills the placeholders of a template. It makes one pass, so braces in a user's text stay as they are.
func (a Audience) expand(template string, h api.Hint) string {
	return placeholder.ReplaceAllStringFunc(template, func(match string) string {
		model, count, _ := strings.Cut(h.Value, ":")
		accelerator, _ := catalog.Lookup(model)

		switch name := strings.Trim(match, "{}"); name {
		case "field":
			return a.shortField(h.Field)
		case "value":
			return h.Value
		case "quoted":
			return spell.Quote(h.Value)
		case "json":
			return jsonString(h.Value)
		case "hcl":
			return hclEscaper.Replace(jsonString(h.Value))
		case "shell":
			return "'" + strings.ReplaceAll(h.Value, "'", `'\''`) + "'"
		case "model":
			return spell.Quote(model)
		case "count":
			return count
		case "class":
			return strconv.Quote(string(cmp.Or(accelerator.Class, api.GPU)))
		case "topology":
			return strconv.Quote(exampleTopology(accelerator))
		case "classes":
			return spell.Or(api.Classes())
		default:
			return a.shortField(api.Path(name))
		}
	})
}

// hclEscaper keeps text from being read as a template.
var hclEscaper = strings.NewReplacer("${", "$${", "%{", "%%{")

// jsonString leaves < and > as they are, which json.Marshal does not.
func jsonString(text string) string {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return strings.TrimSpace(encoded.String())
}

func exampleTopology(tpu catalog.Accelerator) string {
	if len(tpu.Partitions) == 0 {
		return "2x2" // The hint came from a server whose catalog is newer than this one.
	}
	return tpu.Partitions[0]
}
