package provider

import (
	"context"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// Server is the provider as the plugin protocol calls it.
func (p *Provider) Server() tfprotov6.ProviderServer {
	return &server{framework: providerserver.NewProtocol6(p)().(framework)} //nolint:forcetypeassert // the framework's server always lists
}

// framework has the calls for lists too, which a wrapper of the plain interface would hide.
type framework = tfprotov6.ProviderServerWithListResource //nolint:staticcheck // the only interface that has them

type server struct {
	framework
	stopped atomic.Bool
}

// ConfigureProvider begins a run. A process that Terraform attaches to serves many.
func (s *server) ConfigureProvider(ctx context.Context, req *tfprotov6.ConfigureProviderRequest) (*tfprotov6.ConfigureProviderResponse, error) {
	s.stopped.Store(false)
	return s.framework.ConfigureProvider(ctx, req)
}

// StopProvider cancels the calls in progress, and is remembered for those that it has overtaken.
func (s *server) StopProvider(ctx context.Context, req *tfprotov6.StopProviderRequest) (*tfprotov6.StopProviderResponse, error) {
	s.stopped.Store(true)
	return s.framework.StopProvider(ctx, req)
}

// ApplyResourceChange starts a late change cancelled, or it would outlast Ctrl-C by all its wait.
// One that passes this check is cancelled by the gRPC server, whose context it already has.
func (s *server) ApplyResourceChange(ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest) (*tfprotov6.ApplyResourceChangeResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if s.stopped.Load() {
		cancel()
	}
	return s.framework.ApplyResourceChange(ctx, req)
}

// CallFunction spells out null arguments. OpenTofu sends them as no bytes at
// all, which the framework cannot read.
func (s *server) CallFunction(ctx context.Context, req *tfprotov6.CallFunctionRequest) (*tfprotov6.CallFunctionResponse, error) {
	const msgPackNil = 0xc0
	for i, argument := range req.Arguments {
		if argument == nil || len(argument.MsgPack)+len(argument.JSON) == 0 {
			req.Arguments[i] = &tfprotov6.DynamicValue{MsgPack: []byte{msgPackNil}}
		}
	}
	return s.framework.CallFunction(ctx, req)
}
