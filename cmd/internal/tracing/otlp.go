package tracing

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// stateless is a client that has nothing to start or stop.
type stateless struct{}

func (stateless) Start(context.Context) error { return nil }
func (stateless) Stop(context.Context) error  { return nil }

// printer writes each batch as a line of OTLP's JSON.
type printer struct {
	stateless
	to io.Writer
}

func (p printer) UploadTraces(_ context.Context, spans []*tracepb.ResourceSpans) error {
	text, err := asJSON(&tracepb.TracesData{ResourceSpans: spans})
	if err == nil {
		_, err = p.to.Write(append(text, '\n'))
	}
	return err
}

// asJSON departs from protobuf's JSON as OTLP does: enums are numbers, and ids are hex.
func asJSON(message proto.Message) ([]byte, error) {
	text, err := protojson.MarshalOptions{UseEnumNumbers: true}.Marshal(message)
	ids := regexp.MustCompile(`("(?:traceId|spanId|parentSpanId)": *")([A-Za-z0-9+/=]+)`)
	return ids.ReplaceAllFunc(text, func(member []byte) []byte {
		parts := ids.FindSubmatch(member)
		id, _ := base64.StdEncoding.DecodeString(string(parts[2]))
		return fmt.Appendf(nil, "%s%x", parts[1], id)
	}), err
}

// collector speaks OTLP. It follows no redirect, which would take its headers elsewhere.
type collector struct {
	stateless
	protocol  string
	target    *url.URL
	header    http.Header
	gzip      bool
	timeout   time.Duration
	transport http.RoundTripper
}

func (c *collector) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	// On the wire, TracesData is the same as the export service's request.
	body, header, err := c.encode(&tracepb.TracesData{ResourceSpans: spans})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	for pause := 500 * time.Millisecond; ; pause *= 2 {
		asked, passing, err := c.send(ctx, body, header)
		if err == nil {
			return nil
		}
		if passing {
			select {
			case <-time.After(max(pause, asked)):
				continue
			case <-ctx.Done():
			}
		}
		return fmt.Errorf("the collector at %s: %w", c.target.Host, err)
	}
}

func (c *collector) encode(message proto.Message) (body []byte, header http.Header, err error) {
	header = c.header.Clone()
	encodingHeader := "Content-Encoding"
	marshal := proto.Marshal
	switch c.protocol {
	case overJSON:
		marshal = asJSON
		header.Set("Content-Type", "application/json")
	case overGRPC:
		encodingHeader = "Grpc-Encoding"
		header.Set("Content-Type", "application/grpc")
		header.Set("Te", "trailers")
	default:
		header.Set("Content-Type", "application/x-protobuf")
	}
	body, err = marshal(message)
	var compressed byte
	if c.gzip && err == nil {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, _ = packer.Write(body) // a buffer takes all
		err = packer.Close()
		body = packed.Bytes()
		compressed = 1
		header.Set(encodingHeader, "gzip")
	}
	if c.protocol == overGRPC {
		body = append(binary.BigEndian.AppendUint32([]byte{compressed}, uint32(len(body))), body...)
	}
	return body, header, err
}

// send tells whether a failure may pass, and how long the collector has asked to be left alone.
func (c *collector) send(ctx context.Context, body []byte, header http.Header) (asked time.Duration, passing bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.target.String(), bytes.NewReader(body))
	if err != nil {
		return 0, false, err
	}
	request.Header = header.Clone()
	if password, set := c.target.User.Password(); set {
		request.SetBasicAuth(c.target.User.Username(), password)
	}
	reply, err := c.transport.RoundTrip(request)
	if err != nil {
		return 0, true, err
	}
	defer reply.Body.Close()
	_, _ = io.Copy(io.Discard, io.LimitReader(reply.Body, 1<<20)) // the trailers follow it
	if reply.StatusCode >= http.StatusMultipleChoices {
		seconds, _ := strconv.ParseUint(reply.Header.Get("Retry-After"), 10, 16)
		later := []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}
		return time.Duration(seconds) * time.Second, slices.Contains(later, reply.StatusCode), fmt.Errorf("it answered %d", reply.StatusCode)
	}
	if status := cmp.Or(reply.Trailer.Get("Grpc-Status"), reply.Header.Get("Grpc-Status")); c.protocol == overGRPC && status != "0" {
		// Cancelled, deadline exceeded, aborted, out of range, unavailable and data loss, as OTLP lists them.
		return 0, slices.Contains([]string{"1", "4", "10", "11", "14", "15"}, status), fmt.Errorf("it answered with the gRPC status %.10q", status)
	}
	return 0, false, nil
}
