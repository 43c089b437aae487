# No plan gives up held hardware unless the settings name the claim.
package rules.holds

import data.rules.parts
import data.rules.plan
import data.rules.priority
import data.rules.settings.given
import data.rules.terms

protected contains change if {
	given.protect_holds
	some change in plan.changes
	plan.held(change)
	not released[change.address]
}

released contains address if some address in given.allow_release

deny contains message if {
	some change in protected
	some loss in losses(change.change)
	message := sprintf("protect_holds: %s %s. If that is meant, add its address to allow_release.", [change.address, loss])
}

warn contains message if {
	some change in protected
	change.change.actions == ["update"]
	count(losses(change.change)) == 0
	some part in parts.placed_again(change.change)
	some risk in risks(part)
	message := sprintf("protect_holds: %s %s.", [change.address, risk])
}

risks(part) := {sprintf("grows %s, which moves if there is no room where it is", [part.label]) |
	not is_only_repaired(part)
} | {sprintf("repairs %s, which gives up its degraded hardware on %s", [part.label, concat(", ", part.repaired_on)]) |
	count(part.repaired_on) > 0
}

is_only_repaired(part) if {
	part.same
	count(part.repaired_on) > 0
}

losses(change) := {"is forgotten, and would hold its hardware with nothing to release it"} if "forget" in change.actions

else := {"is deleted"} if change.actions == ["delete"]

else := {"is replaced, and may get other hardware or none"} if "delete" in change.actions

else := union({moves(change), shortenings(change), exposures(change)}) if change.actions == ["update"]

else := set()

moves(change) := {sprintf("changes %s, and may get other hardware", [key]) | some key in changed_rules(change)} if {
	count(changed_rules(change)) > 0
	count(parts.placed_again(change)) > 0
} else := {sprintf("may lose hardware of %s, which is removed, shrunk, changed or not known yet", [part.label]) |
	some part in parts.placed_again(change)
	not part.grows
} | {sprintf("may put %s in another group of its topology, and so on other hardware", [part.label]) |
	has_groups(change.after)
	some part in parts.placed_again(change)
	part.same
	count(part.repaired_on) == 0
}

has_groups(values) if {
	some level in values.topology_level
	is_number(level.group_size)
	level.group_size > 1
}

changed_rules(change) := {key |
	some key in ["strategy", "colocate_by", "topology_level", "same_model", "starts_at", "selector"]
	key in object.keys(change.before)
	not stays(change, key)
}

stays(change, key) if {
	change.before[key] == change.after[key]
	parts.is_known(change, [key])
}

# An edit of a group's preferences alone moves nothing.
stays(change, "selector") if {
	object.remove(change.before.selector, ["prefer"]) == object.remove(change.after.selector, ["prefer"])
	parts.is_known(change, ["selector"])
}

shortenings(change) := {"gets a shorter lease, or one that is not known yet" | not lasts(change)}

exposures(change) := {"becomes pre-emptible, or may, so a waiter could take its hardware" |
	not priority.is_preemptible(change.before)
	may_be_preemptible(change)
} | {"gets a lower priority, or one that is not known yet, so more waiters could pre-empt it" |
	priority.is_preemptible(change.before)
	may_be_preemptible(change)
	not keeps_priority(change)
}

may_be_preemptible(change) if priority.is_preemptible(change.after)

may_be_preemptible(change) if not parts.is_known(change, ["preemptible"])

keeps_priority(change) if {
	parts.is_known(change, ["priority"])
	priority.of(change.after) >= priority.of(change.before)
}

lasts(change) if change.after.ttl == null

lasts(change) if terms.ttl_seconds(change.after) >= terms.ttl_seconds(change.before)
