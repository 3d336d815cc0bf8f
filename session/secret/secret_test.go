package secret_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/afero"

	"github.com/lockstep/lockstep/session"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/home"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/local"
	"github.com/lockstep/lockstep/session/secret"
	"github.com/lockstep/lockstep/trace"
)

const frozenHome = "../../testdata/frozen/local-1/home"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func copyHome(t *testing.T, from string) string {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS(from)))
	return dir
}

// heads returns, as JSON, the head of each session in a home, or "damaged".
func heads(t *testing.T, dir string) string {
	service := must(session.Open(t.Context(), session.Options{Home: dir}))
	defer service.Close()
	storage := service.Storage().Store.Host
	found := map[string]any{}
	for _, index := range must(storage.List(t.Context(), host.Query{})) {
		locked, err := storage.Lock(t.Context(), index)
		if host.IsDamage(err) {
			found[index] = "damaged"
			continue
		}
		check(t, err)
		found[index] = locked.State().Head()
		locked.Release()
	}
	return string(must(json.Marshal(found)))
}

// failingFS fails one rename, and so interrupts a replacement between two of its steps.
type failingFS struct {
	afero.Fs
	renamesLeft int
}

func (f *failingFS) Rename(from, to string) error {
	f.renamesLeft--
	if f.renamesLeft < 0 {
		return errors.New("the disk failed")
	}
	return f.Fs.Rename(from, to)
}

func TestAReplacementThatIsInterruptedAtAnyStepIsFinishedByRunningItAgain(t *testing.T) {
	original := copyHome(t, frozenHome)
	service := must(session.Open(t.Context(), session.Options{Home: original}))
	token, _, err := service.Auth().CreateToken(t.Context(), auth.Agent, "agent")
	check(t, err)
	cookie := must(service.Auth().SignInByToken(t.Context(), token))
	oldKeys := must(service.Keyring().Rotate(t.Context()))
	check(t, service.Close())
	want := heads(t, original)

	for renames := 1; ; renames++ {
		h := home.Home{FS: &failingFS{Fs: afero.NewOsFs(), renamesLeft: renames}, Dir: copyHome(t, original)}
		_, err := h.ReplaceKey(func(before, after *trace.Keys) error {
			return local.Rekey(t.Context(), h, secret.NewRekey(before, after))
		})
		if err == nil {
			if renames < 8 {
				t.Fatalf("the replacement has only %d steps", renames)
			}
			return
		}
		if _, err := session.Open(t.Context(), session.Options{Home: h.Dir}); err == nil || !strings.Contains(err.Error(), "replace-secret` again") {
			t.Fatalf("after %d steps, opening the home gives %v", renames, err)
		}
		must(secret.ReplaceInHome(t.Context(), h.Dir))
		if got := heads(t, h.Dir); got != want || strings.Contains(got, "damaged") {
			t.Fatalf("after %d steps, the sessions are %s, want %s", renames, got, want)
		}
		service := must(session.Open(t.Context(), session.Options{Home: h.Dir}))
		must(service.Auth().Authenticate(t.Context(), token))
		if _, err := service.Auth().SignedIn(t.Context(), cookie); !errors.Is(err, auth.ErrUnknownCaller) {
			t.Errorf("an earlier sign-in gives %v", err)
		}
		if keys := must(service.Keyring().PublicKeys(t.Context())); len(keys) != 1 || keys[0].Equal(oldKeys[0]) || keys[0].Equal(oldKeys[1]) {
			t.Error("an earlier signing key is still listed")
		}
		check(t, service.Close())
	}
}

func TestAReplacementDoesNotSealWhatWasDamaged(t *testing.T) {
	damages := map[string][2]string{
		"sessions/*/history.jsonl":  {`"commit":"`, `"commit":"00`},
		"sessions/*/session.json":   {`"format":1`, `"format": 1`},
		"sessions/*/.session-token": {`"format":1`, `"format": 1`},
		"anchors/*":                 {"   ", "  0"},
	}
	for pattern, edit := range damages {
		dir := copyHome(t, frozenHome)
		heads(t, dir)
		path := must(filepath.Glob(filepath.Join(dir, pattern)))[0]
		check(t, os.WriteFile(path, bytes.Replace(must(os.ReadFile(path)), []byte(edit[0]), []byte(edit[1]), 1), 0o600))
		want := heads(t, dir)
		must(secret.ReplaceInHome(t.Context(), dir))
		if got := heads(t, dir); got != want || strings.Count(got, "damaged") != 1 {
			t.Errorf("with %s damaged, the sessions are %s, want %s", pattern, got, want)
		}
	}
}

func TestTheReplacedSecretIsKeptForEarlierBackups(t *testing.T) {
	dir := copyHome(t, frozenHome)
	var secrets [][]byte
	for range 2 {
		secrets = append(secrets, must(os.ReadFile(filepath.Join(dir, "key"))))
		must(secret.ReplaceInHome(t.Context(), dir))
	}
	for _, text := range secrets {
		kept, err := os.ReadFile(filepath.Join(dir, "key.replaced-"+must(home.ParseKey(text)).ID()))
		if !bytes.Equal(kept, text) {
			t.Errorf("a replaced secret is lost: %v", err)
		}
	}
}
