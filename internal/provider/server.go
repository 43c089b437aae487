package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
)

// Server is the provider as the plugin protocol calls it.
func (p *Provider) Server() tfprotov6.ProviderServer {
	return server{providerserver.NewProtocol6(p)().(framework)} //nolint:forcetypeassert // the framework's server always lists
}

// framework has the calls for lists too, which a wrapper of the plain interface would hide.
type framework = tfprotov6.ProviderServerWithListResource //nolint:staticcheck // the only interface that has them

type server struct{ framework }

// CallFunction spells out null arguments. OpenTofu sends them as no bytes at
// all, which the framework cannot read.
func (s server) CallFunction(ctx context.Context, req *tfprotov6.CallFunctionRequest) (*tfprotov6.CallFunctionResponse, error) {
	const msgPackNil = 0xc0
	for i, argument := range req.Arguments {
		if argument == nil || len(argument.MsgPack)+len(argument.JSON) == 0 {
			req.Arguments[i] = &tfprotov6.DynamicValue{MsgPack: []byte{msgPackNil}}
		}
	}
	return s.framework.CallFunction(ctx, req)
}
