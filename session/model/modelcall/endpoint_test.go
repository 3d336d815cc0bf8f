package modelcall

import (
	"testing"

	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/session/model"
	"github.com/lockstep/lockstep/workflows/agent"
)

func TestASpecAloneCannotSendTheKeyToAnotherHost(t *testing.T) {
	t.Setenv("MAKER_KEY", "the-key")
	provider := model.Provider{BaseURL: "https://maker.example/v1", BaseURLVariable: "MAKER_URL", KeyVariables: []string{"MAKER_KEY"}, Keyless: true}
	cfg, err := config.Parse("config.yaml", []byte("network: {allow: [maker.example, other.example, localhost, 127.0.0.1]}"))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ spec, variable, key string }{
		{"", "", "the-key"},
		{"https://MAKER.example/v2", "", "the-key"},
		{"", "https://other.example/v1", "the-key"},
		{"https://other.example/v1", "https://other.example", "the-key"},
		{"http://127.0.0.1:8080/v1", "", "the-key"},
		{"http://localhost:8080/v1", "", "the-key"},
		{"https://other.example/v1", "", ""},
		{"http://maker.example/v1", "", ""},
		{"https://other.example:8443/v1", "https://other.example", ""},
	} {
		t.Setenv("MAKER_URL", c.variable)
		if got, err := endpointOf(provider, &agent.Spec{BaseURL: c.spec}, cfg); err != nil || got.key != c.key {
			t.Errorf("%+v gets the key %q: %v", c, got.key, err)
		}
	}
}
