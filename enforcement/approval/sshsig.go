package approval

import (
	"bytes"
	"crypto/rsa"
	"encoding/pem"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

const minRSABits = 2048

// sign returns the armoured SSHSIG signature of a message.
func sign(message []byte, signer ssh.Signer) (string, error) {
	if err := checkStrength(signer.PublicKey()); err != nil {
		return "", err
	}
	signature, err := sshsig.Sign(bytes.NewReader(message), signer, sshsig.HashSHA512, Namespace)
	if err != nil {
		return "", err
	}
	return string(sshsig.Armor(signature)), nil
}

// verify checks an armoured SSHSIG signature of a message, and returns the key that made it.
func verify(message []byte, armoured string) (ssh.PublicKey, error) {
	signature, err := parseSignature(armoured)
	if err != nil {
		return nil, err
	}
	if signature.Namespace != Namespace {
		return nil, fmt.Errorf("it was made for %q, not %q", signature.Namespace, Namespace)
	}
	key := signature.PublicKey
	if err := checkStrength(key); err != nil {
		return nil, err
	}
	if err := sshsig.Verify(bytes.NewReader(message), signature, key, signature.HashAlgorithm, Namespace); err != nil {
		return nil, errors.New("it is not over this session, checkpoint, visit, option and chain head")
	}
	return key, nil
}

// parseSignature decodes an armoured signature, which may have been saved by a Windows editor.
func parseSignature(armoured string) (*sshsig.Signature, error) {
	armoured = strings.TrimSpace(strings.TrimPrefix(armoured, "\ufeff"))
	block, _ := pem.Decode([]byte(armoured))
	if block == nil || block.Type != sshsig.PEMType {
		return nil, errors.New("it must be the text from -----BEGIN SSH SIGNATURE----- to its END line")
	}
	signature, err := sshsig.ParseSignature(block.Bytes)
	if err == nil {
		return signature, nil
	}
	// The library refuses SHA-1 without an error value of its own, but names the algorithm.
	if strings.Contains(err.Error(), strconv.Quote(ssh.KeyAlgoRSA)) {
		return nil, errors.New("it uses RSA with SHA-1; sign with a newer ssh-agent, or with the key file")
	}
	return nil, fmt.Errorf("it is damaged, or not version 1 of the SSHSIG format: %w", err)
}

// checkStrength refuses a key whose type or size is too weak to approve with.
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
