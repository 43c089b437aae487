package server

import (
	"crypto/tls"
	"log/slog"
	"sync"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// rereadInterval is how long a certificate is used before its files are read again.
const rereadInterval = time.Minute

// certificateFiles serves whatever certificate its files hold, so that a renewal needs no restart.
type certificateFiles struct {
	certFile, keyFile string
	log               *slog.Logger
	now               func() time.Time

	mu      sync.Mutex
	current *tls.Certificate
	readAt  time.Time
}

// tlsConfig loads the certificate. It returns nil for plain HTTP.
func (c Config) tlsConfig() (*tls.Config, error) {
	const title = "Unusable certificate"
	if c.TLSCert == "" && c.TLSKey == "" {
		return nil, nil
	}
	if c.TLSCert == "" || c.TLSKey == "" {
		return nil, api.Errorf(api.Invalid, title, "Give both --tls-cert and --tls-key.")
	}
	files := &certificateFiles{certFile: c.TLSCert, keyFile: c.TLSKey, log: c.Log, now: c.Now}
	if files.now == nil {
		files.now = time.Now
	}
	if err := files.read(); err != nil {
		return nil, api.Errorf(api.Invalid, title,
			"%v. --tls-cert and --tls-key name PEM files of a certificate and its private key.", err)
	}
	return &tls.Config{GetCertificate: files.get, MinVersion: tls.VersionTLS12}, nil
}

// read loads the files. If that fails, the certificate read earlier stays in use.
func (f *certificateFiles) read() error {
	f.readAt = f.now()
	certificate, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
	if err != nil {
		return err
	}
	f.current = &certificate
	return nil
}

func (f *certificateFiles) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.now().Sub(f.readAt) >= rereadInterval {
		if err := f.read(); err != nil {
			f.log.Warn("keeping the certificate read earlier", "error", err)
		}
	}
	return f.current, nil
}
