package datasources_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }
