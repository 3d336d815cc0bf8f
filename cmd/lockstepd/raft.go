package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep/lockstep/cmd/internal/cli"
	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft"
	"github.com/lockstep/lockstep/session/hoststate"
)

func init() {
	options := raft.Options{Visiting: true}
	flags := pflag.NewFlagSet("raft", pflag.ContinueOnError)
	serveFlags := pflag.NewFlagSet("raft", pflag.ContinueOnError)
	flags.StringVar(&options.Dir, "data-dir", "", "with --host raft, the `folder` in which a node keeps the sessions")
	flags.StringSliceVar(&options.Peers, "peers", nil, "with --host raft, the `addresses` of the cluster's nodes, separated by commas")
	serveFlags.StringVar(&options.Address, "raft-address", "", "the `address`, as host:port, at which the other nodes reach this one")
	serveFlags.StringVar(&options.Listen, "raft-listen", "", "the `address` to listen on for the other nodes, if it differs from --raft-address")
	hosts = append(hosts, cli.Host{Name: "raft", Flags: flags, ServeFlags: serveFlags,
		Choose: func(serving bool) (host.Opener, error) {
			options.Visiting = !serving
			return raft.Host(options), nil
		},
		Rekey: func(_ context.Context, rekey host.Rekey, newKey []byte) error {
			return raft.Rekey(options.Dir, rekey, newKey, hoststate.Factory{})
		},
		AfterRekey: "Do the same for each other node's directory, and then start every node",
		StoredKey:  func(mayCreate bool) (string, bool, error) { return options.LocalKey(mayCreate) }, //nolint:gocritic // a method value would copy the options before the flags are parsed
		Command:    func(helpers cli.Helpers) *cobra.Command { return cluster{helpers, &options}.command() }})
}

// cluster implements the cluster command, which manages the nodes of a Raft cluster.
type cluster struct {
	cli.Helpers
	options *raft.Options
}

func (c cluster) command() *cobra.Command {
	cmd := &cobra.Command{Use: "cluster", Short: "List a Raft cluster's nodes, remove one, or recover from the loss of most", Args: usage.Args(0, 0),
		RunE: c.withKey(c.status)}
	var confirmed bool
	recovery := &cobra.Command{Use: "recover", Short: "Make a stopped node a new cluster of one, when a majority is permanently lost", Args: usage.Args(0, 0),
		RunE: c.withKey(func(_ *cobra.Command, key []byte, _ []string) error { return c.recover(key, confirmed) })}
	recovery.Flags().BoolVarP(&confirmed, "yes", "y", false, "give up whatever only the other nodes had")
	cmd.AddCommand(recovery,
		&cobra.Command{Use: "status", Short: "List the nodes, with their roles and how far behind each is", Args: usage.Args(0, 0), RunE: c.withKey(c.status)},
		&cobra.Command{Use: "remove NODE", Short: "Remove the node with this id or address", Args: usage.Args(1, 1), RunE: c.withKey(c.remove)})
	return cmd
}

// withKey wraps a command that needs the cluster's key.
func (c cluster) withKey(run func(cmd *cobra.Command, key []byte, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		key, err := c.ReadKey()
		if err != nil {
			return err
		}
		return run(cmd, key, args)
	}
}

func (c cluster) status(cmd *cobra.Command, key []byte, _ []string) error {
	members, err := raft.Members(cmd.Context(), *c.options, key, hoststate.Factory{})
	if len(members) == 0 {
		return err
	}
	rows := [][]string{{"NODE", "ADDRESS", "ROLE", "STATE"}}
	for _, m := range members {
		state := "up to date"
		switch {
		case m.Problem != "":
			state = m.Problem
		case m.Damaged > 0:
			state = fmt.Sprintf("damaged sessions: %d; replace its directory", m.Damaged)
		case m.Behind > 0:
			state = fmt.Sprintf("behind by %d", m.Behind)
		}
		rows = append(rows, []string{m.ID, m.Address, m.Role, state})
	}
	printErr := c.Term.Print(map[string]any{"nodes": members}, terminal.Table(rows...))
	return errors.Join(printErr, err)
}

func (c cluster) remove(cmd *cobra.Command, key []byte, args []string) error {
	removed, err := raft.Remove(cmd.Context(), *c.options, key, hoststate.Factory{}, args[0])
	if err != nil {
		return err
	}
	return c.Term.Print(removed, fmt.Sprintf("Removed %s at %s. Stop it, and delete its directory, which holds the sessions.", removed.ID, removed.Address))
}

func (c cluster) recover(key []byte, confirmed bool) error {
	switch {
	case c.options.Dir == "":
		return errors.New("recover needs --data-dir, the directory of the node that is left")
	case !confirmed:
		return errors.New("this gives up whatever only the other nodes had, and they cannot come back as they are; if a majority is permanently lost, pass --yes")
	}
	if err := raft.Recover(c.options.Dir, key, hoststate.Factory{}); err != nil {
		return err
	}
	return c.Term.Print(map[string]any{"recovered": c.options.Dir}, "The node is now a cluster of one. Start it; others join it with --peers and an empty --data-dir.")
}
