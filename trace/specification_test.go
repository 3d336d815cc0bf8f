package trace_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
)

// This file is a verifier written from docs/reference/record.md alone. It must import none of Lockstep's packages.

type export struct {
	Session string
	Head    struct {
		Seq  int
		Hash string
	}
	Signature struct{ KeyID, Value string }
	Bundle    struct {
		Main  string
		Files map[string]string
	}
	Rows []map[string]any
}

func readSample[T any](name string) (value T) {
	decoder := json.NewDecoder(bytes.NewReader(must(os.ReadFile(sample + name))))
	decoder.UseNumber()
	err := decoder.Decode(&value)
	return must(value, err)
}

// canonical returns the canonical JSON of a decoded value.
func canonical(value any) string {
	var parts []string
	switch v := value.(type) {
	case nil:
		return "null"
	case string:
		for _, r := range v {
			if i := strings.IndexRune("\"\\\b\f\n\r\t", r); i >= 0 {
				parts = append(parts, `\`+`"\bfnrt`[i:i+1])
			} else if r < 0x20 {
				parts = append(parts, fmt.Sprintf(`\u%04x`, r))
			} else {
				parts = append(parts, string(r))
			}
		}
		return `"` + strings.Join(parts, "") + `"`
	case []any:
		for _, item := range v {
			parts = append(parts, canonical(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, canonical(name)+":"+canonical(v[name]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return fmt.Sprint(value)
}

// headHash recomputes the hash chain, and returns the last hash in hex.
func (e export) headHash() string {
	var hash [32]byte
	for _, row := range e.Rows {
		var members []string
		for _, name := range []string{"seq", "time", "kind", "type", "elementID", "attrs"} {
			members = append(members, canonical(name)+":"+canonical(row[name]))
		}
		hash = sha256.Sum256(append(hash[:], "{"+strings.Join(members, ",")+"}"...))
	}
	return hex.EncodeToString(hash[:])
}

func TestAnExportVerifiesByTheSpecificationAlone(t *testing.T) {
	e := readSample[export]("export.json")
	if got := e.headHash(); got != e.Head.Hash || len(e.Rows) != e.Head.Seq {
		t.Errorf("%d rows hash to %s, and the head is %v", len(e.Rows), got, e.Head)
	}

	fields := []string{"lockstep-bundle/1", e.Bundle.Main}
	for _, name := range slices.Sorted(maps.Keys(e.Bundle.Files)) {
		fields = append(fields, name, e.Bundle.Files[name])
	}
	digest := sha256.New()
	for _, field := range fields {
		fmt.Fprintf(digest, "%d:%s", len(field), field)
	}
	if started := e.Rows[0]["attrs"].(map[string]any); started["model"] != hex.EncodeToString(digest.Sum(nil)) || started["session"] != e.Session {
		t.Errorf("the bundle's digest is %x, and the session started as %v", digest.Sum(nil), started)
	}

	block, _ := pem.Decode(must(os.ReadFile(sample + "key.pub")))
	key := must(x509.ParsePKIXPublicKey(block.Bytes)).(ed25519.PublicKey)
	statement := fmt.Appendf(nil, "lockstep record 1\n%s\n%d\n%s\n", e.Session, e.Head.Seq, e.Head.Hash)
	if !ed25519.Verify(key, statement, must(base64.StdEncoding.DecodeString(e.Signature.Value))) {
		t.Error("the signature does not verify")
	}
	if id := sha256.Sum256(key); hex.EncodeToString(id[:8]) != e.Signature.KeyID {
		t.Errorf("the key's id is %x, and the export names %s", id[:8], e.Signature.KeyID)
	}
}

func mac(purpose string, parts ...[]byte) []byte {
	secret := readSample[struct{ Secret []byte }]("home/key").Secret
	sum := hmac.New(sha256.New, must(hkdf.Key(sha256.New, secret, nil, "lockstep/1 "+purpose, 32)))
	for _, part := range parts {
		sum.Write(binary.BigEndian.AppendUint64(nil, uint64(len(part))))
		sum.Write(part)
	}
	return sum.Sum(nil)
}

func TestTheMACsAreThoseOfTheSpecification(t *testing.T) {
	e := readSample[export]("export.json")
	session := []byte(e.Session)
	folder := "home/sessions/" + e.Session
	for token := range strings.FieldsSeq(string(must(os.ReadFile(sample + "tokens.txt")))) {
		raw := must(base64.RawURLEncoding.DecodeString(token))
		if packed := raw[:len(raw)-16]; packed[0]&0x7f != 1 || !bytes.Equal(mac("token", packed)[:16], raw[len(packed):]) {
			t.Errorf("the token %s does not verify", token)
		}
	}
	commit := mac("commit", session, fmt.Append(nil, e.Head.Seq), must(hex.DecodeString(e.Head.Hash)))
	if !bytes.HasSuffix(must(os.ReadFile(sample+folder+"/history.jsonl")), fmt.Appendf(nil, `"commit":"%x"}`+"\n", commit)) {
		t.Errorf("the record does not end in the commit %x", commit)
	}
	seal := readSample[struct {
		MACs []string
		Seal string
	}](folder + "/.session-token")
	snapshot := mac("seal", []byte("snapshot"), session, must(os.ReadFile(sample+folder+"/session.json")))
	list := mac("seal", []byte("list"), session, []byte(strings.Join(seal.MACs, " ")))
	if !slices.Contains(seal.MACs, hex.EncodeToString(snapshot)) || seal.Seal != hex.EncodeToString(list) {
		t.Errorf("the seal is %v; want %x among its MACs, and %x over them", seal, snapshot, list)
	}
}
