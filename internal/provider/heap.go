package provider

// heapBallast makes the garbage collector wait until the heap has grown by at least this size. The framework
// allocates megabytes for each resource that it plans and keeps little, so the collector would otherwise run for
// nearly every resource. Raising GOGC instead would multiply the memory of a provider that has loaded a large fleet.
// The pages of the ballast are never touched, so they take no memory.
func heapBallast() []byte { return make([]byte, 64<<20) }
