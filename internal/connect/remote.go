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
	// mostIdle keeps a connection for each of Terraform's parallel operations.
	mostIdle = 64
)

// checkEndpoint never repeats the endpoint, which may hold a password.
func checkEndpoint(endpoint string) error {
	const title = "Invalid endpoint"
	u, err := url.Parse(endpoint)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return invalid("endpoint", title, "An endpoint is the URL of a dibs server, such as https://dibs.example.com:7419. A SQLite path or a postgres:// URL belongs in database.")
	case u.User != nil || strings.ContainsAny(endpoint, "?#"):
		return invalid("endpoint", title, "An endpoint has no user, password, query or fragment. Give the credential as token.")
	case strings.HasSuffix(strings.TrimRight(u.Path, "/"), "/v1"):
		return invalid("endpoint", title, "An endpoint is the URL below which /v1 lies. Remove /v1 from its end.")
	}
	return nil
}

func remote(caFile string) (*http.Transport, error) {
	roots, err := trusting(caFile)
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: connectTimeout, ResponseHeaderTimeout: replyTimeout,
		IdleConnTimeout: idleTimeout, MaxIdleConnsPerHost: mostIdle,
	}, err
}

// trusting is the system's roots and those in a file. With no file it is nil, which means the system's.
func trusting(caFile string) (*x509.CertPool, error) {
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
		return nil, invalid("ca_file", title, caFile+" holds no certificate. It should be PEM, with a line -----BEGIN CERTIFICATE-----.")
	}
	return roots, nil
}

func invalid(setting, summary, detail string) error {
	return api.Problems{{Field: api.Root.Field(setting), Summary: summary, Detail: detail}}.Err()
}
