// Package peer carries the traffic between a cluster's nodes: Raft's own messages, and the calls that are forwarded
// to the leader. Both use TLS 1.3 on one port, and each side proves that it holds the deployment's key. Both sides
// present the same certificate, whose key is derived from the shared key, so there is nothing to issue or renew.
//
// Start with [NewCredentials]. The package must never hand out a connection whose other side has not proved the key.
//
// This package is not part of the promised API.
package peer

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math/big"
	"net"
	"strings"
	"time"

	"github.com/lockstep/lockstep/trace"
)

// Protocol is what a connection is for.
type Protocol string

// These are the protocols, as ALPN names them.
const (
	Raft  Protocol = "lockstep-raft/1"
	Calls Protocol = "lockstep-calls/1"
)

const (
	forPeers trace.Purpose = "peer"
	// domain is never looked up. The TLS server name is a name under it that encodes the [Route].
	domain         = ".lockstep.invalid"
	connectTimeout = 3 * time.Second
)

// Route names the two ends of a connection, and their cluster. Each is letters and digits, or empty.
type Route struct{ From, To, Cluster string }

func (r Route) serverName() string { return "n" + r.From + "-" + r.To + "-" + r.Cluster + "n" + domain }

func routeOf(serverName string) (r Route) {
	label := strings.TrimSuffix(strings.TrimPrefix(serverName, "n"), "n"+domain)
	if parts := strings.Split(label, "-"); len(parts) == 3 {
		r = Route{parts[0], parts[1], parts[2]}
	}
	return r
}

// Credentials prove that a process holds the deployment's key.
type Credentials struct{ config *tls.Config }

// NewCredentials derives the credentials from the deployment's keys.
func NewCredentials(keys *trace.Keys) (Credentials, error) {
	key := ed25519.NewKeyFromSeed(keys.MAC(forPeers, []byte("tls")))
	template := &x509.Certificate{SerialNumber: big.NewInt(1), DNSNames: []string{"*" + domain},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC), KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}}
	der, err := x509.CreateCertificate(nil, template, template, key.Public(), key)
	if err != nil {
		return Credentials{}, err
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		return Credentials{}, err
	}
	trusted := x509.NewCertPool()
	trusted.AddCert(leaf)
	return Credentials{&tls.Config{MinVersion: tls.VersionTLS13, RootCAs: trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}}, SessionTicketsDisabled: true}}, nil
}

// ErrOtherKey means that the other side could not prove that it holds the key.
var ErrOtherKey = errors.New("the server there is not a node, or has another --key-file")

// DialError means that a connection was never established, so nothing was sent.
type DialError struct {
	Address string
	Cause   error
}

func (u DialError) Error() string { return fmt.Sprintf("cannot reach %s: %v", u.Address, u.Cause) }

func (u DialError) Unwrap() error { return u.Cause }

// Dial connects to a node. Any error is a [DialError].
func (c Credentials) Dial(ctx context.Context, address string, protocol Protocol, route Route) (net.Conn, error) {
	config := c.config.Clone()
	config.ServerName = route.serverName()
	config.NextProtos = []string{string(protocol)}
	conn, err := (&tls.Dialer{NetDialer: &net.Dialer{Timeout: connectTimeout}, Config: config}).DialContext(ctx, "tcp", address)
	if err == nil {
		return plainConn{conn}, nil
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch failed, ok := errors.AsType[*net.OpError](err); {
	case untrusted || notTLS:
		err = ErrOtherKey
	case ok && failed.Op == "remote error": // another TLS server, such as a node's --http
		err = fmt.Errorf("the server there does not accept calls from nodes (%w); name a node's --raft-address", failed.Err)
	case ok:
		err = failed.Err
	}
	return nil, DialError{address, err}
}

// plainConn hides the TLS connection from net/http, which would reject an ALPN protocol that it does not know.
type plainConn struct{ net.Conn }
