# Compares the requests or bundles of a claim before and after an update. Totals would not do:
# one part can shrink while another grows.
package rules.parts

# placed_again lists the parts whose allocations the plan does not promise to keep.
placed_again(change) := [part |
	some old in change.before.request
	not keeps(change, old.name)
	part := {
		"label": sprintf("the request %q", [old.name]),
		"grows": request_grows(change, old),
		"same": request_is_same(change, old),
		"repaired_on": repaired_on(change, old.name),
	}
] if {
	change.before.request
}

else := [part |
	some i, _ in change.before.effective_bundles
	not keeps(change, i)
	part := {
		"label": sprintf("bundles[%d]", [i]),
		"grows": bundle_grows(change, i),
		"same": bundle_is_same(change, i),
		"repaired_on": repaired_on(change, sprintf("%d", [i])),
	}
]

# repaired_on has the instances on which the plan repairs a bundle or a request.
# A problem names a bundle like 3, and a part of a request like workers[3].
repaired_on(change, name) := {problem.instance |
	change.after.on_degraded == "repair"
	some problem in change.before.problems
	regex.replace(problem.part, `\[\d+\]$`, "") == name
}

default bundle_is_same(_, _) := false

bundle_is_same(change, i) if change.after.effective_bundles[i] == change.before.effective_bundles[i]

default request_is_same(_, _) := false

request_is_same(change, old) if old in change.after.request

keeps(change, part) if change.before.allocations[part] == change.after.allocations[part]

default bundle_grows(_, _) := false

bundle_grows(change, i) if covers(change.after.effective_bundles[i], change.before.effective_bundles[i])

default request_grows(_, _) := false

request_grows(change, old) if {
	some i, new in change.after.request
	new.name == old.name
	is_known(change, ["request", i])
	target(new) == target(old)
	most_parts(new) >= held_parts(change, old)
	covers(amounts(new), amounts(old))
}

most_parts(request) := request.selector.max_quantity if is_number(request.selector.max_quantity)

else := object.get(request, ["selector", "quantity"], 1)

# Only its allocations say how many parts a request with a max_quantity has. A TPU slice has several, which errs on the safe side.
held_parts(change, request) := min([count(change.before.allocations[request.name]), most_parts(request)]) if {
	is_number(request.selector.max_quantity)
} else := most_parts(request)

covers(new, old) if {
	every key, amount in old {
		is_at_least(new[key], amount)
	}
}

is_at_least(new, old) if new == old

is_at_least(new, old) if new - old > 0

is_known(change, path) if {
	marks := object.get(change.after_unknown, path, false)
	count([1 | walk(marks, [_, true])]) == 0
}

# target is what a request must go on asking for, if it is to keep what it has.
target(request) := [
	request.bundle_index,
	request.resources == null,
	{key: value | some key, value in request.selector; not key in {"quantity", "max_quantity", "prefer"}; value != null},
]

amounts(request) := object.union_n([
	{key: quantity(request.resources[key]) | some key in ["cpu", "memory", "disk"]; is_string(request.resources[key])},
	{sprintf("gpu %s", [model]): to_number(number) |
		is_string(request.resources.gpu)
		some [_, model, number] in regex.find_all_string_submatch_n(`^(.*?):?(\d+)$`, request.resources.gpu, 1)
		number != "0"
	},
	{json.marshal(object.remove(device, ["quantity"])): device.quantity | device := request.resources.device},
])

# An amount that cannot be read stays text, and so never passes for growth.
quantity(text) := amount if amount := units.parse(text)

else := text
