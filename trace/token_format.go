package trace

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/flate"
)

// The first byte of a token is its format, with the top bit set if the body is deflated.
const (
	tokenFormat   = 1
	tokenDeflated = 0x80
)

// minDeflateSize is the size from which a body is compressed. A shorter one holds a single plain call, and would not shrink.
const minDeflateSize = 128

// tokenTools and tokenDictionary are part of format 1. Tools may be added at the end; the dictionary is fixed.
// Listing a tool is optional, and only makes its tokens shorter.
var tokenTools = [...]string{
	"start_session", "next_activity", "get_activity", "get_workflow", "present_checkpoint", "respond_checkpoint",
	"yield_checkpoint", "get_technique", "get_resource", "get_trace", "send_event", "end_session",
}

const tokenDictionary = "SCOPE_VIOLATION CHECK_FAILED CHECK_UNCONFIGURED OUTPUT_INVALID VARIABLE_PROTECTED ASSURANCE_REQUIRED " +
	"INVALID_OPTION BAD_HANDLE HANDLE_USED REPEATED_CALL VERSION_DRIFT ACTIVITY_NOT_RUN CONDITION_MISMATCH CONDITION_FALSE " +
	"INVALID_TRANSITION TECHNIQUE_NOT_FETCHED STEP_ORDER STEP_EMPTY STEP_UNKNOWN STEP_MISSING CHECKPOINT_ACTIVE TOO_SOON " +
	" the workflow  the session  the person  the activity  the checkpoint  step_manifest  has no  is not  Call get_activity " +
	"present_checkpoint respond_checkpoint next_activity"

// token is a decoded trace token. "Trace tokens" in docs/reference/record.md specifies its bytes.
type token struct {
	session  string
	number   int64               // counts the session's tokens from 1
	final    bool                // whether the session had ended
	previous [tokenLinkSize]byte // the link of the token before
	calls    []Call
	link     [tokenLinkSize]byte // this token's own, which only parseToken sets
}

// body encodes the token, without its format byte and its MAC.
func (t token) body() []byte {
	position := t.number << 1
	if t.final {
		position |= 1
	}
	b := appendText(nil, t.session)
	b = binary.AppendVarint(b, position)
	b = append(b, t.previous[:]...)
	b = appendText(b, t.calls[0].WorkflowID)
	b = binary.AppendVarint(b, t.calls[0].Seq)
	var previousMs int64
	for _, call := range t.calls {
		b = appendCall(b, call, previousMs)
		previousMs = call.Time.UnixMilli()
	}
	return b
}

// appendCall encodes a call. Its time is written as the difference from previousMs, which is a Unix time.
func appendCall(b []byte, call Call, previousMs int64) []byte {
	tool := slices.Index(tokenTools[:], call.Tool) + 1
	b = append(b, byte(tool))
	if tool == 0 {
		b = appendText(b, call.Tool)
	}
	b = binary.AppendVarint(b, call.Time.UnixMilli()-previousMs)
	b = binary.AppendVarint(b, call.DurationMs)
	b = appendText(b, call.ActivityID)
	b = appendText(b, call.AgentID)
	b = appendText(b, call.Error)
	b = appendText(b, call.Message)
	b = binary.AppendVarint(b, int64(len(call.Warnings)))
	for _, warning := range call.Warnings {
		b = appendText(b, warning.Code)
		b = append(b, byte(warning.Layer))
		b = appendText(b, warning.Message)
	}
	return b
}

func appendText(b []byte, text string) []byte {
	b = binary.AppendUvarint(b, uint64(len(text)))
	return append(b, text...)
}

// parseToken decodes what [token.body] returns.
func parseToken(body []byte) (token, error) {
	r := &tokenReader{rest: body}
	t := token{link: linkTo(body)}
	t.session = r.readText()
	position := r.readVarint()
	t.number = position >> 1
	t.final = position&1 == 1
	copy(t.previous[:], r.readBytes(tokenLinkSize))
	workflowID := r.readText()
	firstSeq := r.readVarint()
	var previousMs int64
	for len(r.rest) > 0 {
		call := r.readCall(previousMs)
		call.Seq = firstSeq + int64(len(t.calls))
		call.WorkflowID = workflowID
		t.calls = append(t.calls, call)
		previousMs = call.Time.UnixMilli()
	}
	if r.failed || len(t.calls) == 0 {
		return token{}, fmt.Errorf("%w: its body cannot be read", ErrBadToken)
	}
	return t, nil
}

// tokenReader reads the fields of a token's body. After its first failure, every read returns a zero value.
type tokenReader struct {
	rest   []byte
	failed bool
}

// readCall decodes what [appendCall] wrote.
func (r *tokenReader) readCall(previousMs int64) Call {
	var call Call
	tool := r.readUint8()
	switch {
	case tool == 0:
		call.Tool = r.readText()
	case tool <= len(tokenTools):
		call.Tool = tokenTools[tool-1]
	default:
		r.fail()
	}
	call.Time = time.UnixMilli(previousMs + r.readVarint()).UTC()
	call.DurationMs = r.readVarint()
	call.ActivityID = r.readText()
	call.AgentID = r.readText()
	call.Error = r.readText()
	call.Message = r.readText()
	call.Status = StatusOf(call.Error)
	count := r.readVarint()
	for i := int64(0); i < count && !r.failed; i++ {
		var warning Warning
		warning.Code = r.readText()
		warning.Layer = r.readUint8()
		warning.Message = r.readText()
		call.Warnings = append(call.Warnings, warning)
	}
	return call
}

func (r *tokenReader) fail() {
	r.rest = nil
	r.failed = true
}

func (r *tokenReader) readBytes(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.fail()
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *tokenReader) readUint8() int {
	b := r.readBytes(1)
	if b == nil {
		return 0
	}
	return int(b[0])
}

func (r *tokenReader) readUvarint() uint64 {
	value, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return value
}

func (r *tokenReader) readVarint() int64 {
	zigzag := r.readUvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (r *tokenReader) readText() string { return string(r.readBytes(r.readUvarint())) }

// deflaters reuses compressors, because each new one allocates large tables and a token is only a few hundred bytes.
var deflaters = sync.Pool{New: func() any {
	// Levels below 7 do not use the dictionary on input this short.
	writer, _ := flate.NewWriterDict(nil, 7, []byte(tokenDictionary)) // It fails only for an invalid level.
	return writer
}}

// pack puts the format byte before a body, and compresses the body if that makes it shorter.
func pack(body []byte) []byte {
	if len(body) >= minDeflateSize {
		deflated, err := deflate(body)
		if err == nil && len(deflated) < len(body) {
			return append([]byte{tokenFormat | tokenDeflated}, deflated...)
		}
	}
	return append([]byte{tokenFormat}, body...)
}

func deflate(body []byte) ([]byte, error) {
	var deflated bytes.Buffer
	writer := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(writer)
	writer.Reset(&deflated)
	if _, err := writer.Write(body); err != nil {
		return nil, err
	}
	if err := writer.Close(); err != nil {
		return nil, err
	}
	return deflated.Bytes(), nil
}

// unpack returns the body that [pack] was given. An error completes the sentence "The token is …".
func unpack(packed []byte) ([]byte, error) {
	switch packed[0] {
	case tokenFormat:
		return packed[1:], nil
	case tokenFormat | tokenDeflated:
		return io.ReadAll(flate.NewReaderDict(bytes.NewReader(packed[1:]), []byte(tokenDictionary)))
	}
	return nil, fmt.Errorf("in format %d, which a later Lockstep wrote; upgrade to read it", packed[0]&^tokenDeflated)
}
