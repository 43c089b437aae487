package store_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// envWriteTo makes the test binary a process that writes once to a database.
const envWriteTo = "STORE_TEST_WRITE_TO"

func TestMain(m *testing.M) {
	if location := os.Getenv(envWriteTo); location == "" {
		m.Run()
	} else if err := writeOnce(context.Background(), location); err != nil {
		log.Fatal(err)
	}
}

// writeOnce waits for its input to end, so that many can set off together.
func writeOnce(ctx context.Context, location string) error {
	fmt.Println()
	if _, err := io.ReadAll(os.Stdin); err != nil {
		return err
	}
	db, err := store.Open(ctx, location, store.Options{})
	if err != nil {
		return err
	}
	defer db.Close()
	tx, err := db.Begin(ctx)
	if err != nil {
		return err
	}
	tx.Append(claim(fmt.Sprint(os.Getpid())))
	fmt.Print(db.Identity())
	return tx.Commit(ctx)
}

func TestProcessesThatMeetOnANewDatabaseCreateItOnce(t *testing.T) {
	dibstest.EachEngine(t, func(t *testing.T, engine dibstest.Engine) {
		const count = 12
		location := engine.Database(t)
		gate, opener, err := os.Pipe()
		check(t, err)
		defer gate.Close()
		processes, outputs := make([]*exec.Cmd, count), make([]io.Reader, count)
		for i := range processes {
			processes[i] = exec.CommandContext(t.Context(), os.Args[0])
			processes[i].Env = append(os.Environ(), envWriteTo+"="+location)
			processes[i].Stdin, processes[i].Stderr = gate, new(bytes.Buffer)
			outputs[i] = must(processes[i].StdoutPipe())(t)
			check(t, processes[i].Start())
			must(outputs[i].Read(make([]byte, 1)))(t)
		}
		check(t, opener.Close())

		identities := string(must(io.ReadAll(io.MultiReader(outputs...)))(t))
		for _, process := range processes {
			if err := process.Wait(); err != nil {
				t.Errorf("%v: %s", err, process.Stderr)
			}
		}
		db := open(t, location, store.Options{})
		expect(t, identities, strings.Repeat(db.Identity(), count))
		expect(t, len(names(t, db.Reader)), count)
	})
}
