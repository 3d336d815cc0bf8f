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
	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/trace"
)

// The files of a node's directory. Raft keeps the folder snapshots there too.
const (
	identityFile = "node.json"
	logFile      = "raft.db"
	stateFile    = "state.db"
	lockFile     = "lock"
	// keyFile is there only if the node began alone, and was given no key.
	keyFile = "key"
	// reachFile says where the running node listens, for the commands that are run beside it.
	reachFile = "listening"
)

const (
	identityFormat = 1
	keyPatience    = 3 * time.Second
)

// ErrInUse means that a node is running in the directory.
var ErrInUse = errors.New("another lockstepd is using it")

// identity is what a node knows of itself.
type identity struct {
	Format int    `json:"format"`
	ID     string `json:"node"`
	Key    string `json:"key"` // the id of the deployment's public key
	// Cluster is empty until the node has founded or found one, and Joined is set once it has had a vote.
	Cluster string `json:"cluster,omitempty"`
	Joined  bool   `json:"joined,omitempty"`
	// Seeking means that it has been given peers, and so never founds a cluster without them.
	Seeking bool `json:"seeking,omitempty"`
	// Address and Listen are as they were last given.
	Address string `json:"address,omitempty"`
	Listen  string `json:"listen,omitempty"`
}

// directory is a node's directory, locked.
type directory struct {
	home.Home
	lock *flock.Flock
}

func newID() string { return strings.ToLower(rand.Text()[:10]) }

// lockDirectory makes the directory if need be, and waits for so long for another process to leave it.
func lockDirectory(path string, patience time.Duration) (directory, error) {
	d := directory{home.Home{FS: afero.NewOsFs(), Dir: path}, flock.New(filepath.Join(path, lockFile), flock.SetPermissions(0o600))}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return d, err
	}
	locked, err := d.lock.TryLock()
	if !locked && err == nil {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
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

// identity gives a new node one. It refuses a directory that has lost a part: a node that forgot its log could undo commits.
func (d directory) identity(keys *trace.Keys) (id identity, err error) {
	text, err := d.Read(d.Path(identityFile))
	switch {
	case err != nil:
		return id, err
	case text == nil && (d.has(logFile) || d.has(stateFile)):
		return id, lost(identityFile + " is gone")
	case text == nil:
		d.closeIfNew()
		id = identity{Format: identityFormat, ID: newID(), Key: keys.Public().ID()}
		return id, d.save(id)
	}
	err = json.Unmarshal(text, &id)
	switch {
	case id.Format > identityFormat:
		return id, errors.New("a later Lockstep wrote it; upgrade to use it")
	case err != nil || id.ID == "" || strings.Trim(id.ID+id.Cluster, "abcdefghijklmnopqrstuvwxyz0123456789") != "":
		return id, lost(identityFile + " is damaged")
	case id.Key != keys.Public().ID() && id.Cluster == "": // it holds nothing, and that key may be why it found no cluster
		id.Key = keys.Public().ID()
		return id, d.save(id)
	case id.Key != keys.Public().ID():
		return id, fmt.Errorf("it was made under another key (%s, and this is %s); pass the --key-file that the cluster began with", id.Key, keys.Public().ID())
	case id.Cluster != "" && !d.has(logFile):
		return id, lost(logFile + " is gone")
	}
	return id, nil
}

// closeIfNew keeps other users out. A directory that holds more than the lock is not ours to close.
func (d directory) closeIfNew() {
	if names, _ := d.Names(d.Dir); len(names) == 1 {
		_ = os.Chmod(d.Dir, 0o700)
	}
}

// OwnKey returns the path of the key that a directory keeps, or "". With mayMake, one that is no node's yet is given a key.
func OwnKey(dir string, mayMake bool) (path string, made bool, err error) {
	path = filepath.Join(dir, keyFile)
	if _, err := os.Stat(path); err == nil || errors.Is(err, os.ErrPermission) { // whoever reads it says why it cannot
		return path, false, nil
	} else if !mayMake || IsNode(dir) {
		return "", false, nil
	}
	d, err := lockDirectory(dir, keyPatience)
	if err == nil {
		defer func() { _ = d.lock.Unlock() }()
	}
	if d.has(keyFile) { // a process that started at the same moment was first
		return path, false, nil
	} else if err != nil {
		return "", false, fmt.Errorf("cannot use %s: %w", dir, err)
	}
	d.closeIfNew()
	secret := make([]byte, trace.SecretSize)
	_, _ = rand.Read(secret) // never fails
	return path, true, d.Replace(path, []byte(hex.EncodeToString(secret)+"\n"))
}

func lost(what string) error {
	return fmt.Errorf("%s. Move the directory aside. Then start the node with --peers, and it copies the others; or restore a backup", what)
}

func (d directory) save(id identity) error {
	text, _ := json.MarshalIndent(id, "", "  ") // its fields always encode
	return d.Replace(d.Path(identityFile), append(text, '\n'))
}

// IsNode tells whether a node has been made in a directory.
func IsNode(dir string) bool {
	return slices.ContainsFunc([]string{identityFile, logFile, stateFile}, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

// listeningIn gives the address of the node that runs in a directory, if it has said.
func listeningIn(dir string) []string {
	if dir == "" {
		return nil
	}
	text, _ := os.ReadFile(filepath.Join(dir, reachFile))
	return strings.Fields(string(text))
}
