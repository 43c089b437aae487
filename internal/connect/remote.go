package connect

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

const (
	connectTimeout = 10 * time.Second
	// replyTimeout is how long one attempt waits for a server that may be long-polling, or waiting for the lock.
	replyTimeout = time.Minute
	// idleTimeout is below the server's, so that it is the client that closes an idle connection.
	idleTimeout = 90 * time.Second
	// maxIdleConnections keeps a connection for each of Terraform's parallel operations.
	maxIdleConnections = 64
)

// checkEndpoint refuses a URL that cannot be an endpoint. Its errors never quote the URL, which may hold a password.
func checkEndpoint(endpoint string) error {
	const title = "Invalid endpoint"
	u, err := url.Parse(endpoint)
	switch {
	case err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "":
		return invalid("endpoint", title,
			"An endpoint is the URL of a dibs server, such as https://dibs.example.com:7419. "+
				"A SQLite path or a postgres:// URL belongs in database.")
	case u.User != nil || strings.ContainsAny(endpoint, "?#"):
		return invalid("endpoint", title,
			"An endpoint has no user, password, query or fragment. Give the credential as token.")
	case strings.HasSuffix(strings.TrimRight(u.Path, "/"), "/v1"):
		return invalid("endpoint", title, "An endpoint is the URL below which /v1 lies. Remove /v1 from its end.")
	}
	return nil
}

func newRemoteTransport(caFile string) (*http.Transport, error) {
	roots, err := trustedRoots(caFile)
	if err != nil {
		return nil, err
	}
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:       &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: replyTimeout,
		IdleConnTimeout:       idleTimeout,
		MaxIdleConnsPerHost:   maxIdleConnections,
	}, nil
}

// trustedRoots returns the system's certificates and those in a file.
// With no file it returns nil, which to package tls means the system's.
func trustedRoots(caFile string) (*x509.CertPool, error) {
	const title = "Unusable CA file"
	if caFile == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(caFile)
	if err != nil {
		return nil, invalid("ca_file", title, err.Error()+". Give the path of a PEM file.")
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(pem), "\ufeff"))) {
		return nil, invalid("ca_file", title,
			caFile+" holds no certificate. It should be PEM, with a line -----BEGIN CERTIFICATE-----.")
	}
	return roots, nil
}

// invalid reports a problem with one setting, which is named as in [Settings]' JSON.
func invalid(setting, summary, detail string) error {
	return api.Problems{{Field: api.Root.Field(setting), Summary: summary, Detail: detail}}.Err()
}
