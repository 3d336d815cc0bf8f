package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

func TestACancelledCallGetsNoReply(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.write(w.models+"/idle.yaml", "id: idle\nactivities: [{id: rest, wait_for: never}]\n")
	index := w.serve().start("idle", nil).view.Session
	cmd := w.command(w.serveArguments()...)
	in := must(cmd.StdinPipe())
	out := json.NewDecoder(must(cmd.StdoutPipe()))
	w.check(cmd.Start())
	defer func() { _ = cmd.Wait() }()
	defer in.Close()
	exchange := func(want string, lines ...string) {
		t.Helper()
		must(fmt.Fprintln(in, strings.Join(lines, "\n")))
		var reply struct{ ID json.RawMessage }
		w.check(out.Decode(&reply))
		if string(reply.ID) != want {
			t.Fatalf("the reply is to %s, want %s", reply.ID, want)
		}
	}
	const cancel = `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%s}}`
	const ping = `{"jsonrpc":"2.0","id":3,"method":"ping"}`
	exchange("1", initializeRequest)
	exchange("3", fmt.Sprintf(`{"jsonrpc":"2.0","id":"two","method":"tools/call","params":{"name":"get_activity","arguments":{"session_index":%q,"wait":true}}}`, index),
		fmt.Sprintf(cancel, `"two"`), ping)
	exchange("3", fmt.Sprintf(cancel, "3"), ping) // too late, and so not for the id's next use
	w.check(in.Close())
	if extra := new(json.RawMessage); out.Decode(extra) != io.EOF {
		t.Errorf("the server also sent %s", *extra)
	}
}

func TestAnMCPSessionIsItsCallersAloneUntilItEnds(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	target := w.listen()
	mine := "Bearer " + w.token("agent")
	other := "Bearer " + w.token("agent")
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, target, strings.NewReader(initializeRequest)))
	request.Header = http.Header{"Authorization": {mine}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	w.check(err)
	w.check(response.Body.Close())
	id := response.Header.Get("Mcp-Session-Id")
	for i, c := range []struct {
		method, bearer, id string
		want               int
	}{
		{"POST", other, id, 404}, {"GET", other, id, 404}, {"DELETE", other, id, 404},
		{"GET", mine, "made-up", 404}, {"GET", mine, "", 405}, {"PUT", mine, id, 405},
		{"POST", mine, id, 200}, {"DELETE", mine, id, 200}, {"POST", mine, id, 404}, {"GET", mine, id, 404},
	} {
		if got := statusOf(t, c.method, target, `{"jsonrpc":"2.0","id":2,"method":"ping"}`, "Authorization", c.bearer, "Mcp-Session-Id", c.id); got != c.want {
			t.Errorf("request %d, a %s: status %d, want %d", i+1, c.method, got, c.want)
		}
	}
}

func TestAClientThatLooksForOAuthLearnsThatThereIsNone(t *testing.T) {
	t.Parallel()
	base := strings.TrimSuffix(newWorkspace(t).listen(), "/mcp")
	for _, route := range []string{"/.well-known/oauth-protected-resource/mcp", "/.well-known/oauth-authorization-server"} {
		if got := statusOf(t, http.MethodGet, base+route, ""); got != http.StatusNotFound {
			t.Errorf("%s: status %d", route, got)
		}
	}
}
