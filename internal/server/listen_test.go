package server_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/server"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestAFaultyStartSaysWhyAndLeavesNoDatabase(t *testing.T) {
	t.Parallel()
	certFile, keyFile := dibstest.Certificate(t)
	taken := strings.TrimPrefix(newSite(t).URL, "http://")
	for phrase, config := range map[string]server.Config{
		"--insecure-http":      {Listen: "0.0.0.0:0"},
		"plain HTTP":           {Listen: ":0"},
		"HOST:PORT":            {Listen: "7419"},
		"another address":      {Listen: taken},
		"Give both":            {TLSCert: certFile},
		"PEM files":            {TLSCert: keyFile, TLSKey: certFile},
		"no client could send": {AdminToken: "two words"},
	} {
		config.Database = filepath.Join(t.TempDir(), "dibs.db")
		_, err := server.Start(t.Context(), config)
		dibstest.ExpectError(t, err, api.Invalid, phrase)
		if _, err := os.Stat(config.Database); err == nil {
			t.Errorf("%+v left a database", config)
		}
	}
}

func TestARenewedCertificateIsServedWithoutARestart(t *testing.T) {
	t.Parallel()
	certFile, keyFile := dibstest.Certificate(t)
	s := newSite(t, func(c *server.Config) { c.TLSCert, c.TLSKey = certFile, keyFile })
	newCert, newKey := dibstest.Certificate(t)
	old, renewed := trusting(t, certFile), trusting(t, newCert)
	handshake := func(config *tls.Config) {
		t.Helper()
		s.clock.Advance(time.Minute)
		dialer := tls.Dialer{Config: config}
		conn, err := dialer.DialContext(t.Context(), "tcp", strings.TrimPrefix(s.URL, "https://"))
		must(t, err)
		must(t, conn.Close())
	}
	handshake(old)
	must(t, os.Rename(newCert, certFile))
	handshake(old) // half a renewal is no certificate
	must(t, os.Rename(newKey, keyFile))
	handshake(renewed)
}

func trusting(t *testing.T, certFile string) *tls.Config {
	pem, err := os.ReadFile(certFile)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(pem)
	return &tls.Config{RootCAs: roots}
}

// announce sends the headers of a write, and waits to be asked for its body.
func announce(s *site, secret string, length int) (conn net.Conn, status func() int) {
	conn, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", strings.TrimPrefix(s.URL, "http://"))
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	const headers = "POST /v1/projects HTTP/1.1\r\nHost: dibs\r\nAuthorization: Bearer %s\r\n" +
		"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n"
	_, err = fmt.Fprintf(conn, headers, secret, length)
	must(s.t, err)
	replies := bufio.NewReader(conn)
	return conn, func() int {
		response, err := http.ReadResponse(replies, nil)
		must(s.t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
}

func TestABodyIsNotReadWithoutATokenOrPastTheLimit(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	if _, status := announce(s, "wrong", api.MaxBodyBytes); status() != http.StatusUnauthorized {
		t.Error("a stranger was not refused at once")
	}
	if _, status := announce(s, adminSecret, api.MaxBodyBytes+1); status() != http.StatusRequestEntityTooLarge {
		t.Error("a body past the limit was not refused at once")
	}
}

func TestShutdownReleasesLongPollsAndFinishesWrites(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const body = `{"name":"ml"}`
	conn, status := announce(s, adminSecret, len(body))
	if got := status(); got != http.StatusContinue {
		t.Fatalf("got %d", got)
	}
	answers, closed := follow(s.admin, ""), make(chan error)
	go func() { closed <- s.Close() }()
	select {
	case poll := <-answers:
		poll.is(http.StatusOK).shows(`"items":[]`, `"next_cursor":"0"`)
	case <-time.After(10 * time.Second):
		t.Fatal("the long poll goes on")
	}
	_, err := io.WriteString(conn, body)
	must(t, err)
	if got := status(); got != http.StatusCreated {
		t.Errorf("the write in progress got %d", got)
	}
	must(t, <-closed)
	s.another().admin.get("/v1/projects").shows(`"ml"`)
}
