package approval

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/crypto/ssh"
)

const (
	magic      = "SSHSIG"
	armour     = "SSH SIGNATURE"
	minRSABits = 2048
)

// envelope is what follows the magic in an SSHSIG signature.
type envelope struct {
	Version   uint32
	PublicKey []byte
	Namespace string
	Reserved  string
	Hash      string
	Signature []byte
}

// signedData gives the bytes that the key signs for a message.
func signedData(message []byte, hash string) ([]byte, error) {
	var digest []byte
	switch hash {
	case "sha512":
		sum := sha512.Sum512(message)
		digest = sum[:]
	case "sha256":
		sum := sha256.Sum256(message)
		digest = sum[:]
	default:
		return nil, fmt.Errorf("its hash %q is neither sha256 nor sha512", hash)
	}
	return append([]byte(magic), ssh.Marshal(struct {
		Namespace, Reserved, Hash string
		Digest                    []byte
	}{Namespace, "", hash, digest})...), nil
}

func sign(message []byte, signer ssh.Signer) (string, error) {
	key := signer.PublicKey()
	if err := checkStrength(key); err != nil {
		return "", err
	}
	const hash = "sha512"
	data, err := signedData(message, hash)
	if err != nil {
		return "", err
	}
	var signature *ssh.Signature
	if chooser, ok := signer.(ssh.AlgorithmSigner); ok && key.Type() == ssh.KeyAlgoRSA {
		signature, err = chooser.SignWithAlgorithm(rand.Reader, data, ssh.KeyAlgoRSASHA512)
	} else {
		signature, err = signer.Sign(rand.Reader, data)
	}
	if err != nil {
		return "", err
	}
	body := ssh.Marshal(envelope{1, key.Marshal(), Namespace, "", hash, ssh.Marshal(signature)})
	return string(pem.EncodeToMemory(&pem.Block{Type: armour, Bytes: append([]byte(magic), body...)})), nil
}

// verify gives the key that signed the message.
func verify(message []byte, armoured string) (ssh.PublicKey, error) {
	block, _ := pem.Decode([]byte(strings.TrimSpace(strings.TrimPrefix(armoured, "\ufeff"))))
	if block == nil || block.Type != armour {
		return nil, errors.New("it must be the text from -----BEGIN SSH SIGNATURE----- to its END line")
	}
	var e envelope
	var signature ssh.Signature
	body, ok := bytes.CutPrefix(block.Bytes, []byte(magic))
	if !ok || ssh.Unmarshal(body, &e) != nil || e.Version != 1 || e.Reserved != "" || ssh.Unmarshal(e.Signature, &signature) != nil {
		return nil, errors.New("it is damaged, or not version 1 of the SSHSIG format")
	}
	if e.Namespace != Namespace {
		return nil, fmt.Errorf("it was made for %q, not %q", e.Namespace, Namespace)
	}
	key, err := ssh.ParsePublicKey(e.PublicKey)
	if err != nil {
		return nil, fmt.Errorf("its key cannot be read: %w", err)
	}
	if err := checkStrength(key); err != nil {
		return nil, err
	}
	if signature.Format == ssh.KeyAlgoRSA {
		return nil, errors.New("it uses RSA with SHA-1; sign with a newer ssh-agent, or with the key file")
	}
	data, err := signedData(message, e.Hash)
	if err != nil {
		return nil, err
	}
	if key.Verify(data, &signature) != nil {
		return nil, errors.New("it is not over this session, checkpoint, visit, option and chain head")
	}
	return key, nil
}

func checkStrength(key ssh.PublicKey) error {
	const advice = "make a key with \"ssh-keygen -t ed25519\""
	switch key.Type() {
	case ssh.KeyAlgoED25519, ssh.KeyAlgoSKED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoSKECDSA256:
		return nil
	case ssh.KeyAlgoRSA:
		// A key from an agent must be parsed again to show its size.
		parsed, _ := ssh.ParsePublicKey(key.Marshal())
		if inner, ok := parsed.(ssh.CryptoPublicKey); ok {
			if public, ok := inner.CryptoPublicKey().(*rsa.PublicKey); ok && public.N.BitLen() >= minRSABits {
				return nil
			}
		}
		return fmt.Errorf("an RSA key needs at least %d bits; %s", minRSABits, advice)
	}
	return fmt.Errorf("a key of type %q cannot approve; %s", key.Type(), advice)
}
