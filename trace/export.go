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

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

const exportFormat = 1

// Export is a session's record with all that is needed to check it elsewhere.
type Export struct {
	Format int `json:"format"`
	// Engine is the semantics version. It is kept as written, since a later release may write it otherwise.
	Engine    json.RawMessage  `json:"engine"`
	Session   string           `json:"session"`
	Head      Head             `json:"head"`
	Signature Signature        `json:"signature"`
	Bundle    workflows.Bundle `json:"bundle"`
	Rows      []StoredRow      `json:"rows,omitempty"`
}

// Signature is over the session and its chain head.
type Signature struct {
	Algorithm string `json:"algorithm"`
	KeyID     string `json:"keyID"`
	Value     string `json:"value"`
}

// NewExport signs a whole record.
func NewExport(keys *Keys, session string, bundle workflows.Bundle, rows []StoredRow) *Export {
	e := &Export{Format: exportFormat, Session: session, Bundle: bundle, Rows: rows, Head: rows[len(rows)-1].Head(),
		Engine: rows[0].Attrs.Get("engine").AppendRecord(nil, true)}
	e.Signature = Signature{Algorithm: "ed25519", KeyID: keys.Public().ID(),
		Value: base64.StdEncoding.EncodeToString(ed25519.Sign(keys.signer(), e.statement()))}
	return e
}

// statement begins by saying what it is, so that the signature can mean nothing else.
func (e *Export) statement() []byte {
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
	out := bufio.NewWriter(w) // keeps the first error for Flush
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

// ParseExport reads an export, and checks nothing but that it can be replayed.
func ParseExport(data []byte) (*Export, error) {
	var e Export
	err := json.Unmarshal(data, &e)
	switch {
	case e.Format > exportFormat:
		return nil, fmt.Errorf("it is in format %d, which a later Lockstep wrote; upgrade to read it", e.Format)
	case err != nil:
		return nil, fmt.Errorf("it is not what `lockstep export` prints: %w", err)
	case e.started() == nil:
		return nil, errors.New("it has no case.started row, so there is nothing to replay; export the session again")
	}
	return &e, nil
}

func (e *Export) started() *StoredRow {
	i := slices.IndexFunc(e.Rows, func(row StoredRow) bool { return row.Kind == engine.Input && row.Type == engine.CaseStarted })
	if i < 0 {
		return nil
	}
	return &e.Rows[i]
}

// Started returns what the record's first row says of the session.
func (e *Export) Started() Start { return StartOf(*e.started()) }

// Intact tells whether every row hashes to the next and to the head, and the bundle is the one that was pinned.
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

// SignedBy tells whether the export is intact, and one of the keys signed it.
func (e *Export) SignedBy(keys []PublicKey) bool {
	signature, err := base64.StdEncoding.Strict().DecodeString(e.Signature.Value)
	return err == nil && e.Intact() && slices.ContainsFunc(keys, func(key PublicKey) bool {
		return ed25519.Verify(ed25519.PublicKey(key), e.statement(), signature)
	})
}
