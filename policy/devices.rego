# Caps on devices, and allowed models.
package rules.devices

import data.rules.plan
import data.rules.settings.given

# Either rule needs to know every device of every claim.
enabled if given.max_devices

enabled if given.allowed_models

# Each ask has a different origin, so that equal amounts are not merged.
asks contains {"address": claim.address, "origin": [id_of(claim), "devices"], "key": key, "amount": amount} if {
	some claim in plan.outermost
	some key, amount in claim.values.totals.devices
	key != "any"
}

# A request by names or min_memory gets one of its models, and so counts against each.
asks contains {"address": claim.address, "origin": [id_of(claim), i], "key": key, "amount": choice.count} if {
	some claim in plan.outermost
	some i, choice in claim.values.totals.device_choices
	some key in keys_of(claim, choice)
}

id_of(claim) := object.get(claim.values, "id", null)

keys_of(claim, choice) := {key | some key in choice.models} | {concat("", [model, suffix]) |
	is_by_memory(choice)
	some model in given.models_outside_catalog
	some suffix in suffixes_by_memory(claim)
}

is_by_memory(choice) if is_number(choice.min_memory_bytes)

# suffixes_by_memory has what follows the model in the keys of a claim's requests by min_memory: a TPU topology, or nothing.
suffixes_by_memory(claim) := {suffix_of(device) |
	some request in claim.values.request
	device := request.resources.device
	is_string(device.min_memory)
}

suffix_of(device) := concat("", ["/", device.partition]) if is_string(device.partition)

else := ""

# totals.devices counts the choices under "any" too. Whatever is left there may get any model.
asks_for_any_model(totals) if totals.devices.any > sum([choice.count | some choice in totals.device_choices])

deny contains message if {
	given.max_devices
	some key in {ask.key | some ask in asks}
	matching := [ask | some ask in asks; ask.key == key]
	cap := object.get(given.max_devices, key, 0)

	# Ten-thousandths, the finest fraction of a card, add up exactly.
	total := sum([round(ask.amount * 10000) | some ask in matching])
	total > round(cap * 10000)
	message := sprintf(
		"max_devices: the claims add up to %v of %q, and the cap is %v. Ask for less in %s.",
		[total / 10000, key, cap, some_of({ask.address | some ask in matching})],
	)
}

deny contains message if {
	given.allowed_models
	some ask in asks
	not model_of(ask.key) in given.allowed_models
	not ask.key in given.allowed_models
	message := sprintf("allowed_models: %s asks for %q. Choose from %v.", [ask.address, ask.key, given.allowed_models])
}

deny contains message if {
	enabled
	some claim in plan.outermost
	asks_for_any_model(claim.values.totals)
	message := sprintf("%s asks for devices by a bare count or a pattern, which may get any model. Name one model.", [claim.address])
}

deny contains message if {
	enabled
	not given.models_outside_catalog
	some claim in plan.outermost
	some choice in claim.values.totals.device_choices
	is_by_memory(choice)
	message := sprintf(
		"models_outside_catalog: %s asks for devices by min_memory, which may get a model outside the catalog. List the models in names, or list the fleet's other models in this setting, as [] if it has none.",
		[claim.address],
	)
}

deny contains message if {
	enabled
	some claim in plan.outermost
	not claim.values.totals.devices
	message := sprintf("%s has a size that is known only after apply. Give it fixed amounts, or first apply what they depend on.", [claim.address])
}

deny contains message if {
	enabled
	some claim in plan.outermost
	some i in uncounted_requests(claim)
	message := sprintf(
		"whole_instance_types: %s takes whole instances in request[%d], with any devices that they have. Ask for resources, or select a type out of %v.",
		[claim.address, i, object.get(given, "whole_instance_types", [])],
	)
}

# uncounted_requests has the index of each request that takes whole instances whose devices may matter.
uncounted_requests(claim) := {i |
	claim.values.totals.instances > 0
	some i, request in claim.values.request
	not is_object(object.get(request, "resources", null))
	not is_allowed_whole(request)
}

is_allowed_whole(request) if request.selector.type in given.whole_instance_types

# model_of takes the partition or the sharing off a key of totals.devices.
model_of(key) := trim_suffix(split(key, "/")[0], " shared")

some_of(names) := concat(", ", names) if count(names) <= 5

else := sprintf("%s and %d more", [concat(", ", array.slice(sort(names), 0, 5)), count(names) - 5])
