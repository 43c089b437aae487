# Reads the claims out of `terraform show -json PLAN`. A value that is not known yet is absent
# there, so every rule asks for proof that a claim is allowed, never for proof that it is not.
package rules.plan

claim_types := {"dibs_reservation", "dibs_resource_group"}

faults contains "This is not a plan. Run terraform plan -out=plan.out, then terraform show -json plan.out > plan.json." if not is_plan

faults contains "This plan failed, so it may lack claims. Mend its errors and plan again." if input.errored == true

is_plan if {
	startswith(input.format_version, "1.")
	is_object(input.planned_values)
}

is_claim(resource) if {
	resource.mode == "managed"
	resource.type in claim_types
}

changes contains change if {
	some change in input.resource_changes
	is_claim(change)
}

changes contains deferred.resource_change if {
	some deferred in input.deferred_changes
	is_claim(deferred.resource_change)
}

changed contains [change[key], object.get(change, "deposed", "")] if {
	some change in changes
	some key in ["address", "previous_address"]
}

# What holds hardware once the plan is applied, or may: claims that it makes, edits or leaves alone,
claims contains claim if {
	some change in changes
	holds(change.change.after)
	claim := {
		"address": change.address, "type": change.type, "values": change.change.after,
		"unknown": object.get(change.change, "after_unknown", {}),
	}
}

# those that it forgets without releasing,
claims contains claim if {
	some change in changes
	"forget" in change.change.actions
	held(change)
	claim := {"address": change.address, "type": change.type, "values": change.change.before}
}

# and those that -target left out.
claims contains claim if {
	some resource in refreshed
	not changed[[resource.address, object.get(resource, "deposed_key", "")]]
	holds(resource.values)
	claim := {"address": resource.address, "type": resource.type, "values": resource.values}
}

refreshed contains resource if {
	some module in modules
	some resource in module.resources
	is_claim(resource)
}

modules contains input.prior_state.values.root_module

modules contains module if {
	walk(input.prior_state.values.root_module.child_modules, [path, module])
	count(path) % 2 == 1
	every i, step in path {
		is_module_step(i, step)
	}
}

is_module_step(i, _) if i % 2 == 0

is_module_step(_, "child_modules")

holds(values) if {
	is_object(values)
	not values.status == "expired"
}

# For a claim that has left the configuration, before is the state as it was before the refresh.
held(change) if {
	holds(change.change.before)
	not expired_ids[change.change.before.id]
}

expired_ids contains resource.values.id if {
	some resource in refreshed
	resource.values.status == "expired"
}

# The claims that take hardware from the fleet: all but those carved out of another of them.
outermost contains claim if {
	some claim in claims
	not is_carved(claim)
}

group_ids contains claim.values.id if {
	some claim in claims
	claim.type == "dibs_resource_group"
}

is_carved(claim) if group_ids[claim.values.resource_group]

# An id that is not known yet might turn out null, or another workspace's, unless it is written as a group's here.
# A plan lists the references of an expression, once for each mention, so a condition that refers to anything
# shows. One that only calls functions, such as timestamp() != "", does not, and passes for the plain id.
# Only require_known_group fails that.
is_carved(claim) if {
	claim.unknown.resource_group
	references := expressions(claim.address).resource_group.references
	count([r | some r in references; regex.match(`^dibs_resource_group\.[^.\[]+$`, r)]) == 1
	every reference in references {
		regex.match(`^(dibs_resource_group\.[^.\[]+(\[.*\])?(\.id)?|count\.index|each\..*)$`, reference)
	}
	each_value_is_at_most_a_key(references)
}

each_value_is_at_most_a_key(references) if not "each.value" in references

# As in dibs_resource_group.g[each.value].id, of which a plan lists neither the key nor the id.
each_value_is_at_most_a_key(references) if {
	count([r | some r in references; r in {"each.key", "each.value", "count.index"}]) == 1
	every reference in references {
		not regex.match(`^dibs_resource_group\.[^.\[]+[.\[]`, reference)
	}
}

# expressions is the configuration of the resource that has an instance at an address.
expressions(address) := resource.expressions if {
	steps := split(regex.replace(address, `\[(\d+|"(\\.|[^"\\])*")\]`, ""), ".")
	depth := count(steps) - 2
	path := [key |
		some i, name in array.slice(steps, 0, depth)
		i % 2 == 1
		some key in ["module_calls", name, "module"]
	]
	some resource in object.get(input.configuration.root_module, array.concat(path, ["resources"]), [])
	resource.address == concat(".", array.slice(steps, depth, depth + 2))
}
