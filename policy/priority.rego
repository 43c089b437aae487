# The priority of each claim, and which claims must or must not be pre-emptible.
package rules.priority

import data.rules.devices
import data.rules.plan
import data.rules.settings.given

deny contains message if {
	is_number(given.max_priority)
	some claim in plan.claims
	claim.unknown.priority
	message := sprintf("max_priority: %s has a priority that is known only after apply. Give it a fixed one.", [claim.address])
}

deny contains message if {
	some claim in plan.claims
	not claim.unknown.priority
	priority := of(claim.values)
	priority > given.max_priority
	message := sprintf("max_priority: %s has a priority of %v. Lower it to %v or less.", [claim.address, priority, given.max_priority])
}

# A reservation inside a group is pre-empted with it, so only the group needs to be pre-emptible.
not_preemptible contains claim if {
	some claim in plan.outermost
	not is_preemptible(claim.values)
}

is_preemptible(values) if values.preemptible == true

deny contains message if {
	given.require_preemptible
	some claim in not_preemptible
	message := sprintf("require_preemptible: %s is not pre-emptible, or that is known only after apply. Set preemptible = true.", [claim.address])
}

deny contains message if {
	some claim in not_preemptible
	claim.values.project in given.preemptible_projects
	message := sprintf(
		"preemptible_projects: %s is in the project %q and is not pre-emptible, or that is known only after apply. Set preemptible = true.",
		[claim.address, claim.values.project],
	)
}

deny contains message if {
	count(given.preemptible_projects) > 0
	some claim in not_preemptible
	not has_known_project(claim)
	message := sprintf(
		"preemptible_projects: %s has a project that is known only after apply. Name its project, or set preemptible = true.",
		[claim.address],
	)
}

has_known_project(claim) if is_string(claim.values.project)

deny contains message if {
	some claim in not_preemptible

	# Ten-thousandths, the finest fraction of a card, add up exactly.
	total := sum([round(amount * 10000) | some amount in claim.values.totals.devices])
	total > round(given.preemptible_above * 10000)
	message := sprintf(
		"preemptible_above: %s asks for %v devices and is not pre-emptible, or that is known only after apply. Ask for %v or fewer, or set preemptible = true.",
		[claim.address, total / 10000, given.preemptible_above],
	)
}

deny contains message if {
	is_number(given.preemptible_above)
	some claim in not_preemptible
	not claim.values.totals.devices
	message := sprintf(
		"preemptible_above: %s has a size that is known only after apply. Give it fixed amounts, or set preemptible = true.",
		[claim.address],
	)
}

deny contains message if {
	is_number(given.preemptible_above)
	some claim in not_preemptible
	some i in devices.uncounted_requests(claim)
	message := sprintf(
		"preemptible_above: %s takes whole instances in request[%d], with any devices that they have. Ask for resources, select a type out of whole_instance_types, or set preemptible = true.",
		[claim.address, i],
	)
}

# of is the priority in a claim's values. One that is omitted is 0.
of(values) := values.priority if is_number(values.priority)

else := 0
