# Caps on devices, and allowed models.
package rules.devices

import data.rules.plan
import data.rules.settings.given

# Either rule needs to know every device of every claim.
enabled if given.max_devices

enabled if given.allowed_models

asks contains {"address": claim.address, "id": object.get(claim.values, "id", null), "key": key, "amount": amount} if {
	some claim in plan.outermost
	some key, amount in claim.values.totals.devices
}

deny contains message if {
	given.max_devices
	some key in ({ask.key | some ask in asks} - {"any"})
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
	ask.key != "any"
	not model_of(ask.key) in given.allowed_models
	not ask.key in given.allowed_models
	message := sprintf("allowed_models: %s asks for %q. Choose from %v.", [ask.address, ask.key, given.allowed_models])
}

deny contains message if {
	enabled
	some ask in asks
	ask.key == "any"
	message := sprintf("%s asks for devices by a bare count or a pattern, which may get any model. Name one model.", [ask.address])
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
