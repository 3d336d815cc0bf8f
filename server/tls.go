package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/lockstep/lockstep/internal/filestamp"
)

// certificate is a pair of files that is read again when either changes, so that a renewal needs no restart.
type certificate struct {
	certFile, keyFile string

	mu     sync.Mutex
	stamps [2]filestamp.Stamp
	loaded *tls.Certificate
}

// tlsConfig returns nil if the options do not ask for TLS.
func (o HTTPOptions) tlsConfig() (*tls.Config, error) {
	if o.CertFile == "" && o.KeyFile == "" {
		return nil, nil
	}
	if o.CertFile == "" || o.KeyFile == "" {
		return nil, errors.New("--tls-cert and --tls-key go together")
	}
	c := &certificate{certFile: o.CertFile, keyFile: o.KeyFile}
	if _, err := c.get(nil); err != nil {
		return nil, fmt.Errorf("cannot use %s with %s: %w; both must be PEM, and the key the certificate's", o.CertFile, o.KeyFile, err)
	}
	return &tls.Config{GetCertificate: c.get, MinVersion: tls.VersionTLS12}, nil
}

// get returns the current certificate. It keeps the last good pair while a renewal has written only one of the files.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	stamps := [2]filestamp.Stamp{filestamp.Of(os.Stat(c.certFile)), filestamp.Of(os.Stat(c.keyFile))}
	if c.loaded != nil && stamps == c.stamps {
		return c.loaded, nil
	}
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err != nil && c.loaded == nil {
		return nil, err
	}
	if err == nil {
		c.loaded = &pair
		c.stamps = stamps
	}
	return c.loaded, nil
}
