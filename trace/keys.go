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

// SecretSize is the length of the secret that all keys come from.
const SecretSize = 32

// Purpose names one use of the secret. Each has its own key, so that a MAC made for one is worthless for another.
type Purpose string

// The purposes.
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

// NewKeys takes [SecretSize] random bytes.
func NewKeys(secret []byte) (*Keys, error) {
	if len(secret) != SecretSize {
		return nil, fmt.Errorf("the secret has %d bytes, and needs %d", len(secret), SecretSize)
	}
	return &Keys{secret: secret}, nil
}

func (k *Keys) key(purpose Purpose) []byte {
	key, _ := hkdf.Key(sha256.New, k.secret, nil, "lockstep/1 "+string(purpose), sha256.Size) // fails only for an excessive length
	return key
}

// MAC is the HMAC-SHA-256 of the parts, each after its length.
func (k *Keys) MAC(purpose Purpose, parts ...[]byte) []byte {
	mac := hmac.New(sha256.New, k.key(purpose))
	for _, part := range parts {
		mac.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		mac.Write(part)
	}
	return mac.Sum(nil)
}

func (k *Keys) signer() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(k.key(forExport)) }

// Public is the key that checks this deployment's exports.
func (k *Keys) Public() PublicKey { return PublicKey(k.signer().Public().(ed25519.PublicKey)) }

// PublicKey is an Ed25519 key.
type PublicKey []byte

// ID is the first 8 bytes of the key's SHA-256, in hex.
func (p PublicKey) ID() string {
	sum := sha256.Sum256(p)
	return hex.EncodeToString(sum[:8])
}

// PEM is the key as OpenSSL writes one.
func (p PublicKey) PEM() string {
	der, _ := x509.MarshalPKIXPublicKey(ed25519.PublicKey(p)) // fails only for an unknown type of key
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
