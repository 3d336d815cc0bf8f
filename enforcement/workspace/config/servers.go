package config

import (
	"net/url"
	"strconv"

	"github.com/lockstep/lockstep/internal/yamltree"
)

// Server is an MCP server that workflows may call: a program, or else a URL.
type Server struct {
	// Command has no timeout, and its Env may hold references.
	Command Command
	URL     string
	// Tools are the only ones that may be called; nil for all.
	Tools []string
}

// readServers reads the "mcp" section. The network must have been read, since a server's URL must be
// allowed.
func (c *Config) readServers(servers *yamltree.Node) *Error {
	c.Servers = map[string]Server{}
	return eachField(servers, "mcp", nil, func(name, v *yamltree.Node) *Error {
		what := "the MCP server " + strconv.Quote(name.Text)
		var server Server
		err := eachField(v, what, []string{"run", "dir", "env", "url", "tools"}, func(key, v *yamltree.Node) *Error {
			return c.readServerKey(&server, what, key.Text, v)
		})
		switch runs := len(server.Command.Argv) > 0 && server.Command.Argv[0] != ""; {
		case err != nil:
			return err
		case runs == (server.URL != ""):
			return errorAt(name.Position, "%s needs either run, a list such as [npx, some-server], or url", what)
		case !runs && (server.Command.Dir != "" || server.Command.Env != nil):
			return errorAt(name.Position, "%s has a url, so dir and env do nothing; put its token under network.headers", what)
		}
		c.Servers[name.Text] = server
		return nil
	})
}

func (c *Config) readServerKey(server *Server, what, key string, v *yamltree.Node) (err *Error) {
	switch key {
	case "run":
		server.Command.Argv, err = readArgv(what, v)
	case "dir":
		server.Command.Dir, err = readDir(v)
	case "env":
		server.Command.Env, err = readEnv(v)
		if err != nil {
			return err
		}
		return eachField(v, "env", nil, func(_, v *yamltree.Node) *Error { return c.collectReferences(v) })
	case "url":
		if target, parseErr := url.Parse(v.Text); parseErr != nil || target.User != nil || !c.Allows(target) {
			return errorAt(v.Position, "the url of %s must be http or https, with no password, at a host in network.allow", what)
		}
		server.URL = v.Text
	case "tools":
		var items []*yamltree.Node
		items, err = readWords(v, "tools")
		server.Tools = []string{}
		for _, item := range items {
			server.Tools = append(server.Tools, item.Text)
		}
	}
	return err
}
