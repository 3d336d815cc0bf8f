package trace

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/workflows/engine"
)

// ExportStream is an export whose rows are read one at a time, so that memory does not grow with the record.
type ExportStream struct {
	// Header is the export without its rows.
	Header *Export
	// Rows may be ranged over only once. It ends after the first error.
	Rows iter.Seq2[StoredRow, error]
}

// Stream returns an export that is in memory as a stream.
func (e *Export) Stream() *ExportStream {
	header := *e
	header.start = e.startRow()
	header.Rows = nil
	return &ExportStream{Header: &header, Rows: func(yield func(StoredRow, error) bool) {
		for _, row := range e.Rows {
			if !yield(row, nil) {
				return
			}
		}
	}}
}

// Each reads the rows, and passes each of them to every one of the functions.
func (s *ExportStream) Each(follow ...func(StoredRow)) error {
	for row, err := range s.Rows {
		if err != nil {
			return err
		}
		for _, f := range follow {
			f(row)
		}
	}
	return nil
}

// Collect reads all the rows into memory.
func (s *ExportStream) Collect() (*Export, error) {
	export := *s.Header
	export.start = nil
	err := s.Each(func(row StoredRow) { export.Rows = append(export.Rows, row) })
	if err != nil {
		return nil, err
	}
	return &export, nil
}

// Write prints the export with one row on a line, so that it reads and diffs well. After an error, what it
// has printed is not valid JSON, and so cannot be taken for a whole export.
func (s *ExportStream) Write(w io.Writer) error {
	text, err := json.MarshalIndent(s.Header, "", " ")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w) // It keeps the first error, which later calls return.
	_, _ = out.Write(text[:len(text)-len("\n}")])
	separator := ",\n \"rows\": [\n  "
	for row, err := range s.Rows {
		if err != nil {
			return err
		}
		text = append(text[:0], separator...)
		text = row.AppendJSON(text)
		if _, err := out.Write(text); err != nil {
			return err
		}
		separator = ",\n  "
	}
	_, _ = out.WriteString("\n ]\n}\n")
	return out.Flush()
}

// ReadExport reads an export up to the row that started the case. Like [ParseExport], it does not check that
// the export is genuine. If another program has moved the rows before the model, they are all read into memory.
func ReadExport(in io.Reader) (*ExportStream, error) {
	d := &exportDecoder{json: json.NewDecoder(in), seen: map[string]bool{}}
	err := d.readStart()
	switch {
	case d.header.Format > exportFormat:
		return nil, fmt.Errorf("it is in format %d, which a later Lockstep wrote; upgrade to read it", d.header.Format)
	case err != nil:
		return nil, notAnExport(err)
	case d.header.start == nil:
		return nil, errors.New("it has no case.started row, so there is nothing to replay; export the session again")
	}
	return &ExportStream{Header: &d.header, Rows: d.rows}, nil
}

func notAnExport(err error) error {
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return fmt.Errorf("it is not what `lockstep export` prints: %w", err)
}

// exportDecoder reads an export member by member, and its rows one by one.
type exportDecoder struct {
	json   *json.Decoder
	header Export
	seen   map[string]bool // the names of the members, in lower case
	// readAhead holds the rows that were read before the header was known.
	readAhead []StoredRow
	inRows    bool
	// headerIsInUse means that the caller has the header, so that a later member must not change it.
	headerIsInUse bool
}

// readStart reads until it has the header and the row that started the case, or to the end.
func (d *exportDecoder) readStart() error {
	if err := d.expect('{'); err != nil {
		return err
	}
	if err := d.readMembers(); err != nil {
		return err
	}
	lacksMember := slices.ContainsFunc([]string{"format", "engine", "session", "head", "signature", "bundle"}, func(name string) bool { return !d.seen[name] })
	for lacksMember || d.header.start == nil {
		row, found, err := d.next()
		if !found {
			return err
		}
		d.readAhead = append(d.readAhead, row)
		if d.header.start == nil && isStart(row) {
			d.header.start = &row
		}
	}
	d.headerIsInUse = true
	return nil
}

func isStart(row StoredRow) bool { return row.Kind == engine.Input && row.Type == engine.CaseStarted }

// readMembers reads up to the first row or, if the rows have been read, to the end of the input.
func (d *exportDecoder) readMembers() error {
	for d.json.More() {
		token, err := d.json.Token()
		if err != nil {
			return err
		}
		name, _ := token.(string)
		// Package json ignores the case of a name. Two programs could take different members of one name.
		name = strings.ToLower(strings.ToUpper(name))
		if d.seen[name] {
			return fmt.Errorf("it has the member %.40q twice", name)
		}
		d.seen[name] = true
		if name == "rows" {
			d.inRows = true
			return d.expect('[')
		}
		if err := d.readMember(name); err != nil {
			return err
		}
	}
	if err := d.expect('}'); err != nil {
		return err
	}
	if _, err := d.json.Token(); !errors.Is(err, io.EOF) {
		return errors.Join(errors.New("there is more text after the export"), err)
	}
	return nil
}

func (d *exportDecoder) readMember(name string) error {
	var value json.RawMessage
	if err := d.json.Decode(&value); err != nil || d.headerIsInUse {
		return err
	}
	member, err := json.Marshal(map[string]json.RawMessage{name: value})
	if err != nil {
		return err
	}
	return json.Unmarshal(member, &d.header)
}

func (d *exportDecoder) expect(delimiter json.Delim) error {
	token, err := d.json.Token()
	if err == nil && token != delimiter {
		return fmt.Errorf("%q is missing at byte %d", delimiter.String(), d.json.InputOffset())
	}
	return err
}

// next reads a row. After the last one it reads the rest of the input, and found is false.
func (d *exportDecoder) next() (row StoredRow, found bool, err error) {
	if !d.inRows {
		return row, false, nil
	}
	if d.json.More() {
		err := d.json.Decode(&row)
		return row, err == nil, err
	}
	d.inRows = false
	if err := d.expect(']'); err != nil {
		return row, false, err
	}
	return row, false, d.readMembers()
}

func (d *exportDecoder) rows(yield func(StoredRow, error) bool) {
	for _, row := range d.readAhead {
		if !yield(row, nil) {
			return
		}
	}
	for {
		row, found, err := d.next()
		if err != nil {
			yield(StoredRow{}, notAnExport(err))
		}
		if !found || !yield(row, nil) {
			return
		}
	}
}
