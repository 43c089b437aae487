// Package jobenv builds the environment of a command that dibs runs on a grant, or to clean an instance.
//
// The variables tell the command what it has, and hide other people's cards from it. Every value is
// passed to the command as it is, and none goes through a shell.
package jobenv

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/target"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	reservationVariable = "DIBS_RESERVATION_ID"
	groupVariable       = "DIBS_RESOURCE_GROUP_ID"
	allocationVariable  = "DIBS_ALLOCATION"
	attributePrefix     = "DIBS_ATTRIBUTE_"
	indicesVariable     = "DIBS_DEVICE_INDICES"
)

// Environment is the whole environment of a command, and what its user should be warned of.
type Environment struct {
	// Variables are in the form NAME=VALUE. Of two with one name, the later counts.
	Variables []string
	Warnings  []string
}

// Build returns the environment for a command that runs on a grant of a claim. It starts from the inherited variables.
func Build(ctx context.Context, inherited []string, c claims.Claim, grant target.Grant) (Environment, error) {
	process, err := confine(ctx, inherited, grant)
	if err != nil {
		return Environment{}, err
	}
	allocation, err := json.Marshal(grant.Allocation)
	if err != nil {
		return Environment{}, err
	}
	var indices []string
	for _, device := range grant.Allocation.Devices {
		if device.Class != api.Custom {
			indices = append(indices, strconv.Itoa(device.Index))
		}
	}

	env := Environment{Variables: withoutOuterGrant(inherited), Warnings: process.Warnings}
	env.set(allocationVariable, string(allocation))
	env.set(indicesVariable, strings.Join(slices.Compact(indices), ","))
	env.describeClaim(c)
	env.describeInstance(grant.Instance, allocationVariable)
	for _, variable := range process.Env {
		env.Variables = append(env.Variables, variable.String())
	}
	return env, nil
}

// withoutOuterGrant drops the variables that an enclosing dibs run has set and this one might not replace.
func withoutOuterGrant(inherited []string) []string {
	return slices.DeleteFunc(slices.Clone(inherited), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == reservationVariable || name == groupVariable || strings.HasPrefix(name, attributePrefix)
	})
}

func (e *Environment) set(name, value string) {
	e.Variables = append(e.Variables, name+"="+value)
}

func (e *Environment) warnf(format string, args ...any) {
	e.Warnings = append(e.Warnings, fmt.Sprintf(format, args...))
}

func (e *Environment) describeClaim(c claims.Claim) {
	reservation, isReservation := c.Object.(api.Reservation)
	if !isReservation {
		e.set(groupVariable, c.ID)
		return
	}
	e.set(reservationVariable, c.ID)
	if reservation.ResourceGroup != nil {
		e.set(groupVariable, *reservation.ResourceGroup)
	}
}

// describeInstance gives each attribute a variable. Where it cannot, it points to the variable that has them as JSON.
func (e *Environment) describeInstance(instance api.ResourceInstance, jsonVariable string) {
	e.set("DIBS_INSTANCE", instance.Name)
	e.set("DIBS_INSTANCE_TYPE", instance.Type)

	attributesOf := map[string][]string{}
	for _, attribute := range slices.Sorted(maps.Keys(instance.EffectiveAttributes)) {
		variable := attributeVariable(attribute)
		attributesOf[variable] = append(attributesOf[variable], attribute)
	}
	for _, variable := range slices.Sorted(maps.Keys(attributesOf)) {
		attributes := attributesOf[variable]
		value := instance.EffectiveAttributes[attributes[0]]
		switch {
		case len(attributes) > 1:
			e.warnf("%s is not set, because the attributes %s would share it. Read them from %s.",
				variable, spell.And(spell.QuoteAll(attributes)), jsonVariable)
		case strings.ContainsRune(value, 0):
			e.warnf("%s is not set, because its value has a NUL character. Read it from %s.", variable, jsonVariable)
		default:
			e.set(variable, value)
		}
	}
}

// notInVariableName matches a character that a shell does not allow in the name of a variable.
var notInVariableName = regexp.MustCompile(`[^A-Za-z0-9_]`)

// attributeVariable names the variable of an attribute: "serial-port" becomes DIBS_ATTRIBUTE_SERIAL_PORT.
func attributeVariable(attribute string) string {
	return attributePrefix + strings.ToUpper(notInVariableName.ReplaceAllString(attribute, "_"))
}

// confine returns the variables that show the command its own cards and hide the instance's others.
func confine(ctx context.Context, inherited []string, grant target.Grant) (launch.Process, error) {
	allocation, err := withPartitionUUIDs(ctx, grant.Allocation, lookUp(inherited, partitionsVariable))
	if err != nil {
		return launch.Process{}, err
	}
	host := launch.Host{Classes: classesOf(grant.Instance), Whole: grant.Whole}
	process, problems := launch.OnHost(allocation, host)
	if len(problems) > 0 && !slices.ContainsFunc(allocation.Devices, isInCatalog) {
		// dibs cannot know how the driver of a custom device selects cards. If that is the only
		// problem, it goes away when there is nothing to hide, and selecting is left to the command.
		host.Whole = true
		process, problems = launch.OnHost(allocation, host)
		process.Warnings = append(process.Warnings, "No variable is known to hide other people's cards of this model. "+
			"The command must use only those in "+indicesVariable+".")
	}
	if len(problems) > 0 {
		return launch.Process{}, api.Errorf(api.Invalid, problems[0].Summary, "%s", problems[0].Detail).
			WithHints(problems[0].Hints...)
	}
	return process, nil
}

// isInCatalog is false for a custom device of another class that only shares its name with a model beyond Flyte's list.
func isInCatalog(device api.AllocatedDevice) bool {
	model, known := catalog.Lookup(device.Model)
	return known && (!model.BeyondFlyte || model.Class == device.Class)
}

func classesOf(instance api.ResourceInstance) []api.Class {
	var classes []api.Class
	for _, device := range instance.Devices {
		known, _ := catalog.Lookup(device.Model)
		classes = append(classes, api.Class(ptr.Deref(device.Class, string(known.Class))))
	}
	return classes
}

func lookUp(variables []string, name string) string {
	for _, variable := range variables {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}
