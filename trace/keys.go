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
	"strings"
	"sync"
)

// SecretSize is the length of the secret that the storage keys are derived from.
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
	// ForKeyring encrypts the stored signing key.
	ForKeyring Purpose = "keyring"
	forExport  Purpose = "export"
)

// Keys derives a deployment's storage keys from its secret. It is safe for concurrent use.
type Keys struct {
	secret []byte
	// derived holds the key of each [Purpose] that has been used.
	derived sync.Map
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
	if key, ok := k.derived.Load(purpose); ok {
		return key.([]byte)
	}
	key, _ := hkdf.Key(sha256.New, k.secret, nil, "lockstep/1 "+string(purpose), sha256.Size) // It fails only for an excessive length.
	k.derived.Store(purpose, key)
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

// FirstSigningKey returns the key that signs a deployment's exports until that key is first rotated.
func (k *Keys) FirstSigningKey() ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(k.derive(forExport))
}

// ID identifies the secret without revealing it. Rotating the signing key does not change it.
func (k *Keys) ID() string { return KeyID(k.FirstSigningKey().Public().(ed25519.PublicKey)) }

// KeyID returns the first 8 bytes of a key's SHA-256, in hex.
func KeyID(key ed25519.PublicKey) string {
	sum := sha256.Sum256(key)
	return hex.EncodeToString(sum[:8])
}

// FormatPublicKey returns a key as PEM, in the form that OpenSSL writes.
func FormatPublicKey(key ed25519.PublicKey) string {
	der, _ := x509.MarshalPKIXPublicKey(key) // It fails only for an unknown type of key.
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}

// FormatPublicKeys returns each key as PEM, one after another.
func FormatPublicKeys(keys []ed25519.PublicKey) string {
	var text strings.Builder
	for _, key := range keys {
		text.WriteString(FormatPublicKey(key))
	}
	return text.String()
}

// ParsePublicKeys reads one key or several, as `lockstep key` prints them. A team has one for each developer.
func ParsePublicKeys(text []byte) ([]ed25519.PublicKey, error) {
	var keys []ed25519.PublicKey
	for {
		block, rest := pem.Decode(text)
		if block == nil {
			break
		}
		parsed, _ := x509.ParsePKIXPublicKey(block.Bytes) // After an error, parsed is nil and fails the test below.
		key, ok := parsed.(ed25519.PublicKey)
		if !ok {
			return nil, errors.New("one of the keys is not an Ed25519 public key; save what `lockstep key` prints")
		}
		keys = append(keys, key)
		text = rest
	}
	if len(keys) == 0 {
		return nil, errors.New("no public key was found; save what `lockstep key` prints")
	}
	return keys, nil
}
