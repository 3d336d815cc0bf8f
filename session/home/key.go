package home

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"

	"github.com/lockstep/lockstep/internal/textio"
	"github.com/lockstep/lockstep/trace"
)

// ParseKey parses a key that an operator supplies: either its bytes in hex or base64, or the content of a home's key
// file.
func ParseKey(text []byte) (*trace.Keys, error) {
	text, err := textio.Decode(text)
	if err != nil {
		return nil, errors.New("the key is not UTF-8 text; write its 32 random bytes in hex or base64, as `openssl rand -hex 32` does")
	}
	word := string(bytes.Join(bytes.Fields(text), nil))
	var stored storedKey
	_ = json.Unmarshal(text, &stored)
	secret := stored.Secret
	for _, decode := range []func(string) ([]byte, error){hex.DecodeString, base64.StdEncoding.DecodeString} {
		if decoded, err := decode(word); err == nil && len(decoded) == trace.SecretSize {
			secret = decoded
		}
	}
	if len(secret) != trace.SecretSize || bytes.Count(secret, secret[:1]) == len(secret) {
		return nil, errors.New("the key is not 32 random bytes in hex or base64; `openssl rand -hex 32` makes one")
	}
	return trace.NewKeys(secret)
}
