package acctest

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/provider"
)

// Fleet is one test's database, empty at first.
type Fleet struct {
	// Env is the provider's environment, which names the database.
	Env map[string]string

	t testing.TB
}

// New makes a fleet that lasts as long as the test.
func New(t testing.TB) *Fleet {
	t.Helper()
	return &Fleet{t: t, Env: map[string]string{"DIBS_DATABASE": filepath.Join(t.TempDir(), "dibs.db")}}
}

// Test runs the steps, adding [Requirements] to each configuration, and then destroys.
func (f *Fleet) Test(steps ...resource.TestStep) {
	f.t.Helper()
	for i := range steps {
		if steps[i].Config != "" {
			steps[i].Config += Requirements
		}
	}
	t, isTest := f.t.(*testing.T)
	if !isTest {
		f.t.Fatal("terraform-plugin-testing runs in tests only; use a Workspace")
	}
	resource.UnitTest(t, resource.TestCase{
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){"dibs": f.Server},
		Steps:                    steps,
	})
}

// Server is a new provider, to be called through the plugin protocol.
func (f *Fleet) Server() (tfprotov6.ProviderServer, error) {
	p := &provider.Provider{Version: "test", Getenv: func(name string) string { return f.Env[name] }}
	return providerserver.NewProtocol6WithError(p)()
}

// Says matches output that has the phrases in this order, wherever Terraform
// has broken its lines.
func Says(phrases ...string) *regexp.Regexp {
	patterns := make([]string, len(phrases))
	for i, phrase := range phrases {
		patterns[i] = strings.Join(strings.Fields(regexp.QuoteMeta(phrase)), `\s+`)
	}
	return regexp.MustCompile("(?s)" + strings.Join(patterns, ".*"))
}
