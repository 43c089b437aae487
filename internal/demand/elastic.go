package demand

// Elastic is a request that takes as many parts as fit at its grant.
type Elastic struct {
	Request     string
	Least, Most int
}
