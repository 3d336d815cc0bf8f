package tracing

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/textfile"
)

const (
	overProtobuf = "http/protobuf"
	overJSON     = "http/json"
	overGRPC     = "grpc"
)

// setting is an OTLP exporter's variable, where the one for traces outranks the common one.
func setting(name string) string {
	return cmp.Or(variable("OTEL_EXPORTER_OTLP_TRACES_"+name), variable("OTEL_EXPORTER_OTLP_"+name))
}

// newCollector quotes no endpoint or header in its errors, since either may hold a key.
func newCollector() (c *collector, err error) {
	c = &collector{protocol: cmp.Or(setting("PROTOCOL"), overProtobuf), gzip: setting("COMPRESSION") == "gzip", timeout: 10 * time.Second}
	if c.protocol != overProtobuf && c.protocol != overJSON && c.protocol != overGRPC {
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q; set it to http/protobuf, http/json or grpc", c.protocol)
	}
	if milliseconds, err := strconv.ParseUint(setting("TIMEOUT"), 10, 31); err == nil && milliseconds > 0 {
		c.timeout = time.Duration(milliseconds) * time.Millisecond
	}
	c.target, err = targetFor(c.protocol)
	if err != nil {
		return nil, err
	}
	c.header, err = headers()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, ForceAttemptHTTP2: true}
	if c.protocol == overGRPC {
		transport.Protocols = new(http.Protocols)
		transport.Protocols.SetHTTP2(true)
		transport.Protocols.SetUnencryptedHTTP2(true)
	}
	c.transport = transport
	transport.TLSClientConfig, err = certificates()
	return c, err
}

func targetFor(protocol string) (*url.URL, error) {
	text := cmp.Or(setting("ENDPOINT"), "http://localhost:4318")
	if protocol == overGRPC {
		text = cmp.Or(setting("ENDPOINT"), "http://localhost:4317")
		switch {
		case strings.Contains(text, "://"):
		case strings.EqualFold(setting("INSECURE"), "true"):
			text = "http://" + text
		default:
			text = "https://" + text
		}
	}
	target, err := url.Parse(text)
	switch {
	case err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https":
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT is no URL; write it as http://localhost:4318")
	case protocol == overGRPC:
		target.Path = "/opentelemetry.proto.collector.trace.v1.TraceService/Export"
	case variable("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "":
		target.Path = strings.TrimSuffix(target.Path, "/") + "/v1/traces"
	}
	return target, nil
}

func headers() (http.Header, error) {
	header := http.Header{"User-Agent": {"lockstep"}}
	for pair := range strings.FieldsFuncSeq(setting("HEADERS"), func(r rune) bool { return r == ',' }) {
		name, escaped, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		name = strings.TrimSpace(name)
		if !found || err != nil || name == "" || strings.ContainsAny(name, " :") {
			return nil, errors.New("OTEL_EXPORTER_OTLP_HEADERS cannot be read; write it as name=value,name=value")
		}
		header.Set(name, value)
	}
	return header, nil
}

const maxCertificateBytes = 4 << 20

func certificates() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if file := setting("CERTIFICATE"); file != "" {
		text, err := textfile.Read(file, maxCertificateBytes)
		config.RootCAs = x509.NewCertPool()
		if err != nil || !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_CERTIFICATE names %s, which is no PEM file of certificates", file)
		}
	}
	if file := setting("CLIENT_CERTIFICATE"); file != "" {
		pair, err := tls.LoadX509KeyPair(file, setting("CLIENT_KEY"))
		if err != nil {
			return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and its key cannot be read: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
