package secrets

import (
	"crypto/aes"
	"crypto/cipher"
	"encoding/base32"
	"errors"
	"strings"

	"github.com/lockstep/lockstep/internal/homepath"
	"github.com/lockstep/lockstep/internal/lazyregexp"
	"github.com/lockstep/lockstep/internal/redact"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/feel"
)

const (
	forRedaction trace.Purpose = "redaction"
	// referencePrefix begins a reference, and ends in the version of its format.
	referencePrefix = redact.MarkerPrefix + ":1"
	// homeReference stands for the user's home directory. Unlike "~", it cannot be mistaken for what a file really says.
	homeReference = redact.MarkerPrefix + ":home]"
	nonceBytes    = 12
)

// use says where a reference may be turned back into its value.
type use string

const (
	inArguments use = "arguments" // a connector's
	inMessage   use = "message"   // a model's own message, when that is sent to it again
)

var (
	reference = lazyregexp.New(`\[redacted:1[a-z2-7]+\]`)
	// referenceEncoding has no character that JSON, a URL or a shell would escape.
	referenceEncoding = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)
)

// ErrUnknownReference means that a reference was not made for this session, under this key.
var ErrUnknownReference = errors.New("it holds a [redacted:…] value that was edited, comes from another session, or was made before the server's secret was replaced")

// Vault replaces a session's secrets with references, which are the secrets in encrypted form. A reference needs no
// storage, so it works after a restart and on any server. Equal secrets get equal references.
type Vault struct {
	Keys    *trace.Keys
	Session string
}

func (v Vault) cipher() cipher.AEAD {
	block, _ := aes.NewCipher(v.Keys.MAC(forRedaction, []byte("key"), []byte(v.Session))) // A MAC has the size of a key.
	aead, _ := cipher.NewGCM(block)
	return aead
}

func (v Vault) seal(secret string, where use) string {
	// The nonce is derived from the secret, so it is never used for two different ones.
	nonce := v.Keys.MAC(forRedaction, []byte(where), []byte(v.Session), []byte(secret))[:nonceBytes:nonceBytes]
	return referencePrefix + referenceEncoding.EncodeToString(v.cipher().Seal(nonce, nonce, []byte(secret), []byte(where))) + "]"
}

func (v Vault) open(text string, where use) (secret string, ok bool) {
	sealed, err := referenceEncoding.DecodeString(text[len(referencePrefix) : len(text)-1])
	if err != nil || len(sealed) < nonceBytes {
		return "", false
	}
	opened, err := v.cipher().Open(nil, sealed[:nonceBytes], sealed[nonceBytes:], []byte(where))
	return string(opened), err == nil
}

// reference returns what stands for something that a redactor found, in a value that a connector may be given.
func (v Vault) reference(found string, kind redact.Kind) string {
	if kind == redact.Home && found == homepath.Dir() {
		return homeReference
	}
	return v.seal(found, inArguments)
}

// Arguments returns a connector's arguments with each reference replaced by its value, and lists those values.
func (v Vault) Arguments(arguments feel.Value) (restored feel.Value, secrets []string, err error) {
	restored, _ = mapStrings("", arguments, func(_, text string) string {
		if !strings.Contains(text, redact.MarkerPrefix) {
			return text
		}
		text = reference().ReplaceAllStringFunc(text, func(found string) string {
			secret, ok := v.open(found, inArguments)
			if !ok {
				err = ErrUnknownReference
			}
			if len(secret) >= minEchoLength {
				secrets = append(secrets, secret)
			}
			return secret
		})
		return strings.ReplaceAll(text, homeReference, homepath.Dir())
	})
	return restored, secrets, err
}

// minEchoLength is the shortest argument that is looked for in a connector's result. A shorter one may be a common word.
const minEchoLength = 10

// Message returns a model's message exactly as the model wrote it, since a provider may have signed it. The references
// that the model copied from its tools' results stay.
func (v Vault) Message(recorded string) string {
	return reference().ReplaceAllStringFunc(recorded, func(found string) string {
		if secret, ok := v.open(found, inMessage); ok {
			return secret
		}
		return found
	})
}

// Result redacts a connector's result. The secrets that the redactor knows are removed for good, so that no workflow can
// send the environment elsewhere. Other credentials, and the secrets that the call was given, become references.
func (v Vault) Result(result feel.Value, known redact.Redactor, given []string) feel.Value {
	echoed := redact.Redactor{}.WithValues(given...).WithHomes(homepath.Spellings()...)
	result, _ = mapStrings("", result, func(name, text string) string {
		text = known.KnownValues(text)
		if redact.IsSecretField(name, text) {
			return v.seal(text, inArguments)
		}
		return echoed.Replace(text, v.reference)
	})
	return result
}
