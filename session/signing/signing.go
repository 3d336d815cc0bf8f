// Package signing keeps the keys that sign a deployment's exports. They are one item of the host, which is read for
// each export, so every server uses a new key as soon as it is stored.
//
// Start at [Keyring]. The package must never store a private key unencrypted, because a host's storage and its
// backups are not secret.
//
// This package is not part of the promised API.
package signing

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/items"
	"github.com/lockstep/lockstep/trace"
)

// Kind is the kind of the item that holds the keyring.
const Kind = "signing"

const itemKey = "keyring"

// Keyring is a deployment's signing key, and the public halves of the earlier keys that are not retired.
type Keyring struct {
	items items.Collection[storedKeyring]
	keys  *trace.Keys
}

// storedKeyring is the item's value. Its zero value, like a missing item, means that the key was never rotated.
type storedKeyring struct {
	// EncryptedSeed is the seed of the current key, encrypted with AES-256-GCM under a key derived from the secret.
	EncryptedSeed []byte `json:"encrypted_seed,omitempty"`
	// Earlier holds the keys that were replaced and are not retired, the latest first.
	Earlier []ed25519.PublicKey `json:"earlier,omitempty"`
}

// NewKeyring returns the keyring in a host's items.
func NewKeyring(hostItems host.Items, keys *trace.Keys) *Keyring {
	return &Keyring{items: items.NewCollection[storedKeyring](hostItems, Kind), keys: keys}
}

// EmptyKeyring returns the stored form of a keyring that has no key of its own, and lists no earlier key.
func EmptyKeyring() []byte { return items.Encode(storedKeyring{}) }

// PublicOf returns the public half of a key.
func PublicOf(key ed25519.PrivateKey) ed25519.PublicKey { return key.Public().(ed25519.PublicKey) }

// Current returns the key that signs exports now.
func (k *Keyring) Current(ctx context.Context) (ed25519.PrivateKey, error) {
	stored, err := k.items.Get(ctx, itemKey)
	if err != nil {
		return nil, err
	}
	return k.decrypt(stored)
}

// PublicKeys returns the keys that verify exports: the current one, and then the earlier ones that are not retired.
func (k *Keyring) PublicKeys(ctx context.Context) ([]ed25519.PublicKey, error) {
	stored, err := k.items.Get(ctx, itemKey)
	if err != nil {
		return nil, err
	}
	return k.publicKeys(stored)
}

// Rotate replaces the signing key with a random one, and returns what [Keyring.PublicKeys] then would.
func (k *Keyring) Rotate(ctx context.Context) ([]ed25519.PublicKey, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, err
	}
	var earlier []ed25519.PublicKey
	err = k.items.Update(ctx, itemKey, func(stored *storedKeyring) (*storedKeyring, error) {
		var err error
		earlier, err = k.publicKeys(stored)
		return &storedKeyring{EncryptedSeed: k.aead().Seal(nil, nil, private.Seed(), nil), Earlier: earlier}, err
	})
	if err != nil {
		return nil, err
	}
	return slices.Insert(earlier, 0, public), nil
}

// Retire removes the earlier key with that id from the keyring, and returns it.
func (k *Keyring) Retire(ctx context.Context, id string) (retired ed25519.PublicKey, err error) {
	err = k.items.Update(ctx, itemKey, func(stored *storedKeyring) (*storedKeyring, error) {
		listed, err := k.publicKeys(stored)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(listed, func(key ed25519.PublicKey) bool { return trace.KeyID(key) == id })
		if i < 0 {
			return nil, fmt.Errorf("no key has the id %.40q, or it is retired already; `lockstep key list` shows the keys", id)
		}
		if i == 0 {
			return nil, fmt.Errorf("the key %s signs exports now; run `lockstep key rotate` first, and then retire it", id)
		}
		retired = listed[i]
		stored.Earlier = slices.Delete(listed, i, i+1)[1:]
		return stored, nil
	})
	return retired, err
}

func (k *Keyring) publicKeys(stored *storedKeyring) ([]ed25519.PublicKey, error) {
	current, err := k.decrypt(stored)
	if err != nil {
		return nil, err
	}
	listed := []ed25519.PublicKey{PublicOf(current)}
	if stored != nil {
		listed = append(listed, stored.Earlier...)
	}
	return listed, nil
}

// decrypt returns the current key of a keyring, which may be nil.
func (k *Keyring) decrypt(stored *storedKeyring) (ed25519.PrivateKey, error) {
	if stored == nil || stored.EncryptedSeed == nil {
		return k.keys.FirstSigningKey(), nil
	}
	seed, err := k.aead().Open(nil, nil, stored.EncryptedSeed, nil)
	if err != nil || len(seed) != ed25519.SeedSize {
		return nil, errors.New("the stored signing key was not encrypted under this deployment's secret")
	}
	return ed25519.NewKeyFromSeed(seed), nil
}

// aead returns the cipher for the seed. It puts a random nonce before each ciphertext.
func (k *Keyring) aead() cipher.AEAD {
	block, _ := aes.NewCipher(k.keys.MAC(trace.ForKeyring, []byte("seed"))) // This fails only for a key of another length.
	aead, _ := cipher.NewGCMWithRandomNonce(block)                          // This fails only for a cipher other than AES.
	return aead
}
