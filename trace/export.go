package trace

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

const exportFormat = 1

// Export is a session's record with everything that is needed to check it elsewhere.
type Export struct {
	Format int `json:"format"`
	// Engine is the semantics version. It is kept as raw JSON, since a later release may write it in another form.
	Engine    json.RawMessage  `json:"engine"`
	Session   string           `json:"session"`
	Head      Head             `json:"head"`
	Signature Signature        `json:"signature"`
	Bundle    workflows.Bundle `json:"bundle"`
	Rows      []StoredRow      `json:"rows,omitempty"`

	// start is the row that started the case, in the header of an [ExportStream].
	start *StoredRow
}

// Signature is the server's signature over the session's index and the record's head.
type Signature struct {
	Algorithm string `json:"algorithm"`
	KeyID     string `json:"keyID"`
	Value     string `json:"value"`
}

// NewExport returns the signed export of a whole record, which must have at least one row.
func NewExport(key ed25519.PrivateKey, session string, bundle workflows.Bundle, rows []StoredRow) *Export {
	e := NewExportHeader(key, session, bundle, rows[0], rows[len(rows)-1].Head())
	e.start = nil
	e.Rows = rows
	return e
}

// NewExportHeader returns the signed header of an [ExportStream], for a record with that first row and head.
func NewExportHeader(key ed25519.PrivateKey, session string, bundle workflows.Bundle, first StoredRow, head Head) *Export {
	e := &Export{
		Format:  exportFormat,
		Engine:  strconv.AppendInt(nil, engine.StartOf(first.Attrs).Semantics, 10),
		Session: session,
		Head:    head,
		Bundle:  bundle,
		start:   &first,
	}
	signature := ed25519.Sign(key, e.signedText())
	e.Signature = Signature{Algorithm: "ed25519", KeyID: KeyID(key.Public().(ed25519.PublicKey)), Value: base64.StdEncoding.EncodeToString(signature)}
	return e
}

// signedText returns the text that the signature covers. Its first line says what it is,
// so that the signature cannot be passed off as one for anything else.
func (e *Export) signedText() []byte {
	return fmt.Appendf(nil, "lockstep record %d\n%s\n%d\n%s\n", e.Format, e.Session, e.Head.Seq, e.Head.Hash)
}

// Write prints the export as [ExportStream.Write] does.
func (e *Export) Write(w io.Writer) error { return e.Stream().Write(w) }

// ParseExport reads an export. It checks only that the export can be replayed, not that it is genuine.
func ParseExport(data []byte) (*Export, error) {
	stream, err := ReadExport(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return stream.Collect()
}

// startRow returns the row that started the case, or nil if there is none.
func (e *Export) startRow() *StoredRow {
	i := slices.IndexFunc(e.Rows, isStart)
	if i < 0 {
		return e.start
	}
	return &e.Rows[i]
}

// Started returns what the record's first row says about the session.
func (e *Export) Started() Start { return StartOf(*e.startRow()) }

// Intact reports whether the rows form a hash chain that ends at the head, and the bundle is the one that the session pinned.
func (e *Export) Intact() bool {
	var chain chainCheck
	for _, row := range e.Rows {
		chain.follow(row)
	}
	return chain.matches(e)
}

// SignedBy reports whether the export is intact and one of the keys signed it.
func (e *Export) SignedBy(keys []ed25519.PublicKey) bool { return e.hasSignatureOf(keys) && e.Intact() }

// hasSignatureOf reports whether one of the keys signed the head. That vouches for the rows only if they lead to it.
func (e *Export) hasSignatureOf(keys []ed25519.PublicKey) bool {
	signature, err := base64.StdEncoding.Strict().DecodeString(e.Signature.Value)
	if err != nil {
		return false
	}
	return slices.ContainsFunc(keys, func(key ed25519.PublicKey) bool {
		return len(key) == ed25519.PublicKeySize && ed25519.Verify(key, e.signedText(), signature)
	})
}
