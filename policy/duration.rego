package rules.duration

unit_seconds := {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}

term := `(\d+(?:\.\d+)?)(ms|s|m|h|d|w)`

# seconds reads a duration as dibs does, and is undefined for anything else.
seconds(text) := total if {
	is_string(text)
	regex.match(concat("", ["^(?:", term, ")+$"]), text)
	total := sum([amount |
		some [_, number, unit] in regex.find_all_string_submatch_n(term, text, -1)
		amount := to_number(number) * unit_seconds[unit]
	])
}
