package resources

import (
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/mistake"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// mistakeWarnings warns of the likely mistakes in a configuration of the given type.
func mistakeWarnings(object api.Object, objectType tftypes.Type) diag.Diagnostics {
	var diags diag.Diagnostics
	for _, problem := range mistake.In(object) {
		diags.Append(tfschema.Warning(problem, objectType))
	}
	return diags
}

// diagnose reports the failure of a call about a resource. The value is the resource's plan or state.
func diagnose[T api.Object](err error, value tftypes.Value) diag.Diagnostics {
	failure, fromDibs := errors.AsType[*api.Error](err)
	if !fromDibs {
		return tfschema.DiagnoseError(err, value.Type())
	}
	return tfschema.DiagnoseRefusal(failure, adviceFor[T](failure, tfschema.ObjectOf(value)), value.Type())
}

// adviceFor returns a next step that depends on the resource's plan or state, or "" if there is none.
// The service knows neither, so it cannot send such a step as a hint.
func adviceFor[T api.Object](failure *api.Error, resource tfschema.Object) string {
	databaseID := tfschema.Get[string](resource, "database_id")
	isNew := databaseID == ""
	switch {
	case failure.ExistingID != "" && isNew && api.KindOf[T]() == api.KindSettings:
		return "Keep one dibs_settings for each database. If no configuration manages the existing settings, " +
			"put this resource's own label for NAME in:\n\n  terraform import dibs_settings.NAME " + api.SettingsName
	case failure.ExistingID != "" && isNew && takesOver(resource):
		return takeOverAdvice(failure)
	case failure.ExistingID != "" && isNew:
		command := fmt.Sprintf("terraform import %s.NAME %s", typeName[T](), failure.ExistingID)
		return "If it is in no Terraform state yet, you can manage it here. " +
			"Put this resource's own label for NAME in:\n\n  " + command
	case failure.Code == api.Infeasible && !isInGroup(resource):
		return "If this apply also creates or changes the instances that the claim needs, add depends_on."
	case failure.Code == api.InUse:
		return "If this apply also shrinks or releases what is in the way, apply that first with -target."
	case slices.ContainsFunc(failure.Hints, func(next api.Hint) bool { return next.ID == api.HintUpgrade }):
		return "" // The database is the right one, and forgetting the resource would leave its hardware held.
	case failure.Code == api.WrongDatabase && !isNew:
		const format = "This %s was made in the database %s, and may still be there. Point the provider at that one, " +
			"with database or endpoint (DIBS_DATABASE, DIBS_ENDPOINT), or restore its backup. " +
			"If it is gone for good, forget the resource with `terraform state rm`, and apply again."
		return fmt.Sprintf(format, api.KindOf[T]().Noun(), databaseID)
	default:
		return ""
	}
}

func takesOver(resource tfschema.Object) bool {
	return tfschema.Get[string](resource, "if_exists") == api.IfExistsTakeOver
}

// takeOverAdvice is the next step for a claim that could not take over the one that has its name.
func takeOverAdvice(failure *api.Error) string {
	const ifReplaced = "If this apply replaces that claim, it can do so only without create_before_destroy, " +
		"and a waiter may then get the hardware."
	if failure.Code != api.InUse {
		return ifReplaced
	}
	return ifReplaced + "\n\nIf an apply that was killed left the group behind, release it and what is inside " +
		"with `dibs leftovers`. To keep its hardware instead, put this resource's own label for NAME in:\n\n" +
		"  terraform import dibs_resource_group.NAME " + failure.ExistingID
}
