package signing_test

import (
	"bytes"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/signing"
	"github.com/lockstep/lockstep/trace"
)

// sample holds a home whose key was rotated twice, with the first key retired, and in which a session was deleted.
const sample = "../../testdata/frozen/keyring-1"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, dir string) *session.Service {
	service := must(session.Open(t.Context(), session.Options{Home: dir}))
	t.Cleanup(func() { _ = service.Close() })
	return service
}

func TestRotationsThatRaceLoseNoKeyAndStoreNoneInTheClear(t *testing.T) {
	dir := t.TempDir()
	var rotations sync.WaitGroup
	for range 4 {
		keyring := open(t, dir).Keyring()
		rotations.Go(func() { must(keyring.Rotate(t.Context())) })
	}
	rotations.Wait()
	keyring := open(t, dir).Keyring()
	keys := must(keyring.PublicKeys(t.Context()))
	current := must(keyring.Current(t.Context()))
	if len(keys) != 5 || !keys[0].Equal(signing.PublicOf(current)) {
		t.Fatalf("there are %d keys, or the current one is not the first", len(keys))
	}
	stored := must(os.ReadFile(filepath.Join(dir, "items", "signing", "keyring")))
	if bytes.Contains(stored, []byte(base64.StdEncoding.EncodeToString(current.Seed()[:30]))) {
		t.Error("the signing key is stored unencrypted")
	}
}

func TestOnlyAnEarlierKeyCanBeRetired(t *testing.T) {
	keyring := open(t, t.TempDir()).Keyring()
	must(keyring.Rotate(t.Context()))
	keys := must(keyring.Rotate(t.Context()))
	must(keyring.Retire(t.Context(), trace.KeyID(keys[1])))
	for id, want := range map[string]string{trace.KeyID(keys[0]): "rotate", trace.KeyID(keys[1]): "retired already", "": "key list"} {
		if _, err := keyring.Retire(t.Context(), id); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("retiring %q gives %v", id, err)
		}
	}
	if left := must(keyring.PublicKeys(t.Context())); len(left) != 2 || !left[0].Equal(keys[0]) || !left[1].Equal(keys[2]) {
		t.Errorf("the keys are %x, and were %x", left, keys)
	}
}

func TestAFrozenKeyringAndDeletionStillOpen(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(sample, "home"))); err != nil {
		t.Fatal(err)
	}
	service := open(t, dir)
	keys := must(service.Keyring().PublicKeys(t.Context()))
	if got := trace.FormatPublicKeys(keys); got != string(must(os.ReadFile(filepath.Join(sample, "keys.pem")))) {
		t.Errorf("the keys are now:\n%s", got)
	}
	if deleted := must(service.Deleter().List(t.Context())); len(deleted) != 1 || deleted[0].User == "" || deleted[0].Time.IsZero() {
		t.Errorf("the deletions are %+v", deleted)
	}
}
