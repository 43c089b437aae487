package api

// repeatedBlocks pairs each block that HCL repeats with the list that holds those blocks in JSON.
// Every other field has the same name in both.
var repeatedBlocks = map[string]string{
	"attribute": "attributes", // of a resource type
	"device":    "devices",    // of a resource instance
	"request":   "requests",   // of a reservation

	"topology_level": "topology_levels", // of a claim
}

// ListOfBlock returns the JSON name of a repeated HCL block, such as "requests" for "request".
func ListOfBlock(block string) (list string, isRepeated bool) {
	list, isRepeated = repeatedBlocks[block]
	return list, isRepeated
}

// BlockOfList is the inverse of [ListOfBlock]. The name alone does not prove that a field is a
// repeated block: the attributes of a resource type are blocks, but those of an instance are a map.
func BlockOfList(list string) (block string, found bool) {
	for block, name := range repeatedBlocks {
		if name == list {
			return block, true
		}
	}
	return "", false
}
