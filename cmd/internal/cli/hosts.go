package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep/lockstep/cmd/internal/terminal"
	"github.com/lockstep/lockstep/cmd/internal/usage"
	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/session"
)

const localHost = "local"

// teamHosts are those that only lockstepd links.
var teamHosts = []string{"dbos", "raft"}

// Host is a team's host as the command line knows it.
type Host struct {
	Name string
	// Flags are taken by every command, and ServeFlags by serve alone. Either may be nil.
	Flags, ServeFlags *pflag.FlagSet
	// Choose is called once the flags are parsed. Only a server, unlike a command that soon exits, is serving.
	Choose func(serving bool) (session.Host, error)
	// OwnKey, if set, is asked when no key is given. It returns the path of one that the storage keeps, or "".
	// Without it, the home's key is used.
	OwnKey func(mayMake bool) (path string, made bool, err error)
	// Command, if set, makes a command that only this host has.
	Command func(Kit) *cobra.Command
}

// Kit is what the other commands share with a host's own.
type Kit struct {
	Key   func() ([]byte, error)
	Print func(data any, text string) error
	Table func(rows ...[]string) string
	Takes func(least, most int) cobra.PositionalArgs
}

// hostChoice is where the command line says that sessions are kept.
type hostChoice struct {
	name, keyFile string
	serving       bool
	// checkKey, if set, may refuse a team's key before the host is opened with it.
	checkKey func(key []byte) error
}

func (a *app) addHostFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.host.name, "host", localHost, "where sessions are kept: local or, in lockstepd, "+strings.Join(teamHosts, " or "))
	if len(a.program.Hosts) > 0 {
		flags.StringVar(&a.host.keyFile, "key-file", "", "the `file` with the key that a team's servers share (default $LOCKSTEP_KEY_FILE)")
	}
	serve, _, _ := root.Find([]string{"serve"})
	for _, host := range a.program.Hosts {
		flags.AddFlagSet(host.Flags)
		serve.Flags().AddFlagSet(host.ServeFlags)
		if host.Command != nil {
			command := host.Command(Kit{func() ([]byte, error) { return a.readKey(host, false) }, a.term.Print, terminal.Table, usage.Args})
			command.GroupID = serve.GroupID
			root.AddCommand(command)
		}
	}
}

func (a *app) linked(name string) (Host, bool) {
	i := slices.IndexFunc(a.program.Hosts, func(host Host) bool { return host.Name == name })
	if i < 0 {
		return Host{}, false
	}
	return a.program.Hosts[i], true
}

// checkHost comes before the flags are parsed, since those of a host that is not linked are unknown.
func (a *app) checkHost(args []string) error {
	for i, arg := range args {
		name, named := strings.CutPrefix(arg, "--host=")
		if arg == "--" {
			break
		} else if arg == "--host" && i+1 < len(args) {
			name = args[i+1]
			named = true
		}
		if _, linked := a.linked(name); !named || linked || name == localHost {
			continue
		}
		if slices.Contains(teamHosts, name) {
			return fmt.Errorf("--host %s needs lockstepd, which has the same commands and links the team hosts", name)
		}
		return fmt.Errorf("%q is no host; use %s, %s", name, localHost, strings.Join(teamHosts, " or "))
	}
	return nil
}

// chooseHost sets a team's host and its key, if the command line names one.
func (a *app) chooseHost(options *session.Options) (err error) {
	for _, other := range a.program.Hosts {
		if flag := firstGiven(other.Flags, other.ServeFlags); flag != "" && other.Name != a.host.name {
			return fmt.Errorf("--%s goes with --host %s", flag, other.Name)
		}
	}
	host, team := a.linked(a.host.name)
	if !team {
		if a.host.keyFile != "" {
			return fmt.Errorf("--key-file goes with --host %s; a home has its own key", strings.Join(teamHosts, " or "))
		}
		if len(a.program.Hosts) > 0 && os.Getenv("LOCKSTEP_KEY_FILE") != "" {
			a.term.Notef("$LOCKSTEP_KEY_FILE is set, but this uses the local home. For a team's storage, add --host %s.", strings.Join(teamHosts, " or "))
		}
		return nil
	}
	options.Host, err = host.Choose(a.host.serving)
	if err != nil {
		return err
	}
	options.Key, err = a.readKey(host, true)
	if err == nil && a.host.checkKey != nil {
		err = a.host.checkKey(options.Key)
	}
	return err
}

func (a *app) readKey(host Host, mayMake bool) (key []byte, err error) {
	source := "--key-file"
	path := a.host.keyFile
	if path == "" {
		source = "$LOCKSTEP_KEY_FILE"
		path = os.Getenv("LOCKSTEP_KEY_FILE")
	}
	if path == "" && host.OwnKey != nil {
		var made bool
		path, made, err = host.OwnKey(mayMake)
		if err != nil {
			return nil, err
		}
		source = "the node's key"
		if made {
			a.term.Notef("No --key-file was given, so a key was made: %s. Keep a copy elsewhere, since no backup restores without it.", path)
		}
	}
	if path == "" && host.OwnKey == nil {
		path, err = a.homeKey()
		if err != nil {
			return nil, err
		}
		source = "the home's key"
		a.term.Notef("No --key-file was given, so the key is %s. Give every other server a copy, and keep it from agents.", path)
	}
	if path == "" {
		return nil, fmt.Errorf("--host %s needs --key-file or $LOCKSTEP_KEY_FILE, with the key that all of its servers share. "+
			"For a new deployment, run `(umask 077; openssl rand -hex 32 > lockstep.key)` and add `--key-file lockstep.key`", host.Name)
	}
	key, err = textfile.ReadBytes(path, terminal.MaxSetupBytes)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return key, nil
}

// homeKey gives the path of the home's key, which opening the home makes.
func (a *app) homeKey() (string, error) {
	local, err := session.Open(context.Background(), session.Options{Home: a.home})
	if err != nil {
		return "", err
	}
	return filepath.Join(local.Home(), "key"), local.Close()
}

func firstGiven(sets ...*pflag.FlagSet) (name string) {
	for _, set := range sets {
		if set != nil {
			set.VisitAll(func(flag *pflag.Flag) {
				if flag.Changed && name == "" {
					name = flag.Name
				}
			})
		}
	}
	return name
}
