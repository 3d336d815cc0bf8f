package mockmodel

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
)

// write sends the reply, as a stream if the request asks for one.
func write(w http.ResponseWriter, format format, request Request, reply Reply) {
	reply.InputTokens = cmp.Or(reply.InputTokens, 100)
	reply.OutputTokens = cmp.Or(reply.OutputTokens, 20)
	if reply.TooLong {
		reply.Status = http.StatusBadRequest
	}
	if reply.NoRetry {
		w.Header().Set("X-Should-Retry", "false")
	}
	var answer any
	if reply.Status != 0 {
		answer = format.failure(&reply, w.Header())
	} else {
		answer = format.reply(request, reply)
	}
	if reply.Body != "" {
		answer = json.RawMessage(reply.Body)
	}

	body := encode(answer)
	status := cmp.Or(reply.Status, http.StatusOK)
	contentType := "text/event-stream"
	switch {
	case request.Stream && reply.Status == 0:
		body = formatEvents(format.events(request, decodeObject(body)))
	case request.Stream && reply.FailsInStream:
		events := format.events(request, decodeObject(encode(format.reply(request, reply))))
		body = formatEvents(append(events[:len(events)/2], format.errorEvent(decodeObject(body))))
		status = http.StatusOK
	default:
		contentType = "application/json"
	}

	w.Header().Set("Content-Type", contentType)
	// With the length announced, a client can tell that a body was truncated.
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	if reply.Truncated {
		body = body[:len(body)/2]
	}
	_, _ = w.Write([]byte(body))
}

// event is a server-sent event. Its name may be empty.
type event struct{ name, data string }

// dataEvent returns an event with no name.
func dataEvent(data object) event { return event{data: encode(data)} }

// typedEvent returns an event whose data repeats its name in the field "type".
func typedEvent(name string, data object) event {
	return event{name: name, data: encode(with(data, object{"type": name}))}
}

func formatEvents(events []event) string {
	var text strings.Builder
	for _, e := range events {
		if e.name != "" {
			text.WriteString("event: " + e.name + "\n")
		}
		text.WriteString("data: " + e.data + "\n\n")
	}
	return text.String()
}

// pieces splits a text in two, so that a client has to join its deltas. It returns no empty piece.
func pieces(text string) []string {
	runes := []rune(text)
	switch len(runes) {
	case 0:
		return nil
	case 1:
		return []string{text}
	}
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}
