package config

import (
	"cmp"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/internal/yamltree"
)

// Allows reports whether a URL is HTTP or HTTPS, at a host in network.allow. An entry with no port allows any.
func (c *Config) Allows(target *url.URL) bool {
	host, port := hostAndPort(target)
	return c != nil && port != "" && slices.ContainsFunc(c.Network, func(entry string) bool {
		allowed, allowedPort := splitEntry(entry)
		return allowed == host && (allowedPort == "" || allowedPort == port)
	})
}

// HeadersFor returns the headers for a URL's host, with their ${NAME} references not yet filled in.
// The headers are secret, so an entry without a port matches only HTTPS on port 443: a caller must not
// be able to have them sent unencrypted.
func (c *Config) HeadersFor(target *url.URL) map[string]string {
	host, port := hostAndPort(target)
	for _, entry := range slices.Sorted(maps.Keys(c.Headers)) {
		if name, allowedPort := splitEntry(entry); name == host && cmp.Or(allowedPort, "443") == port && (port != "443" || target.Scheme == "https") {
			return c.Headers[entry]
		}
	}
	return nil
}

// hostAndPort returns a URL's host in lower case, and its port. The port is "" unless the scheme is
// HTTP or HTTPS.
func hostAndPort(target *url.URL) (host, port string) {
	if usual := map[string]string{"http": "80", "https": "443"}[target.Scheme]; usual != "" {
		port = cmp.Or(target.Port(), usual)
	}
	return strings.ToLower(target.Hostname()), port
}

// splitEntry splits an entry of network.allow. The port is "" if it has none.
func splitEntry(entry string) (host, port string) {
	if host, port, err := net.SplitHostPort(entry); err == nil {
		return host, port
	}
	return strings.Trim(entry, "[]"), ""
}

func (c *Config) readNetwork(network *yamltree.Node) *Error {
	var hosts []*yamltree.Node
	err := eachField(network, "network", []string{"allow", "headers"}, func(key, v *yamltree.Node) *Error {
		if key.Text == "allow" {
			return c.readHosts(v)
		}
		c.Headers = map[string]map[string]string{}
		return eachField(v, "network.headers", nil, func(host, v *yamltree.Node) *Error {
			hosts = append(hosts, host)
			return c.readHeaders(strings.ToLower(host.Text), v)
		})
	})
	if err != nil {
		return err
	}
	for _, host := range hosts {
		name, port := splitEntry(host.Text)
		if !c.Allows(&url.URL{Scheme: "https", Host: net.JoinHostPort(name, port)}) {
			return errorAt(host.Position, "network.headers names %q, which is not in network.allow; add it there", host.Text)
		}
	}
	return nil
}

func (c *Config) readHeaders(host string, headers *yamltree.Node) *Error {
	c.Headers[host] = map[string]string{}
	return eachField(headers, "the headers of "+strconv.Quote(host), nil, func(name, v *yamltree.Node) *Error {
		if name.Text == "" || strings.Trim(strings.ToLower(name.Text), "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
			return errorAt(name.Position, "%q is not a header's name", name.Text)
		}
		if err := checkWord(v, "the header "+name.Text); err != nil {
			return err
		}
		c.Headers[host][name.Text] = v.Text
		return c.collectReferences(v)
	})
}

var envReference = regexp.MustCompile(`\$\{[A-Za-z_][A-Za-z0-9_]*\}`)

// ExpandReferences replaces each ${NAME} in a value from the config with the result of lookup.
func ExpandReferences(text string, lookup func(name string) string) string {
	return envReference.ReplaceAllStringFunc(text, func(found string) string { return lookup(found[2 : len(found)-1]) })
}

// collectReferences adds the environment variables that a value refers to to c.Secrets.
func (c *Config) collectReferences(v *yamltree.Node) *Error {
	rest := ExpandReferences(v.Text, func(name string) string {
		c.addSecret(name)
		return ""
	})
	if strings.Contains(rest, "$") {
		return errorAt(v.Position, "a $ here must begin a reference to the environment, written as ${NAME}")
	}
	return nil
}

func (c *Config) addSecret(name string) {
	if !slices.Contains(c.Secrets, name) {
		c.Secrets = append(c.Secrets, name)
	}
}

func (c *Config) readSecrets(v *yamltree.Node) *Error {
	items, err := readWords(v, "secrets")
	for _, item := range items {
		if whole := "${" + item.Text + "}"; envReference.FindString(whole) != whole {
			return errorAt(item.Position, "secrets lists the names of environment variables, such as GITHUB_TOKEN, and never their values")
		}
		c.addSecret(item.Text)
	}
	return err
}

func (c *Config) readHosts(v *yamltree.Node) *Error {
	items, err := readWords(v, "network.allow")
	for _, item := range items {
		if !isHost(item.Text) {
			return errorAt(item.Position, "%q is not a host; write a name or an address with an optional port, such as api.github.com or \"127.0.0.1:8080\", with no scheme, path or wildcard", item.Text)
		}
		c.Network = append(c.Network, strings.ToLower(item.Text))
	}
	return err
}

func isHost(text string) bool {
	if host, port, err := net.SplitHostPort(text); err == nil {
		if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
			return false
		}
		text = host
	}
	const nameLetters = "abcdefghijklmnopqrstuvwxyz0123456789.-_"
	return net.ParseIP(strings.Trim(text, "[]")) != nil || text != "" && strings.Trim(strings.ToLower(text), nameLetters) == ""
}
