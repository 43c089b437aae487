package pgtest

import (
	"bufio"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	random "math/rand/v2"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

//go:embed supervise.sh
var supervise string

var errNotInstalled = errors.New("this test needs the PostgreSQL server (Debian's postgresql), " +
	"and initdb is not on PATH, in `pg_config --bindir` or under /usr/lib/postgresql")

// Server is a PostgreSQL with its default durability.
type Server struct {
	// Address is its host and port.
	Address string
	// Password is that of its one user, dibs.
	Password string

	dir        string
	supervisor *exec.Cmd
	commands   io.WriteCloser
	replies    *bufio.Scanner
	stderr     strings.Builder
}

// URL names the server's first database.
func (s *Server) URL() string {
	return "postgres://dibs:" + s.Password + "@" + s.Address + "/postgres?sslmode=disable"
}

// Crash ends the server with no checkpoint, so that it must recover from its log.
func (s *Server) Crash() error { return s.toggle() }

// Recover starts the server after a crash, and waits until it answers.
func (s *Server) Recover() error {
	if err := s.toggle(); err != nil {
		return err
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		err := execute(s.URL(), "SELECT 1")
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
			return fmt.Errorf("PostgreSQL did not start: %w\n%s", err, log)
		}
	}
}

func start() (*Server, error) {
	programs, err := findPrograms()
	if err != nil {
		return nil, err
	}
	s := &Server{Password: rand.Text()}
	if s.Address, err = FreeAddress(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "dibs-pgtest-"); err != nil {
		return nil, err
	}
	if err := s.startSupervisor(programs); err != nil {
		return nil, errors.Join(err, os.RemoveAll(s.dir))
	}
	if err := s.Recover(); err != nil {
		s.remove()
		return nil, err
	}
	return s, nil
}

func (s *Server) startSupervisor(programs string) error {
	password := filepath.Join(s.dir, "password")
	if err := os.WriteFile(password, []byte(s.Password), 0o600); err != nil {
		return err
	}
	owner, err := giveToNobody(s.dir, password)
	if err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(s.Address)
	s.supervisor = exec.Command("sh", "-c", supervise, "supervise", programs, port)
	s.supervisor.Dir = s.dir
	s.supervisor.Stderr = &s.stderr
	// In a process group of its own, it outlives an interrupt of the tests and can clean up.
	s.supervisor.SysProcAttr = &syscall.SysProcAttr{Credential: owner, Setpgid: true}
	if s.commands, err = s.supervisor.StdinPipe(); err != nil {
		return err
	}
	replies, err := s.supervisor.StdoutPipe()
	if err != nil {
		return err
	}
	s.replies = bufio.NewScanner(replies)
	if err := s.supervisor.Start(); err != nil {
		return err
	}
	return s.awaitReply()
}

// giveToNobody hands root's files to the user nobody, as PostgreSQL refuses to run as root.
func giveToNobody(paths ...string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	err = errors.Join(uidErr, gidErr)
	for _, path := range paths {
		err = errors.Join(err, os.Chown(path, uid, gid))
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, err
}

// toggle has the supervisor start the server if it is stopped, and crash it if it is running.
func (s *Server) toggle() error {
	if _, err := io.WriteString(s.commands, "\n"); err != nil {
		return err
	}
	return s.awaitReply()
}

func (s *Server) awaitReply() error {
	if s.replies.Scan() {
		return nil
	}
	err := s.supervisor.Wait()
	return errors.Join(fmt.Errorf("starting PostgreSQL: %s", &s.stderr), err)
}

func (s *Server) remove() {
	_ = s.commands.Close()
	_ = s.supervisor.Wait() // its status is that of the server that it ended
}

// findPrograms is the folder of initdb and postgres.
func findPrograms() (string, error) {
	candidates := []string{"initdb"}
	if dir, err := exec.Command("pg_config", "--bindir").Output(); err == nil {
		candidates = append(candidates, filepath.Join(strings.TrimSpace(string(dir)), "initdb"))
	}
	debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	slices.Reverse(debian)
	for _, candidate := range append(candidates, debian...) {
		if found, err := exec.LookPath(candidate); err == nil {
			found, err = filepath.EvalSymlinks(found)
			return filepath.Dir(found), err
		}
	}
	return "", errNotInstalled
}

// FreeAddress is a loopback address on which nothing listens. Its port is below
// those that the kernel hands out, so it stays free while its server restarts.
func FreeAddress() (address string, err error) {
	for range 100 {
		address = net.JoinHostPort("127.0.0.1", strconv.Itoa(10_000+random.N(22_000)))
		var listener net.Listener
		if listener, err = net.Listen("tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", err
}
