package trace

import (
	"bufio"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json"
	"errors"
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
}

// Signature is the server's signature over the session's index and the record's head.
type Signature struct {
	Algorithm string `json:"algorithm"`
	KeyID     string `json:"keyID"`
	Value     string `json:"value"`
}

// NewExport returns the signed export of a whole record, which must have at least one row.
func NewExport(keys *Keys, session string, bundle workflows.Bundle, rows []StoredRow) *Export {
	e := &Export{
		Format:  exportFormat,
		Engine:  strconv.AppendInt(nil, engine.StartOf(rows[0].Attrs).Semantics, 10),
		Session: session,
		Head:    rows[len(rows)-1].Head(),
		Bundle:  bundle,
		Rows:    rows,
	}
	signature := ed25519.Sign(keys.signingKey(), e.signedText())
	e.Signature = Signature{Algorithm: "ed25519", KeyID: keys.ID(), Value: base64.StdEncoding.EncodeToString(signature)}
	return e
}

// signedText returns the text that the signature covers. Its first line says what it is,
// so that the signature cannot be passed off as one for anything else.
func (e *Export) signedText() []byte {
	return fmt.Appendf(nil, "lockstep record %d\n%s\n%d\n%s\n", e.Format, e.Session, e.Head.Seq, e.Head.Hash)
}

// Write prints the export with one row on a line, so that it reads and diffs well.
func (e *Export) Write(w io.Writer) error {
	header := *e
	header.Rows = nil
	text, err := json.MarshalIndent(header, "", " ")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w) // It keeps the first error, which Flush returns.
	_, _ = out.Write(text[:len(text)-len("\n}")])
	separator := ",\n \"rows\": [\n  "
	for _, row := range e.Rows {
		_, _ = out.WriteString(separator)
		_, _ = out.Write(row.AppendJSON(nil))
		separator = ",\n  "
	}
	_, _ = out.WriteString("\n ]\n}\n")
	return out.Flush()
}

// ParseExport reads an export. It checks only that the export can be replayed, not that it is genuine.
func ParseExport(data []byte) (*Export, error) {
	var e Export
	err := json.Unmarshal(data, &e)
	switch {
	case e.Format > exportFormat:
		return nil, fmt.Errorf("it is in format %d, which a later Lockstep wrote; upgrade to read it", e.Format)
	case err != nil:
		return nil, fmt.Errorf("it is not what `lockstep export` prints: %w", err)
	case e.startRow() == nil:
		return nil, errors.New("it has no case.started row, so there is nothing to replay; export the session again")
	}
	return &e, nil
}

// startRow returns the row that started the case, or nil if there is none.
func (e *Export) startRow() *StoredRow {
	i := slices.IndexFunc(e.Rows, func(row StoredRow) bool { return row.Kind == engine.Input && row.Type == engine.CaseStarted })
	if i < 0 {
		return nil
	}
	return &e.Rows[i]
}

// Started returns what the record's first row says about the session.
func (e *Export) Started() Start { return StartOf(*e.startRow()) }

// Intact reports whether the rows form a hash chain that ends at the head, and the bundle is the one that the session pinned.
func (e *Export) Intact() bool {
	var head Head
	for _, row := range e.Rows {
		head.Append(row.Row, row.Time)
		if head != row.Head() || !row.Time.Equal(Instant(row.Time)) {
			return false
		}
	}
	start := e.Started()
	return head == e.Head && start.Session == e.Session && start.Digest == e.Bundle.Digest()
}

// SignedBy reports whether the export is intact and one of the keys signed it.
func (e *Export) SignedBy(keys []ed25519.PublicKey) bool {
	signature, err := base64.StdEncoding.Strict().DecodeString(e.Signature.Value)
	if err != nil || !e.Intact() {
		return false
	}
	return slices.ContainsFunc(keys, func(key ed25519.PublicKey) bool {
		return len(key) == ed25519.PublicKeySize && ed25519.Verify(key, e.signedText(), signature)
	})
}
