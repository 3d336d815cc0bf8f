package trace

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"encoding/binary"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
)

// SecretSize is the length of the secret that all keys are derived from.
const SecretSize = 32

// Purpose names one use of the secret. Each has its own key, so that a MAC made for one is not valid for another.
type Purpose string

// The purposes of keys.
const (
	ForSeal   Purpose = "seal"
	ForHandle Purpose = "handle"
	ForToken  Purpose = "token"
	ForCommit Purpose = "commit"
	ForAnchor Purpose = "anchor"
	ForDialog Purpose = "dialog"
	ForItem   Purpose = "item"
	forExport Purpose = "export"
)

// Keys derives every key of a deployment from one secret. It is safe for concurrent use.
type Keys struct {
	secret []byte
}

// NewKeys returns the keys of a secret, which must be [SecretSize] random bytes.
func NewKeys(secret []byte) (*Keys, error) {
	if len(secret) != SecretSize {
		return nil, fmt.Errorf("the secret has %d bytes, and needs %d", len(secret), SecretSize)
	}
	return &Keys{secret: secret}, nil
}

// derive returns the key for a purpose.
func (k *Keys) derive(purpose Purpose) []byte {
	key, _ := hkdf.Key(sha256.New, k.secret, nil, "lockstep/1 "+string(purpose), sha256.Size) // It fails only for an excessive length.
	return key
}

// MAC returns the HMAC-SHA-256 of the parts. Each is preceded by its length, so that no bytes can move from one part to the next.
func (k *Keys) MAC(purpose Purpose, parts ...[]byte) []byte {
	mac := hmac.New(sha256.New, k.derive(purpose))
	for _, part := range parts {
		mac.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		mac.Write(part)
	}
	return mac.Sum(nil)
}

func (k *Keys) signingKey() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(k.derive(forExport)) }

// Public returns the key that verifies this deployment's exports.
func (k *Keys) Public() PublicKey { return PublicKey(k.signingKey().Public().(ed25519.PublicKey)) }

// PublicKey is an Ed25519 public key.
type PublicKey []byte

// ID returns the first 8 bytes of the key's SHA-256, in hex.
func (p PublicKey) ID() string {
	sum := sha256.Sum256(p)
	return hex.EncodeToString(sum[:8])
}

// PEM returns the key in the form that OpenSSL writes.
func (p PublicKey) PEM() string {
	der, _ := x509.MarshalPKIXPublicKey(ed25519.PublicKey(p)) // It fails only for an unknown type of key.
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}

// ReadPublicKeys reads one key or several, as PEM writes them: a team has one for each developer.
func ReadPublicKeys(text []byte) ([]PublicKey, error) {
	var keys []PublicKey
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
		key, ok := parsed.(ed25519.PublicKey)
		if !ok {
			return nil, errors.New("it holds a key that is not an Ed25519 public key; save what `lockstep key` prints")
		}
		keys = append(keys, PublicKey(key))
	}
	if len(keys) == 0 {
		return nil, errors.New("it holds no public key; save what `lockstep key` prints")
	}
	return keys, nil
}
