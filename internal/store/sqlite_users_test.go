//go:build unix

package store_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// These ids need no accounts. The two users have their own primary groups, and share teamGroup.
const (
	ownerID     = 60001
	colleagueID = 60002
	teamGroup   = 60000

	envUserID       = "STORE_TEST_USER_ID"
	envUserDatabase = "STORE_TEST_USER_DATABASE"
)

// init turns the test binary into a process of another user, when [startUser] has started it.
func init() {
	id, err := strconv.Atoi(os.Getenv(envUserID))
	if err != nil {
		return
	}
	syscall.Umask(0o002)
	if err := errors.Join(syscall.Setgroups([]int{teamGroup}), syscall.Setgid(id), syscall.Setuid(id)); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
	obeyCommands(context.Background(), os.Getenv(envUserDatabase))
	os.Exit(0)
}

// obeyCommands reads commands from standard input, and answers each with one line.
func obeyCommands(ctx context.Context, path string) {
	var db *store.Store
	for commands := bufio.NewScanner(os.Stdin); commands.Scan(); {
		verb, name, _ := strings.Cut(commands.Text(), " ")
		answer := "ok"
		var err error
		switch verb {
		case "open":
			db, err = store.Open(ctx, path, store.Options{})
		case "close":
			err = db.Close()
		case "write":
			err = writeClaim(ctx, db, name)
		case "list":
			answer, err = listClaims(ctx, db.Reader)
		case "list-after-pause":
			err = db.Snapshot(ctx, func(view store.Reader) error {
				before, _ := listClaims(ctx, view)
				fmt.Println(before)
				commands.Scan()
				answer, err = listClaims(ctx, view)
				return err
			})
		case "reopen-for-ever":
			fmt.Println(answer)
			for {
				if db, err := store.Open(ctx, path, store.Options{}); err == nil {
					_ = db.Close()
				}
			}
		case "backup":
			_, err = store.Backup(ctx, path, io.Discard)
		}
		if err != nil {
			answer = err.Error()
		}
		fmt.Println(answer)
	}
}

func writeClaim(ctx context.Context, db *store.Store, name string) error {
	tx, err := db.Begin(ctx)
	if err != nil {
		return err
	}
	tx.Append(claim(name))
	return tx.Commit(ctx)
}

func listClaims(ctx context.Context, view store.Reader) (string, error) {
	records, err := view.List(ctx, store.Listing{Kind: api.KindReservation, Limit: 100})
	var names []string
	for _, record := range records {
		names = append(names, record.Name)
	}
	return "[" + strings.Join(names, " ") + "]", err
}

// user is a running process with another user id and umask 002.
type user struct {
	t        *testing.T
	commands io.Writer
	answers  *bufio.Scanner
}

func startUser(t *testing.T, id int, path string) user {
	t.Helper()
	process := exec.CommandContext(t.Context(), os.Args[0])
	process.Env = append(os.Environ(), envUserID+"="+strconv.Itoa(id), envUserDatabase+"="+path)
	process.Stderr = os.Stderr
	commands := must(process.StdinPipe())(t)
	answers := must(process.StdoutPipe())(t)
	check(t, process.Start())
	t.Cleanup(func() { _ = process.Wait() }) // The end of the test's context has killed it.
	return user{t, commands, bufio.NewScanner(answers)}
}

// ask sends a command, and checks that the answer contains a text.
func (u user) ask(command, want string) {
	u.t.Helper()
	must(fmt.Fprintln(u.commands, command))(u.t)
	u.answers.Scan()
	if got := u.answers.Text(); !strings.Contains(got, want) {
		u.t.Fatalf("%s: got %q, want %q", command, got, want)
	}
}

// do sends commands that must succeed.
func (u user) do(commands ...string) {
	u.t.Helper()
	for _, command := range commands {
		u.ask(command, "ok")
	}
}

// sharedDatabase has the owner create a database, with the claim "a", in a setgid folder of the team.
func sharedDatabase(t *testing.T) (path string, owner, colleague user) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("only root can start processes as two other users")
	}
	folder := t.TempDir()
	if err := os.Chown(folder, ownerID, teamGroup); err != nil {
		t.Skipf("this user namespace has no other users: %v", err)
	}
	check(t, os.Chmod(filepath.Dir(folder), 0o755))
	check(t, os.Chmod(folder, 0o775|fs.ModeSetgid))

	path = filepath.Join(folder, "dibs.db")
	owner = startUser(t, ownerID, path)
	owner.do("open", "write a", "close")
	return path, owner, startUser(t, colleagueID, path)
}

func expectOnlyTheDatabase(t *testing.T, path string) {
	t.Helper()
	expect(t, must(filepath.Glob(path+"*"))(t), []string{path})
}

func TestTwoUsersShareADatabaseInASetgidFolder(t *testing.T) {
	t.Parallel()
	path, owner, colleague := sharedDatabase(t)

	colleague.do("open")
	colleague.ask("list", "[a]")
	owner.do("open", "write b", "close")
	colleague.do("write c", "close")

	owner.do("open")
	owner.ask("list", "[a b c]")
	owner.do("close")
	expectOnlyTheDatabase(t, path)
}

func TestAUserWhoMayOnlyReadLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	path, owner, colleague := sharedDatabase(t)
	check(t, os.Chmod(path, 0o644))

	colleague.do("backup", "open")
	colleague.ask("list", "[a]")
	colleague.ask("write x", "Database not writable")
	expectOnlyTheDatabase(t, path)

	// The reader follows the owner's writes, both after the owner has closed the database and while it is open.
	owner.do("open", "write b", "close")
	colleague.ask("list", "[a b]")
	owner.do("open", "write c")
	colleague.ask("list", "[a b c]")
	colleague.ask("write x", "Database not writable")
	owner.do("close")
	colleague.ask("list", "[a b c]")
	colleague.do("backup", "close")

	owner.do("open", "write d", "close")
	expectOnlyTheDatabase(t, path)
}

func TestAUserWhoMayOnlyReadNeverSeesAMixOfTwoStates(t *testing.T) {
	t.Parallel()
	path, owner, colleague := sharedDatabase(t)
	check(t, os.Chmod(path, 0o644))

	colleague.do("open")
	colleague.ask("list-after-pause", "[a]")
	owner.do("open", "write b", "close")
	colleague.ask("go on", "changed while it was being read")
	colleague.ask("list", "[a b]")
}

func TestAUserWhoMayOnlyReadNeverMakesTheOwnersWriteFail(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has the lock that this needs")
	}
	path, owner, colleague := sharedDatabase(t)
	check(t, os.Chmod(path, 0o644))

	colleague.do("reopen-for-ever")
	for i := range 50 {
		owner.do("open", "write "+strconv.Itoa(i), "close")
	}
}

func TestLogFilesOfAnotherUserAreNamed(t *testing.T) {
	t.Parallel()
	path, owner, _ := sharedDatabase(t)
	for _, suffix := range []string{"-wal", "-shm"} {
		check(t, os.WriteFile(path+suffix, nil, 0o644))
		check(t, os.Chown(path+suffix, colleagueID, teamGroup))
	}
	owner.do("open")
	owner.ask("write b", "remove "+path+"-wal and "+path+"-shm")
}
