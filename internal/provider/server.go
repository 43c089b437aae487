package provider

import (
	"context"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// Server returns the provider's implementation of the plugin protocol.
func (p *Provider) Server() tfprotov6.ProviderServer {
	framework := providerserver.NewProtocol6(p)()
	return &server{frameworkServer: framework.(frameworkServer)} //nolint:forcetypeassert // it always has list calls
}

// frameworkServer includes the calls for list resources. Embedding the plain ProviderServer would hide them.
type frameworkServer = tfprotov6.ProviderServerWithListResource //nolint:staticcheck // no other interface has them

// server wraps the framework's server to mend two cases: a change that
// arrives after the provider was stopped, and null arguments from OpenTofu.
type server struct {
	frameworkServer
	// stopped is true from StopProvider until the next run begins.
	stopped atomic.Bool
}

// ConfigureProvider marks the start of a run. A provider that Terraform attaches to, as in debugging, serves many runs.
func (s *server) ConfigureProvider(
	ctx context.Context, req *tfprotov6.ConfigureProviderRequest,
) (*tfprotov6.ConfigureProviderResponse, error) {
	s.stopped.Store(false)
	return s.frameworkServer.ConfigureProvider(ctx, req)
}

// StopProvider cancels the calls in progress. It records the stop for calls that were sent earlier but arrive later.
func (s *server) StopProvider(
	ctx context.Context, req *tfprotov6.StopProviderRequest,
) (*tfprotov6.StopProviderResponse, error) {
	s.stopped.Store(true)
	return s.frameworkServer.StopProvider(ctx, req)
}

// ApplyResourceChange cancels a change that arrives after a stop. Otherwise, after Ctrl-C, a claim would still
// wait for all of its wait. If the stop comes after this check, the gRPC server cancels the context itself.
func (s *server) ApplyResourceChange(
	ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest,
) (*tfprotov6.ApplyResourceChangeResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if s.stopped.Load() {
		cancel()
	}
	return s.frameworkServer.ApplyResourceChange(ctx, req)
}

// CallFunction encodes null arguments explicitly. OpenTofu sends them as no bytes, which the framework cannot read.
func (s *server) CallFunction(
	ctx context.Context, req *tfprotov6.CallFunctionRequest,
) (*tfprotov6.CallFunctionResponse, error) {
	const msgPackNil = 0xc0
	for i, argument := range req.Arguments {
		if argument == nil || len(argument.MsgPack)+len(argument.JSON) == 0 {
			req.Arguments[i] = &tfprotov6.DynamicValue{MsgPack: []byte{msgPackNil}}
		}
	}
	return s.frameworkServer.CallFunction(ctx, req)
}
