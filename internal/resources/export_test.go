package resources

import "reflect"

// Struct returns the struct that the resource converts to and from.
func (*managed[T]) Struct() reflect.Type { return reflect.TypeFor[T]() }

// ListFilter is the struct into which every list block is decoded.
type ListFilter = listFilter
