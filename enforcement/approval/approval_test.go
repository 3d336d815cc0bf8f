package approval

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/lockstep/lockstep/internal/testassert"
)

var statement = Statement{Session: "k3f9qa", Checkpoint: "review", Visit: 2, Option: "approve", Head: "9f86d081"}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func read(path string) string { return string(must(os.ReadFile(path))) }

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// keygen runs ssh-keygen with the statement as its input, and no agent.
func keygen(t *testing.T, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		t.Skip("needs ssh-keygen")
	}
	cmd := exec.Command("ssh-keygen", append([]string{"-q"}, args...)...)
	var stderr bytes.Buffer
	cmd.Stdin = bytes.NewReader(statement.Bytes())
	cmd.Stderr = &stderr
	cmd.Env = append(os.Environ(), "SSH_AUTH_SOCK=")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("ssh-keygen %v: %v: %s", args, err, &stderr)
	}
	return string(out)
}

func newKey(t *testing.T, kind, passphrase string) string {
	file := filepath.Join(t.TempDir(), "key")
	keygen(t, append(strings.Fields("-a 1 -t "+kind), "-N", passphrase, "-f", file)...)
	return file
}

func wantSignedBy(t *testing.T, file, signature string) {
	t.Helper()
	approvers := map[string]string{"another": read("testdata/v1.pub"), "lead": read(file + ".pub")}
	if name, err := Verify(statement, signature, approvers); name != "lead" {
		t.Errorf("got %q, %v", name, err)
	}
	keygen(t, "-Y", "verify", "-f", write(t, "lead "+approvers["lead"]), "-I", "lead", "-n", Namespace, "-s", write(t, signature))
}

func TestVersion1Sample(t *testing.T) {
	if got := string(statement.Bytes()); got != read("testdata/v1.txt") {
		t.Errorf("the statement is now\n%s", got)
	}
	public := strings.TrimSpace(read("testdata/v1.pub"))
	for _, signature := range []string{read("testdata/v1.sig"), "\ufeff" + strings.ReplaceAll(read("testdata/v1.sig"), "\n", "\r\n")} {
		if name, err := Verify(statement, signature, map[string]string{"lead": public}); name != "lead" {
			t.Errorf("got %q, %v", name, err)
		}
	}
}

func TestOpenSSHAgreesBothWays(t *testing.T) {
	for _, kind := range []string{"ed25519", "ecdsa -b 256", "ecdsa -b 521", "rsa -b 2048", "rsa -b 2048 -m PEM"} {
		file := newKey(t, kind, "")
		wantSignedBy(t, file, must(Sign(statement, Key{File: file})))
		wantSignedBy(t, file, keygen(t, "-Y", "sign", "-f", file, "-n", Namespace))
	}
}

func TestASignatureHoldsForOneStatement(t *testing.T) {
	approvers := map[string]string{"lead": read("testdata/v1.pub")}
	for _, edit := range []func(*Statement){
		func(s *Statement) { s.Session = "other" }, func(s *Statement) { s.Checkpoint = "other" }, func(s *Statement) { s.Visit++ },
		func(s *Statement) { s.Option = "reject" }, func(s *Statement) { s.Head = "00" },
	} {
		other := statement
		edit(&other)
		if _, err := Verify(other, read("testdata/v1.sig"), approvers); !errors.Is(err, ErrBadSignature) {
			t.Errorf("%+v: %v", other, err)
		}
	}
	for _, pair := range [][2]Statement{{{Option: "a\nhead: b"}, {Option: "a", Head: "b\nhead: "}}, {{Option: "\n"}, {Option: "%0A"}}} {
		if bytes.Equal(pair[0].Bytes(), pair[1].Bytes()) {
			t.Errorf("%+v share a text", pair)
		}
	}
}

// sha1Signer signs with SHA-1 whichever algorithm is requested, as an old ssh-agent does.
type sha1Signer struct{ ssh.Signer }

func (s sha1Signer) SignWithAlgorithm(random io.Reader, data []byte, _ string) (*ssh.Signature, error) {
	return s.Signer.(ssh.AlgorithmSigner).SignWithAlgorithm(random, data, ssh.KeyAlgoRSA)
}

func TestRefusedSignatures(t *testing.T) {
	file := newKey(t, "rsa -b 2048", "")
	short := newKey(t, "rsa -b 1024", "")
	approvers := map[string]string{"lead": read(file + ".pub"), "short": read(short + ".pub")}
	for wantMessage, signature := range map[string]string{
		`made for "git"`: keygen(t, "-Y", "sign", "-f", file, "-n", "git"),
		"2048 bits":      keygen(t, "-Y", "sign", "-f", short, "-n", Namespace),
		"SHA-1":          must(sign(statement.Bytes(), sha1Signer{must(ssh.ParsePrivateKey([]byte(read(file))))})),
		"BEGIN":          "approve",
		"damaged":        "-----BEGIN SSH SIGNATURE-----\nU1NIU0lH\n-----END SSH SIGNATURE-----\n",
	} {
		_, err := Verify(statement, signature, approvers)
		testassert.ErrorContains(t, err, wantMessage)
		if !errors.Is(err, ErrBadSignature) {
			t.Errorf("%s: %v", wantMessage, err)
		}
	}
	_, err := Verify(statement, read("testdata/v1.sig"), approvers)
	testassert.ErrorContains(t, err, "lead or short")
	if !errors.Is(err, ErrNotApprover) {
		t.Error(err)
	}
}

func TestKeyFiles(t *testing.T) {
	file := newKey(t, "ed25519", "sésame")
	typing := func(text string) func() ([]byte, error) { return func() ([]byte, error) { return []byte(text), nil } }
	fromWindows := write(t, "\ufeff"+strings.ReplaceAll(read(file), "\n", "\r\n"))
	wantSignedBy(t, file, must(Sign(statement, Key{File: fromWindows, Passphrase: typing("sésame")})))
	for wantMessage, key := range map[string]Key{
		"passphrase is wrong": {File: file, Passphrase: typing("no")},
		"needs a passphrase":  {File: file},
		"not an SSH key":      {File: write(t, "hello")},
		"absent":              {File: filepath.Join(t.TempDir(), "absent")},
	} {
		_, err := Sign(statement, key)
		testassert.ErrorContains(t, err, wantMessage)
	}
}

// startAgent runs an ssh-agent of the test's own.
func startAgent(t *testing.T) (socket string) {
	if _, err := exec.LookPath("ssh-agent"); err != nil || runtime.GOOS == "windows" {
		t.Skip("needs ssh-agent on a socket")
	}
	socket = filepath.Join(t.TempDir(), "s")
	cmd := exec.CommandContext(t.Context(), "ssh-agent", "-D", "-a", socket)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	for range 1000 {
		if connection, err := net.Dial("unix", socket); err == nil {
			connection.Close()
			return socket
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Fatal("ssh-agent did not start")
	return ""
}

func TestAgent(t *testing.T) {
	socket := startAgent(t)
	for _, kind := range []string{"ed25519", "ecdsa", "rsa -b 2048"} {
		file := newKey(t, kind, "")
		_, err := Sign(statement, Key{File: file + ".pub", AgentSocket: socket})
		testassert.ErrorContains(t, err, "ssh-add")

		add := exec.Command("ssh-add", file)
		add.Env = append(os.Environ(), "SSH_AUTH_SOCK="+socket)
		must(add.CombinedOutput())
		wantSignedBy(t, file, must(Sign(statement, Key{File: file + ".pub", AgentSocket: socket})))
		if !strings.HasPrefix(kind, "ed") {
			continue
		}
		keygen(t, "-p", "-a", "1", "-N", "now locked", "-f", file)
		wantSignedBy(t, file, must(Sign(statement, Key{File: file, AgentSocket: socket})))
	}
}
