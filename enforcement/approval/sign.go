package approval

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/lockstep/lockstep/internal/textfile"
)

// Key says where a person's SSH key is.
type Key struct {
	// File holds the private key. If it holds the public key, ssh-agent signs.
	File string
	// Passphrase, if set, is called for an encrypted key that the agent lacks.
	Passphrase func() ([]byte, error)
	// AgentSocket is the value of SSH_AUTH_SOCK; empty for no agent. On Windows
	// it defaults to the pipe of OpenSSH's agent.
	AgentSocket string
}

// Sign returns the armoured signature of the statement. The key may be Ed25519, ECDSA, RSA of at least
// 2,048 bits, or a hardware key that ssh-agent holds.
func Sign(s Statement, key Key) (string, error) {
	signature, err := key.sign(s.Bytes())
	if err != nil {
		return "", fmt.Errorf("cannot sign with %s: %w", key.File, err)
	}
	// An old ssh-agent signs with SHA-1 whatever it is asked for.
	if _, err := verify(s.Bytes(), signature); err != nil {
		return "", fmt.Errorf("cannot sign with %s: %w", key.File, err)
	}
	return signature, nil
}

func (k Key) sign(message []byte) (string, error) {
	text, err := textfile.Read(k.File, maxKeyBytes)
	if err != nil {
		return "", err
	}
	if public, _, _, _, err := ssh.ParseAuthorizedKey(text); err == nil {
		return k.signInAgent(message, public)
	}
	signer, err := ssh.ParsePrivateKey(text)
	if encrypted, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		return k.signWithEncryptedKey(message, text, encrypted.PublicKey)
	}
	if err != nil {
		return "", fmt.Errorf("it is not an SSH key that can be read here (%w). For a hardware key, add it with ssh-add and name its .pub file", err)
	}
	return sign(message, signer)
}

// signWithEncryptedKey tries ssh-agent before it asks for the passphrase. The public
// key is nil if the file's format encrypts that too.
func (k Key) signWithEncryptedKey(message, keyText []byte, public ssh.PublicKey) (string, error) {
	if public != nil {
		signature, err := k.signInAgent(message, public)
		if !errors.Is(err, errNotInAgent) {
			return signature, err
		}
	}
	signer, err := k.decrypt(keyText)
	if err != nil {
		return "", err
	}
	return sign(message, signer)
}

const maxKeyBytes = 64 << 10

func (k Key) decrypt(text []byte) (ssh.Signer, error) {
	if k.Passphrase == nil {
		return nil, errors.New("it needs a passphrase; run the command at a terminal, or add the key to ssh-agent with ssh-add")
	}
	passphrase, err := k.Passphrase()
	if err != nil {
		return nil, fmt.Errorf("no passphrase was read: %w", err)
	}
	signer, err := ssh.ParsePrivateKeyWithPassphrase(text, passphrase)
	if errors.Is(err, x509.IncorrectPasswordError) || len(passphrase) == 0 {
		return nil, errors.New("the passphrase is wrong")
	}
	return signer, err
}

var errNotInAgent = errors.New("ssh-agent does not hold the private key; add it with ssh-add, or name the private key's file")

func (k Key) signInAgent(message []byte, public ssh.PublicKey) (string, error) {
	connection, err := k.dialAgent()
	if err != nil {
		return "", fmt.Errorf("%w (%w)", errNotInAgent, err)
	}
	defer connection.Close()
	signers, err := agent.NewClient(connection).Signers()
	if err != nil {
		return "", fmt.Errorf("%w (%w)", errNotInAgent, err)
	}
	for _, signer := range signers {
		if bytes.Equal(signer.PublicKey().Marshal(), public.Marshal()) {
			return sign(message, signer)
		}
	}
	return "", errNotInAgent
}

func (k Key) dialAgent() (io.ReadWriteCloser, error) {
	switch {
	case k.AgentSocket != "":
		return net.Dial("unix", k.AgentSocket)
	case runtime.GOOS == "windows":
		return os.OpenFile(`\\.\pipe\openssh-ssh-agent`, os.O_RDWR, 0)
	}
	return nil, errors.New("SSH_AUTH_SOCK is not set")
}
