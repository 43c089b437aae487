package functions_test

import (
	"fmt"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/provider"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// wholeNode is the allocation of a node with 64 cores and 8 GPUs.
func wholeNode(number int) api.Allocation {
	a := api.Allocation{Instance: fmt.Sprint("n", number), CPUMillis: 64_000, MemoryBytes: 1 << 40}
	for core := range 64 {
		a.Cores = append(a.Cores, core)
	}
	for index := range 8 {
		a.Devices = append(a.Devices, api.AllocatedDevice{Class: api.GPU, Model: "H100", Index: index, Fraction: 1})
	}
	return a
}

// benchmarkCall times the provider's side of a call, from the bytes of the argument to those of the result.
func benchmarkCall[T any](b *testing.B, name string, argument T) {
	b.Helper()
	value := tfschema.Encode(argument, tfschema.TypeOf[T]().TerraformType(b.Context()))
	encoded, err := tfprotov6.NewDynamicValue(tftypes.DynamicPseudoType, value)
	if err != nil {
		b.Fatal(err)
	}
	server := new(provider.Provider).Server()
	request := &tfprotov6.CallFunctionRequest{Name: name, Arguments: []*tfprotov6.DynamicValue{&encoded}}
	for b.Loop() {
		resp, err := server.CallFunction(b.Context(), request)
		if err != nil || resp.Error != nil {
			b.Fatal(err, resp)
		}
	}
}

func BenchmarkDocker(b *testing.B) { benchmarkCall(b, "docker", wholeNode(0)) }

func BenchmarkPlacementOf1000Nodes(b *testing.B) {
	allocations := make([]api.Allocation, 1000)
	for i := range allocations {
		allocations[i] = wholeNode(i)
	}
	benchmarkCall(b, "placement_of", allocations)
}
