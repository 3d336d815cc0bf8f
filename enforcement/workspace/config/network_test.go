package config_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/enforcement/workspace/workspacetest"
)

const networkConfig = `
mcp:
  desk: {run: [desk], env: {KEY: "${DESK_KEY}"}, tools: [find]}
  docs: {url: "https://api.test/mcp"}
network:
  headers:
    API.test: {Authorization: "Bearer ${API_KEY}"}
    "ledger.test:8080": {X-Team: blue}
  allow: [api.test, "ledger.test:8080", "safe.test:443", "[::1]"]
secrets: [DEPLOY_KEY]
`

// No request is made here: the config only compares names.
func TestWhichURLsAreAllowedAndGetHeaders(t *testing.T) {
	cfg := parse(networkConfig)
	for text, want := range map[string][2]bool{
		"https://Api.Test/x":       {true, true},
		"https://api.test:443":     {true, true},
		"http://api.test":          {true, false},
		"http://api.test:443":      {true, false},
		"https://api.test:8443":    {true, false},
		"http://ledger.test:8080":  {true, true},
		"http://ledger.test":       {false, false},
		"https://safe.test":        {true, false},
		"http://safe.test":         {false, false},
		"http://[::1]:9":           {true, false},
		"ftp://api.test":           {false, false},
		"https://x.api.test":       {false, false},
		"https://api.test@b.test/": {false, false},
	} {
		target := workspacetest.Must(url.Parse(text))
		if got := [2]bool{cfg.Allows(target), cfg.HeadersFor(target) != nil}; got != want {
			t.Errorf("%s: allowed and given headers are %v, want %v", text, got, want)
		}
	}
	if secrets := slices.Sorted(slices.Values(cfg.Secrets)); !slices.Equal(secrets, []string{"API_KEY", "DEPLOY_KEY", "DESK_KEY"}) {
		t.Errorf("the secrets are %q", secrets)
	}
	for _, shown := range []string{`api.test gets Authorization: "Bearer ${API_KEY}"`, "desk: [desk] (run as you)", `with KEY="${DESK_KEY}"`, "only [find]", "api.test/mcp"} {
		if !strings.Contains(cfg.Describe(), shown) {
			t.Errorf("a person is not shown %s in\n%s", shown, cfg.Describe())
		}
	}
}

func TestErrorsInTheNetworkAndServerSections(t *testing.T) {
	for text, wantMessage := range map[string]string{
		"network: {headers: {a.test: {A: b}}}":                     "not in network.allow",
		"network: {allow: a.test, headers: {a.test: {A: $TOKEN}}}": "${NAME}",
		"network: {allow: a.test, headers: {a.test: {A B: c}}}":    "header's name",
		"mcp: {a: {url: 'https://a.test'}}":                        "network.allow",
		"mcp: {a: {tools: [b]}}":                                   "either run",
		"mcp: {a: {command: b}}":                                   `did you mean "run"`,
		"secrets: [ghp-123]":                                       "never their values",
	} {
		if _, err := config.Parse("c.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), wantMessage) {
			t.Errorf("%s: got %v, want %s", text, err, wantMessage)
		}
	}
}
