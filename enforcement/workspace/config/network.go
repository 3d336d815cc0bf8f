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
)

// Allows tells whether a URL is HTTP or HTTPS, at a host in network.allow. An entry with no port allows any.
func (c *Config) Allows(target *url.URL) bool {
	host, port := endpoint(target)
	return c != nil && port != "" && slices.ContainsFunc(c.Network, func(entry string) bool {
		allowed, only := splitEntry(entry)
		return allowed == host && (only == "" || only == port)
	})
}

// HeadersFor gives the headers for a URL's host, with their references not yet filled in. They are secret, so
// an entry with no port stands for HTTPS at its usual one: a caller must not be able to have them sent in the clear.
func (c *Config) HeadersFor(target *url.URL) map[string]string {
	host, port := endpoint(target)
	for _, entry := range slices.Sorted(maps.Keys(c.Headers)) {
		if name, only := splitEntry(entry); name == host && cmp.Or(only, "443") == port && (port != "443" || target.Scheme == "https") {
			return c.Headers[entry]
		}
	}
	return nil
}

// endpoint gives no port for a scheme that is not the web's.
func endpoint(target *url.URL) (host, port string) {
	if usual := map[string]string{"http": "80", "https": "443"}[target.Scheme]; usual != "" {
		port = cmp.Or(target.Port(), usual)
	}
	return strings.ToLower(target.Hostname()), port
}

func splitEntry(entry string) (host, port string) {
	if host, port, err := net.SplitHostPort(entry); err == nil {
		return host, port
	}
	return strings.Trim(entry, "[]"), ""
}

func (c *Config) readNetwork(network *value) *Error {
	var hosts []*value
	err := network.each("network", []string{"allow", "headers"}, func(key, v *value) *Error {
		if key.text == "allow" {
			return c.readHosts(v)
		}
		c.Headers = map[string]map[string]string{}
		return v.each("network.headers", nil, func(host, v *value) *Error {
			hosts = append(hosts, host)
			return c.readHeaders(strings.ToLower(host.text), v)
		})
	})
	for _, host := range hosts {
		name, port := splitEntry(host.text)
		if err == nil && !c.Allows(&url.URL{Scheme: "https", Host: net.JoinHostPort(name, port)}) {
			return host.errorf("network.headers names %q, which is not in network.allow; add it there", host.text)
		}
	}
	return err
}

func (c *Config) readHeaders(host string, headers *value) *Error {
	c.Headers[host] = map[string]string{}
	return headers.each("the headers of "+strconv.Quote(host), nil, func(name, v *value) *Error {
		if name.text == "" || strings.Trim(strings.ToLower(name.text), "abcdefghijklmnopqrstuvwxyz0123456789-_.") != "" {
			return name.errorf("%q is not a header's name", name.text)
		}
		if err := v.checkWord("the header " + name.text); err != nil {
			return err
		}
		c.Headers[host][name.text] = v.text
		return c.noteReferences(v)
	})
}

var reference = regexp.MustCompile(`\$\{[A-Za-z_][A-Za-z0-9_]*\}`)

// Fill replaces each ${NAME} in a text of the config with what lookup gives.
func Fill(text string, lookup func(name string) string) string {
	return reference.ReplaceAllStringFunc(text, func(found string) string { return lookup(found[2 : len(found)-1]) })
}

func (c *Config) noteReferences(v *value) *Error {
	rest := Fill(v.text, func(name string) string {
		c.noteSecret(name)
		return ""
	})
	if strings.Contains(rest, "$") {
		return v.errorf("a $ here must begin a reference to the environment, written as ${NAME}")
	}
	return nil
}

func (c *Config) noteSecret(name string) {
	if !slices.Contains(c.Secrets, name) {
		c.Secrets = append(c.Secrets, name)
	}
}

func (c *Config) readSecrets(v *value) *Error {
	items, err := v.words("secrets")
	for _, item := range items {
		if whole := "${" + item.text + "}"; reference.FindString(whole) != whole {
			return item.errorf("secrets lists the names of environment variables, such as GITHUB_TOKEN, and never their values")
		}
		c.noteSecret(item.text)
	}
	return err
}

func (c *Config) readHosts(v *value) *Error {
	items, err := v.words("network.allow")
	for _, item := range items {
		if !isHost(item.text) {
			return item.errorf("%q is not a host; write a name or an address with an optional port, such as api.github.com or \"127.0.0.1:8080\", with no scheme, path or wildcard", item.text)
		}
		c.Network = append(c.Network, strings.ToLower(item.text))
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
