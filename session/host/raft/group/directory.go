package group

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/trace"
)

// These are the files in a node's directory. The Raft library also keeps the folder snapshots there.
const (
	identityFile = "node.json"
	logFile      = "raft.db"
	stateFile    = "state.db"
	lockFile     = "lock"
	// keyFile exists only if the node started alone and was given no key.
	keyFile = "key"
	// addressFile holds the address at which the running node listens, for CLI commands on the same machine.
	addressFile = "listening"
	// sendingPattern names a copy of the state that is on its way to another node.
	sendingPattern = "sending-*"
)

const (
	identityFormat = 1
	keyLockTimeout = 3 * time.Second
)

// ErrInUse means that a node is running in the directory.
var ErrInUse = errors.New("another lockstepd is using it")

// identity is the content of node.json.
type identity struct {
	Format int    `json:"format"`
	ID     string `json:"node"`
	Key    string `json:"key"` // the id of the deployment's secret
	// NextKey is the id of the new secret while a replacement is unfinished.
	NextKey string `json:"next_key,omitempty"`
	// Cluster is empty until the node has created or found a cluster. Joined is set once it has been a voter.
	Cluster string `json:"cluster,omitempty"`
	Joined  bool   `json:"joined,omitempty"`
	// Seeking means that the node has been given peers, and so never creates a cluster without them.
	Seeking bool `json:"seeking,omitempty"`
	// Address and Listen are the last values that the node was given.
	Address string `json:"address,omitempty"`
	Listen  string `json:"listen,omitempty"`
}

// directory is a node's directory, with the lock that this process holds on it.
type directory struct {
	home.Home
	lock *flock.Flock
}

func newID() string { return strings.ToLower(rand.Text()[:10]) }

// lockDirectory creates the directory if necessary, and locks it. It waits at most timeout for another process to
// release it.
func lockDirectory(path string, timeout time.Duration) (directory, error) {
	d := directory{home.Home{FS: home.Disk{}, Dir: path}, flock.New(filepath.Join(path, lockFile), flock.SetPermissions(0o600))}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return d, err
	}
	locked, err := d.lock.TryLock()
	if !locked && err == nil {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		locked, _ = d.lock.TryLockContext(ctx, 20*time.Millisecond)
		if !locked {
			err = ErrInUse
		}
	}
	return d, err
}

func (d directory) has(name string) bool {
	info, err := os.Stat(d.Path(name))
	return err == nil && info.Size() > 0
}

// identity reads the node's identity, and creates one for a new node. It refuses a directory with missing files,
// because a node that has forgotten its log could undo commits.
func (d directory) identity(keys *trace.Keys) (id identity, err error) {
	text, err := d.Read(d.Path(identityFile))
	switch {
	case err != nil:
		return id, err
	case text == nil && (d.has(logFile) || d.has(stateFile)):
		return id, damagedDirectoryError(identityFile + " is gone")
	case text == nil:
		d.restrictIfNew()
		id = identity{Format: identityFormat, ID: newID(), Key: keys.ID()}
		return id, d.save(id)
	}
	err = json.Unmarshal(text, &id)
	switch {
	case id.Format > identityFormat:
		return id, errors.New("a later Lockstep wrote it; upgrade to use it")
	case err != nil || id.ID == "" || strings.Trim(id.ID+id.Cluster, "abcdefghijklmnopqrstuvwxyz0123456789") != "":
		return id, damagedDirectoryError(identityFile + " is damaged")
	case id.NextKey != "":
		return id, errRekeyInterrupted
	case id.Key != keys.ID() && id.Cluster == "": // The node has no data yet, and the old key may be why it found no cluster.
		id.Key = keys.ID()
		return id, d.save(id)
	case id.Key != keys.ID():
		return id, fmt.Errorf("it was made under another key (%s, and this is %s); pass the cluster's --key-file", id.Key, keys.ID())
	case id.Cluster != "" && !d.has(logFile):
		return id, damagedDirectoryError(logFile + " is gone")
	}
	return id, nil
}

// restrictIfNew makes a new directory private. A directory that holds more than the lock keeps the mode that its owner
// chose.
func (d directory) restrictIfNew() {
	if names, _ := d.Names(d.Dir); len(names) == 1 {
		_ = os.Chmod(d.Dir, 0o700)
	}
}

// LocalKey returns the path of a directory's key file, or "" if there is none. If mayMake is true and the directory is
// not a node's yet, it creates a key.
func LocalKey(dir string, mayMake bool) (path string, made bool, err error) {
	path = filepath.Join(dir, keyFile)
	if _, err := os.Stat(path); err == nil || errors.Is(err, os.ErrPermission) { // Whoever reads the file reports that it is not readable.
		return path, false, nil
	} else if !mayMake || IsNode(dir) {
		return "", false, nil
	}
	d, err := lockDirectory(dir, keyLockTimeout)
	if err == nil {
		defer func() { _ = d.lock.Unlock() }()
	}
	if d.has(keyFile) { // A process that started at the same moment has created it.
		return path, false, nil
	} else if err != nil {
		return "", false, fmt.Errorf("cannot use %s: %w", dir, err)
	}
	d.restrictIfNew()
	secret := make([]byte, trace.SecretSize)
	_, _ = rand.Read(secret) // never fails
	return path, true, d.Replace(path, []byte(hex.EncodeToString(secret)+"\n"))
}

func damagedDirectoryError(what string) error {
	return fmt.Errorf("%s. Move the directory aside. Then start the node with --peers, and it copies the others; or restore a backup", what)
}

func (d directory) save(id identity) error {
	text, _ := json.MarshalIndent(id, "", "  ") // its fields always encode
	return d.Replace(d.Path(identityFile), append(text, '\n'))
}

// IsNode reports whether a node has been made in a directory.
func IsNode(dir string) bool {
	return slices.ContainsFunc([]string{identityFile, logFile, stateFile}, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

// HasNoCluster reports whether a directory holds a node that has not yet created or found a cluster.
func HasNoCluster(dir string) bool {
	var id identity
	text, err := os.ReadFile(filepath.Join(dir, identityFile))
	return err == nil && json.Unmarshal(text, &id) == nil && id.ID != "" && id.Cluster == ""
}

// listeningIn returns the address of the node that is running in a directory, if the node has written it yet.
func listeningIn(dir string) []string {
	if dir == "" {
		return nil
	}
	text, _ := os.ReadFile(filepath.Join(dir, addressFile))
	return strings.Fields(string(text))
}
