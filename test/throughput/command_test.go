package throughput_test

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// commandLine measures the dibs command on copies of a pair's databases, which no server has open.
type commandLine struct {
	pair    *pair
	program dibstest.Program
	engine  dibstest.Engine
}

func (c commandLine) grant(b *testing.B) { c.compare(b, "--cpu", "1") }
func (c commandLine) join(b *testing.B)  { c.compare(b, "H100:2", "--wait", longWait, "--detach") }

// compare runs dibs reserve 11 times on each copy. Nobody polls the copy's waiters, so it has only a short life.
func (c commandLine) compare(b *testing.B, args ...string) {
	const samples = 11
	var empty, busy []time.Duration
	for b.Loop() {
		emptyCopy := c.copyOf(b, c.pair.empty)
		busyCopy := c.copyOf(b, c.pair.busy)
		for range samples {
			busy = append(busy, c.reserve(b, busyCopy, args))
			empty = append(empty, c.reserve(b, emptyCopy, args))
		}
		left := queueLength(b, connectWith(b, connect.Settings{Database: busyCopy}))
		if left < len(c.pair.workload.waiters) {
			b.Fatalf("the samples took so long that only %d waiters are left in the copy", left)
		}
	}
	reportMedians(b, empty, busy)
}

func (c commandLine) copyOf(b *testing.B, f *fleet) string {
	var backup bytes.Buffer
	_, err := store.Backup(b.Context(), f.server.database, &backup)
	check(b, err)
	database := c.engine.Database(b)
	_, err = store.Restore(b.Context(), database, bytes.NewReader(backup.Bytes()))
	check(b, err)
	return database
}

// reserve times one dibs reserve.
func (c commandLine) reserve(b *testing.B, database string, args []string) time.Duration {
	start := time.Now()
	c.run(b, database, append([]string{"reserve", "--ttl", "1h"}, args...)...)
	return time.Since(start)
}

func (c commandLine) run(b *testing.B, database string, args ...string) {
	cmd := exec.CommandContext(b.Context(), string(c.program), args...)
	cmd.Env = []string{connect.EnvDatabase + "=" + database, connect.EnvProject + "=" + bystander}
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("dibs %s: %v\n%s", strings.Join(args, " "), err, output)
	}
}
