# What conftest runs. It looks in this package by default, so no forgotten flag can leave the rules out.
package main

import data.rules.devices
import data.rules.holds
import data.rules.plan
import data.rules.priority
import data.rules.settings
import data.rules.terms

faults := settings.faults | plan.faults

deny contains message if some message in faults

deny contains message if {
	count(faults) == 0
	some message in union({devices.deny, terms.deny, priority.deny, holds.deny})
}

warn contains message if {
	count(faults) == 0
	some message in holds.warn
}
