package datasources

import (
	"reflect"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/docker"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/kubernetes"
)

// Structs returns the structs of the data source's configuration and of its result.
func (*source[Config, Result]) Structs() []reflect.Type {
	return []reflect.Type{reflect.TypeFor[Config](), reflect.TypeFor[Result]()}
}

// Structs returns the struct of the configuration, and one with the two attributes that Read sets.
func (gpuConfig) Structs() []reflect.Type {
	type result struct {
		Docker     docker.Settings     `json:"docker"`
		Kubernetes kubernetes.Settings `json:"kubernetes"`
	}
	return []reflect.Type{reflect.TypeFor[givenGPUConfig](), reflect.TypeFor[result]()}
}
