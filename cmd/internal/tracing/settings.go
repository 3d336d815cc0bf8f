package tracing

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep/lockstep/internal/textfile"
)

// The values of OTEL_EXPORTER_OTLP_PROTOCOL.
const (
	protocolProtobuf = "http/protobuf"
	protocolJSON     = "http/json"
	protocolGRPC     = "grpc"
)

const (
	defaultTimeout      = 10 * time.Second
	maxCertificateBytes = 4 << 20
)

func getenv(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// otlpVariable returns OTEL_EXPORTER_OTLP_TRACES_<name>, or else OTEL_EXPORTER_OTLP_<name>.
func otlpVariable(name string) string {
	return cmp.Or(getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), getenv("OTEL_EXPORTER_OTLP_"+name))
}

func exporterName() string { return strings.ToLower(getenv("OTEL_TRACES_EXPORTER")) }

// exportEnabled reports whether the environment asks for spans.
func exportEnabled() bool {
	if strings.EqualFold(getenv("OTEL_SDK_DISABLED"), "true") || exporterName() == "none" {
		return false
	}
	return exporterName() != "" || otlpVariable("ENDPOINT") != ""
}

// settings are the OTLP variables that are checked here. The exporters could read them too, but they
// ignore an invalid value, and would then send to the default endpoint or without a key or certificate.
// They read the compression and the choice of JSON themselves.
type settings struct {
	protocol string
	endpoint *url.URL
	headers  map[string]string
	tls      *tls.Config
	timeout  time.Duration
}

func readSettings() (*settings, error) {
	s := &settings{protocol: cmp.Or(otlpVariable("PROTOCOL"), protocolProtobuf), timeout: defaultTimeout}
	if s.protocol != protocolProtobuf && s.protocol != protocolJSON && s.protocol != protocolGRPC {
		return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_PROTOCOL is %q; set it to http/protobuf, http/json or grpc", s.protocol)
	}
	if milliseconds, err := strconv.ParseUint(otlpVariable("TIMEOUT"), 10, 31); err == nil && milliseconds > 0 {
		s.timeout = time.Duration(milliseconds) * time.Millisecond
	}
	var err error
	s.endpoint, err = readEndpoint(s.protocol)
	if err != nil {
		return nil, err
	}
	s.headers, err = readHeaders()
	if err != nil {
		return nil, err
	}
	// The exporters drop a user and password from the URL.
	if password, ok := s.endpoint.User.Password(); ok {
		s.headers["authorization"] = "Basic " + base64.StdEncoding.EncodeToString([]byte(s.endpoint.User.Username()+":"+password))
	}
	s.tls, err = readTLSConfig()
	if err != nil {
		return nil, err
	}
	return s, nil
}

// readEndpoint returns the collector's URL. Its scheme is http or https, for gRPC too.
func readEndpoint(protocol string) (*url.URL, error) {
	text := otlpVariable("ENDPOINT")
	switch {
	case protocol != protocolGRPC:
		text = cmp.Or(text, "http://localhost:4318")
	case text == "":
		text = "http://localhost:4317"
	case strings.Contains(text, "://"):
	case strings.EqualFold(otlpVariable("INSECURE"), "true"):
		text = "http://" + text
	default:
		text = "https://" + text
	}
	endpoint, err := url.Parse(text)
	if err != nil || endpoint.Host == "" || endpoint.Scheme != "http" && endpoint.Scheme != "https" {
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT is not a URL; write it as http://localhost:4318")
	}
	if endpoint.RawQuery != "" {
		return nil, errors.New("OTEL_EXPORTER_OTLP_ENDPOINT has a query, which cannot be sent; put a key in OTEL_EXPORTER_OTLP_HEADERS")
	}
	// The common variable is a base URL, and the one for traces is the complete URL.
	if protocol != protocolGRPC && getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" {
		endpoint.Path = strings.TrimSuffix(endpoint.Path, "/") + "/v1/traces"
	}
	return endpoint, nil
}

// readHeaders returns the headers by their names in lower case.
func readHeaders() (map[string]string, error) {
	headers := map[string]string{}
	for pair := range strings.FieldsFuncSeq(otlpVariable("HEADERS"), func(r rune) bool { return r == ',' }) {
		name, escaped, found := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		if !found || err != nil || name == "" || strings.ContainsAny(name, " :") {
			return nil, errors.New("OTEL_EXPORTER_OTLP_HEADERS cannot be read; write it as name=value,name=value")
		}
		headers[strings.ToLower(name)] = value
	}
	return headers, nil
}

func readTLSConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if file := otlpVariable("CERTIFICATE"); file != "" {
		text, err := textfile.Read(file, maxCertificateBytes)
		if err != nil {
			return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_CERTIFICATE cannot be read: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		added := config.RootCAs.AppendCertsFromPEM(text)
		if !added {
			return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_CERTIFICATE names %s, which is not a PEM file of certificates", file)
		}
	}
	if file := otlpVariable("CLIENT_CERTIFICATE"); file != "" {
		pair, err := tls.LoadX509KeyPair(file, otlpVariable("CLIENT_KEY"))
		if err != nil {
			return nil, fmt.Errorf("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and its key cannot be read: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
