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
	"github.com/lockstep/lockstep/internal/textfile"
	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/host"
)

const localHost = "local"

// teamHosts are the names of the hosts that only lockstepd links.
var teamHosts = []string{"dbos", "raft"}

// Host describes to the command line a place where a team's sessions can be stored.
type Host struct {
	Name string
	// Flags are added to every command, and ServeFlags only to serve. Either may be nil.
	Flags, ServeFlags *pflag.FlagSet
	// Choose returns the host, once the flags are parsed. serving is true for the serve command, and false for
	// commands that exit soon.
	Choose func(serving bool) (host.Opener, error)
	// StoredKey is optional, and is called when the user names no key. It returns the path of a key that the host's
	// storage holds, or "". If StoredKey is nil, the home's key is used.
	StoredKey func(mayCreate bool) (path string, created bool, err error)
	// Rekey replaces the secret, after Choose. newKey is the text of the new key's file. AfterRekey begins the sentence
	// that tells the operator to start the servers.
	Rekey      func(ctx context.Context, rekey host.Rekey, newKey []byte) error
	AfterRekey string
	// Command is optional, and builds a command that only this host has.
	Command func(Helpers) *cobra.Command
}

// Helpers is what a host's own command needs from the rest of the command line.
type Helpers struct {
	Term *terminal.Terminal
	// ReadKey returns the key that the team's servers share.
	ReadKey func() ([]byte, error)
}

// hostFlags holds the flags that say where sessions are stored.
type hostFlags struct {
	name, keyFile string
	serving       bool
	// writes is set by a command that stores something, and so may set up empty storage under a key that the user names.
	writes bool
	// checkKey is optional. It can reject a team's key before the host is opened with it.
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
			command := host.Command(Helpers{Term: a.term, ReadKey: func() ([]byte, error) { return a.readKey(host, false) }})
			command.GroupID = serve.GroupID
			root.AddCommand(command)
		}
	}
}

// linkedHost returns the team host of that name, if this binary links it.
func (a *app) linkedHost(name string) (Host, bool) {
	i := slices.IndexFunc(a.program.Hosts, func(host Host) bool { return host.Name == name })
	if i < 0 {
		return Host{}, false
	}
	return a.program.Hosts[i], true
}

// checkHost rejects a --host that this binary does not link. It runs before the flags are parsed, because the
// parser would only report that host's flags as unknown.
func (a *app) checkHost(args []string) error {
	for i, arg := range args {
		if arg == "--" {
			break
		}
		name, isHostFlag := strings.CutPrefix(arg, "--host=")
		if arg == "--host" && i+1 < len(args) {
			name = args[i+1]
			isHostFlag = true
		}
		_, isLinked := a.linkedHost(name)
		if !isHostFlag || isLinked || name == localHost {
			continue
		}
		if slices.Contains(teamHosts, name) {
			return fmt.Errorf("--host %s needs lockstepd, which has the same commands and links the team hosts", name)
		}
		return fmt.Errorf("%q is not a host; use %s, %s", name, localHost, strings.Join(teamHosts, " or "))
	}
	return nil
}

// chooseHost sets the host and its key in options, if the command line names a team host.
func (a *app) chooseHost(options *session.Options) (err error) {
	for _, other := range a.program.Hosts {
		if flag := firstChangedFlag(other.Flags, other.ServeFlags); flag != "" && other.Name != a.host.name {
			return fmt.Errorf("--%s goes with --host %s", flag, other.Name)
		}
	}
	host, isTeamHost := a.linkedHost(a.host.name)
	if !isTeamHost {
		if a.host.keyFile != "" {
			return fmt.Errorf("--key-file goes with --host %s; a home has its own key", strings.Join(teamHosts, " or "))
		}
		if len(a.program.Hosts) > 0 && os.Getenv("LOCKSTEP_KEY_FILE") != "" {
			a.term.Notef("$LOCKSTEP_KEY_FILE is set, but this uses the local home. For a team's storage, add --host %s.", strings.Join(teamHosts, " or "))
		}
		return nil
	}
	open, err := host.Choose(a.host.serving)
	if err != nil {
		return err
	}
	options.Host = open
	if !a.host.maySetUp() {
		options.Host = requireExisting(open)
	}
	options.Key, err = a.readKey(host, true)
	if err != nil || a.host.checkKey == nil {
		return err
	}
	return a.host.checkKey(options.Key)
}

// maySetUp reports whether the command may bind empty storage to its key. Unless the key is named, or is known to be
// the right one, it is the operator's own, with which the team's servers could never start.
func (f hostFlags) maySetUp() bool {
	isKeyNamed := f.keyFile != "" || os.Getenv("LOCKSTEP_KEY_FILE") != ""
	return f.serving || f.checkKey != nil || f.writes && isKeyNamed
}

// requireExisting returns an opener that refuses empty storage.
func requireExisting(open host.Opener) host.Opener {
	return func(ctx context.Context, setting host.Config) (host.Host, error) {
		setting.MustExist = true
		return open(ctx, setting)
	}
}

// readKey reads the key that a team's servers share. It looks at --key-file, then $LOCKSTEP_KEY_FILE, and then the
// host's stored key or the home's. If mayCreate is set, the host may create its key.
func (a *app) readKey(host Host, mayCreate bool) (key []byte, err error) {
	source := "--key-file"
	path := a.host.keyFile
	if path == "" {
		source = "$LOCKSTEP_KEY_FILE"
		path = os.Getenv("LOCKSTEP_KEY_FILE")
	}
	if path == "" && host.StoredKey != nil {
		var created bool
		path, created, err = host.StoredKey(mayCreate)
		if err != nil {
			return nil, err
		}
		source = "the node's key"
		if created {
			a.term.Notef("No --key-file was given, so a key was made: %s. Keep a copy elsewhere, since no backup restores without it.", path)
		}
	}
	if path == "" && host.StoredKey == nil {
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

// homeKey returns the path of the home's key. It opens the home, which creates the key if there is none.
func (a *app) homeKey() (string, error) {
	local, err := session.Open(context.Background(), session.Options{Home: a.home})
	if err != nil {
		return "", err
	}
	return filepath.Join(local.Home(), "key"), local.Close()
}

// firstChangedFlag returns the name of the first flag in sets that the command line sets, or "".
func firstChangedFlag(sets ...*pflag.FlagSet) (name string) {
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
