package server_test

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/server"
	"github.com/lockstep/lockstep/session/model"
	"github.com/lockstep/lockstep/workflows/agent"
)

// withModel makes the server run agents on a fake model that returns these replies in order, and sends nothing anywhere.
func (s *testServer) withModel(replies ...agent.Reply) *testServer {
	s.options.Providers = []model.Provider{{Name: "openai", BaseURL: s.origin, Keyless: true, KeyVariables: []string{"LOCKSTEP_TEST_KEY"},
		Call: func(_ context.Context, request model.Request) (agent.Reply, error) {
			reply := replies[len(request.Turns)]
			reply.Stop = agent.Finished
			reply.Message = "{}"
			reply.InputTokens = 10_000
			reply.OutputTokens = 2_000
			return reply, nil
		}}}
	s.Setenv("LOCKSTEP_TEST_KEY", "a-key-for-no-one")
	file := filepath.Join(s.options.Workspace, config.Path)
	s.check(os.MkdirAll(filepath.Dir(file), 0o700))
	s.check(os.WriteFile(file, []byte(`network: {allow: ["`+strings.TrimPrefix(s.origin, "http://")+`"]}`), 0o600))
	s.check(s.service.TrustConfig(s.Context(), s.options.Workspace, must(workspace.Inspect(s.options.Workspace))))
	s.serve(server.HTTPOptions{})
	s.service.Work()
	return s
}

// waitForText loads a page until it contains the text.
func (c testClient) waitForText(path, wantText string) reply {
	c.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if page := c.open(path).text(); strings.Contains(page.body, wantText) || time.Now().After(deadline) {
			return page.want(200, wantText)
		}
	}
}

func TestASessionsPageShowsAnAgentsTurnsWithTokensAndSpend(t *testing.T) {
	calling := func(text, name, arguments string) agent.Reply {
		return agent.Reply{Text: text, Turn: agent.Turn{Calls: []agent.Call{{ID: "1", Name: name, Arguments: arguments}}}}
	}
	s := newTestServer(t).withModel(
		calling("I will look around first.", "fs_read", `{"path": "."}`),
		calling("", "fs_write", `{"path": "CHANGELOG.md", "text": "Renamed the flag."}`),
		agent.Reply{Text: "The changelog <b>has</b> it."})
	r := s.agent.start("changelog", "Note the renamed flag")
	s.approver.waitForText("/inbox", "CHANGELOG.md")
	s.approver.open(r.path("")).text().want(200, "Model turns 2 Tokens 24,000 Spend 0.1200",
		"The agent at Note the change took turn 1 and asked for fs_read · any · 10,000 tokens in, 2,000 out · spent 0.0600 I will look around first.", "The call to fs_read was refused")

	s.approver.submit(r.path("/answer"), url.Values{"checkpoint": {"note"}, "visit": {strconv.FormatInt(r.visit(), 10)}, "option": {"approve"}}).want(303)
	s.approver.waitForText(r.path(""), "The session is completed").want(200, "Model turns 3 Tokens 36,000 Spend 0.1800 Replay Matches",
		"fs:write returned", "bytes", "The changelog <b>has</b> it.", "finished · 3 turns · 36,000 tokens")
	s.approver.open("/workflows/changelog").text().want(200, "Model turns 3 Tokens 36,000 Spend 0.1800", "Note the change 1 ")
}
