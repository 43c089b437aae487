# Checks the data file. An omitted key leaves its rule off, so whatever is not understood is a fault.
package rules.settings

import data.rules.duration

forms := {
	"max_devices": "a mapping from keys of totals.devices to numbers, such as {H100: 16}",
	"allowed_models": "a list of models, such as [H100, A100]",
	"models_outside_catalog": "a list of models, such as [Ascend910B4], or []",
	"whole_instance_types": "a list of resource types, such as [oscilloscope]",
	"allowed_strategies": "a list out of PACK, SPREAD, STRICT_PACK, STRICT_SPREAD and None",
	"require_ttl": "true or false",
	"max_ttl": "a duration, such as 12h or 7d",
	"required_labels": "a list of label keys, such as [owner]",
	"max_priority": "a whole number from -100 to 100",
	"require_preemptible": "true or false",
	"preemptible_projects": "a list of projects, such as [sweeps]",
	"preemptible_above": "a number of devices, such as 8",
	"require_known_group": "true or false",
	"protect_holds": "true or false",
	"allow_release": "a list of addresses, such as [dibs_reservation.train]",
}

default given := {}

given := data.dibs if is_object(data.dibs)

faults contains "No rules are set. Pass --data FILE, with a YAML file that has the settings under the key dibs." if count(given) == 0

faults contains message if {
	some key, _ in given
	not forms[key]
	message := sprintf("The settings have the unknown key %q. Their keys are %s.", [key, concat(", ", object.keys(forms))])
}

faults contains sprintf("The setting %s must be %s, not %s.", [key, forms[key], json.marshal(value)]) if {
	some key, value in given
	not valid(key, value)
}

faults contains sprintf("The setting %s is outside dibs, where it would do nothing. Indent it.", [key]) if some key in strays

faults contains `max_devices cannot cap "any", which may turn out to be any model. Cap each model.` if given.max_devices.any

# Rego cannot list the keys of data, of which these rules are a part.
strays contains "max_devices" if data.max_devices

strays contains "allowed_models" if data.allowed_models

strays contains "models_outside_catalog" if data.models_outside_catalog

strays contains "whole_instance_types" if data.whole_instance_types

strays contains "allowed_strategies" if data.allowed_strategies

strays contains "require_ttl" if data.require_ttl

strays contains "max_ttl" if data.max_ttl

strays contains "required_labels" if data.required_labels

strays contains "max_priority" if data.max_priority

strays contains "require_preemptible" if data.require_preemptible

strays contains "preemptible_projects" if data.preemptible_projects

strays contains "preemptible_above" if data.preemptible_above

strays contains "require_known_group" if data.require_known_group

strays contains "protect_holds" if data.protect_holds

strays contains "allow_release" if data.allow_release

valid("max_devices", caps) if {
	is_object(caps)
	every cap in caps {
		is_number(cap)
		cap >= 0
	}
}

valid("allowed_strategies", strategies) if {
	is_array(strategies)
	every strategy in strategies {
		strategy in {"PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD", "None"}
	}
}

valid("max_ttl", text) if duration.seconds(text) > 0

valid("max_priority", priority) if priority in numbers.range(-100, 100)

valid("preemptible_above", devices) if {
	is_number(devices)
	devices >= 0
}

valid(key, flag) if {
	key in {"require_ttl", "require_preemptible", "require_known_group", "protect_holds"}
	is_boolean(flag)
}

valid(key, names) if {
	key in {"allowed_models", "models_outside_catalog", "whole_instance_types", "required_labels", "preemptible_projects", "allow_release"}
	is_array(names)
	every name in names {
		is_string(name)
	}
}
