# The strategy, the lease, the group and the labels of each claim.
package rules.terms

import data.rules.duration
import data.rules.plan
import data.rules.settings.given

deny contains message if {
	given.allowed_strategies
	some claim in plan.claims
	strategy := object.get(claim.values, "strategy", "one that is known only after apply")
	not strategy in given.allowed_strategies
	message := sprintf("allowed_strategies: %s uses %s. Choose from %v.", [claim.address, strategy, given.allowed_strategies])
}

# A reservation inside a group ends with it, so only the group needs a lease.
deny contains message if {
	some rule in ["require_ttl", "max_ttl"]
	given[rule]
	some claim in plan.outermost
	not ttl_seconds(claim.values)
	message := sprintf("%s: %s has no ttl, or one that is known only after apply. Give it a fixed one.", [rule, claim.address])
}

deny contains message if {
	longest := duration.seconds(given.max_ttl)
	some claim in plan.outermost
	ttl_seconds(claim.values) > longest
	message := sprintf("max_ttl: %s has a ttl of %s. Shorten it to %s or less.", [claim.address, claim.values.ttl, given.max_ttl])
}

deny contains message if {
	some label in given.required_labels
	some claim in plan.claims
	not has_label(claim.values, label)
	message := sprintf("required_labels: %s has no label %q, or one that is blank or known only after apply. Give it a fixed one.", [claim.address, label])
}

deny contains message if {
	given.require_known_group
	some claim in plan.claims
	claim.unknown.resource_group
	message := sprintf(
		"require_known_group: %s has a resource_group that is known only after apply. First apply the group with -target.",
		[claim.address],
	)
}

has_label(values, label) if trim_space(values.labels[label]) != ""

# The totals are unknown as a whole while any amount is.
ttl_seconds(values) := values.totals.ttl_seconds if is_number(values.totals.ttl_seconds)

else := duration.seconds(values.ttl)
