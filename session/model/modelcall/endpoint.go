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

// standIn is the key of an SDK that must have one, and would otherwise take it from the environment. It is never sent.
const standIn = "-"

// endpoint is where a turn goes, and with what credentials.
type endpoint struct {
	base, key string
	// headers are the config's for that host.
	headers map[string]string
	// advice says how to give the host a key.
	advice string
}

func endpointOf(provider model.Provider, spec *agent.Spec, cfg *config.Config) (e endpoint, err error) {
	chosen := strings.TrimSpace(os.Getenv(provider.BaseURLVariable))
	e.base = cmp.Or(spec.BaseURL, chosen, provider.BaseURL)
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
		e.headers[name], err = workspace.Fill(template)
		if err != nil {
			return e, connector.Errorf(noKey, "The headers for %s cannot be made: %v.", target.Host, err)
		}
	}
	// A spec may come from anywhere, and network.allow also lists hosts that are only to be read.
	own := sameOrigin(target, provider.BaseURL)
	variables := strings.Join(provider.KeyVariables, " or ")
	if own || sameOrigin(target, chosen) || isLoopback(target.Hostname()) {
		for _, variable := range provider.KeyVariables {
			e.key = cmp.Or(e.key, strings.TrimSpace(os.Getenv(variable)))
		}
		e.advice = "Set " + variables + " where lockstepd runs."
	} else {
		e.advice = fmt.Sprintf("A spec alone cannot send %s to %s: set %s to its URL too, or give it a key under network.headers in %s.",
			variables, target.Host, provider.BaseURLVariable, config.Path)
	}
	switch {
	case e.key != "":
	case len(e.headers) == 0 && (own || !provider.Keyless):
		return e, connector.Errorf(noKey, "The agent %s needs a key. %s", spec.ID, e.advice)
	case !provider.Keyless:
		e.key = standIn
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
