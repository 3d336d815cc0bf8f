package modelcall

import (
	"cmp"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/lockstep/lockstep/enforcement/workspace"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/model"
	"github.com/lockstep/lockstep/workflows/agent"
)

// placeholderKey is given to an SDK that requires a key, and would otherwise read one from the environment. It is
// never sent.
const placeholderKey = "-"

// endpoint is where a turn goes, and with what credentials.
type endpoint struct {
	base, key string
	// headers are the config's headers for that host.
	headers map[string]string
	// keyHint tells the user how to provide a key for the host.
	keyHint string
}

// endpointOf chooses the URL and the credentials for a spec, and checks them against the config.
func endpointOf(provider model.Provider, spec *agent.Spec, cfg *config.Config) (e endpoint, err error) {
	envURL := strings.TrimSpace(os.Getenv(provider.BaseURLVariable))
	e.base = cmp.Or(spec.BaseURL, envURL, provider.BaseURL)
	target, err := url.Parse(e.base)
	if err != nil || target.Hostname() == "" || target.User != nil || target.RawQuery != "" {
		return e, connector.Errorf(connector.InvalidArgument, "%s is not a plain URL. Set it to one with no password or query, or unset it.", provider.BaseURLVariable)
	}
	if !cfg.Allows(target) {
		return e, connector.Errorf(connector.Forbidden, "The agent %s would reach %s, which is not in network.allow. Add it in %s, and run `lockstep trust`.",
			spec.ID, target.Host, config.Path)
	}
	e.headers = map[string]string{}
	for name, template := range cfg.HeadersFor(target) {
		e.headers[name], err = workspace.ExpandEnv(template)
		if err != nil {
			return e, connector.Errorf(noKey, "The headers for %s cannot be made: %v.", target.Host, err)
		}
	}
	// Send the key only to a host that the operator chose. A spec may come from anywhere, and network.allow also
	// lists hosts that are only meant to be read from.
	isDefaultHost := sameOrigin(target, provider.BaseURL)
	variables := strings.Join(provider.KeyVariables, " or ")
	if isDefaultHost || sameOrigin(target, envURL) || isLoopback(target.Hostname()) {
		for _, variable := range provider.KeyVariables {
			e.key = cmp.Or(e.key, strings.TrimSpace(os.Getenv(variable)))
		}
		e.keyHint = "Set " + variables + " where lockstepd runs."
	} else {
		e.keyHint = fmt.Sprintf("A spec alone cannot send %s to %s: set %s to its URL too, or give it a key under network.headers in %s.",
			variables, target.Host, provider.BaseURLVariable, config.Path)
	}
	switch {
	case e.key != "":
	case len(e.headers) == 0 && (isDefaultHost || !provider.Keyless):
		return e, connector.Errorf(noKey, "The agent %s needs a key. %s", spec.ID, e.keyHint)
	case !provider.Keyless:
		e.key = placeholderKey
	}
	return e, nil
}

func sameOrigin(target *url.URL, base string) bool {
	other, err := url.Parse(base)
	return err == nil && other.Scheme == target.Scheme && strings.EqualFold(other.Host, target.Host)
}

func isLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return address.IsLoopback() || strings.EqualFold(host, "localhost")
}
