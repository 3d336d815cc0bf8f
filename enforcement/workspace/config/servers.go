package config

import (
	"net/url"
	"strconv"
)

// Server is an MCP server that workflows may call: a program, or else a URL.
type Server struct {
	// Command has no timeout, and its Env may hold references.
	Command Command
	URL     string
	// Tools are the only ones that may be called; nil for all.
	Tools []string
}

// readServers comes after the network is read, since a server's URL must be allowed.
func (c *Config) readServers(servers *value) *Error {
	c.Servers = map[string]Server{}
	return servers.each("mcp", nil, func(name, v *value) *Error {
		what := "the MCP server " + strconv.Quote(name.text)
		var server Server
		err := v.each(what, []string{"run", "dir", "env", "url", "tools"}, func(key, v *value) *Error {
			return c.readServerKey(&server, what, key.text, v)
		})
		switch runs := len(server.Command.Argv) > 0 && server.Command.Argv[0] != ""; {
		case err != nil:
			return err
		case runs == (server.URL != ""):
			return name.errorf("%s needs either run, a list such as [npx, some-server], or url", what)
		case !runs && (server.Command.Dir != "" || server.Command.Env != nil):
			return name.errorf("%s has a url, so dir and env do nothing; put its token under network.headers", what)
		}
		c.Servers[name.text] = server
		return nil
	})
}

func (c *Config) readServerKey(server *Server, what, key string, v *value) (err *Error) {
	switch key {
	case "run":
		server.Command.Argv, err = readArgv(what, v)
	case "dir":
		server.Command.Dir, err = readDir(v)
	case "env":
		server.Command.Env, err = readEnv(v)
		if err == nil {
			err = v.each("env", nil, func(_, v *value) *Error { return c.noteReferences(v) })
		}
	case "url":
		if target, fault := url.Parse(v.text); fault != nil || target.User != nil || !c.Allows(target) {
			return v.errorf("the url of %s must be http or https, with no password, at a host in network.allow", what)
		}
		server.URL = v.text
	case "tools":
		var items []*value
		items, err = v.words("tools")
		server.Tools = []string{}
		for _, item := range items {
			server.Tools = append(server.Tools, item.text)
		}
	}
	return err
}
