package api_test

import (
	"slices"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

func TestAPathIsAJSONPointerThatPeopleCanRead(t *testing.T) {
	for _, c := range []struct {
		path          api.Path
		pointer, text string
	}{
		{api.Root, "", ""},
		{api.Root.Parent(), "", ""},
		{
			api.Root.Field("requests").Index(0).Field("resources").Field("gpu"), "/requests/0/resources/gpu",
			"requests[0].resources.gpu",
		},
		{
			api.Root.Field("bundles").Index(2).Field("GPU/~/count"), "/bundles/2/GPU~1~0~1count",
			`bundles[2]["GPU/~/count"]`,
		},
		{api.Root.Field("labels").Field(""), "/labels/", `labels[""]`},
		{api.Root.Field("labels").Field("a\n"), "/labels/a\n", `labels["a\n"]`},
	} {
		if string(c.path) != c.pointer || c.path.String() != c.text {
			t.Errorf("got %q read as %s, want %q read as %s", string(c.path), c.path, c.pointer, c.text)
		}
	}
}

func FuzzAnyKeyIsOneStepOfAPath(f *testing.F) {
	f.Add("~1", "a/b")
	f.Add("", "~01/")
	f.Fuzz(func(t *testing.T, outer, inner string) {
		path := api.Root.Field(outer).Field(inner)
		if !slices.Equal(path.Steps(), []string{outer, inner}) || path.Parent() != api.Root.Field(outer) {
			t.Errorf("%q has the steps %q and the parent %q", string(path), path.Steps(), string(path.Parent()))
		}
	})
}
