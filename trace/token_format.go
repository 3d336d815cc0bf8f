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

// A body shorter than this is one plain call, which packing has already made smaller than deflate could.
const deflateFrom = 128

// tokenTools and tokenDictionary are part of format 1. Tools may be added at the end; the dictionary is fixed.
var tokenTools = [...]string{
	"start_session", "next_activity", "get_activity", "get_workflow", "present_checkpoint", "respond_checkpoint",
	"yield_checkpoint", "get_technique", "get_resource", "get_trace", "send_event", "end_session",
}

const tokenDictionary = "SCOPE_VIOLATION CHECK_FAILED CHECK_UNCONFIGURED OUTPUT_INVALID VARIABLE_PROTECTED ASSURANCE_REQUIRED " +
	"INVALID_OPTION BAD_HANDLE HANDLE_USED REPEATED_CALL VERSION_DRIFT ACTIVITY_NOT_RUN CONDITION_MISMATCH CONDITION_FALSE " +
	"INVALID_TRANSITION TECHNIQUE_NOT_FETCHED STEP_ORDER STEP_EMPTY STEP_UNKNOWN STEP_MISSING CHECKPOINT_ACTIVE TOO_SOON " +
	" the workflow  the session  the person  the activity  the checkpoint  step_manifest  has no  is not  Call get_activity " +
	"present_checkpoint respond_checkpoint next_activity"

type token struct {
	session string
	number  int64
	final   bool
	link    [tokenLinkSize]byte // to the token before
	calls   []Call
	self    [tokenLinkSize]byte // what the next token's link must be; set when read
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

func (t token) body() []byte {
	first := t.calls[0]
	position := t.number << 1
	if t.final {
		position |= 1
	}
	b := appendText(nil, t.session)
	b = append(binary.AppendVarint(b, position), t.link[:]...)
	b = binary.AppendVarint(appendText(b, first.WorkflowID), first.Seq)
	var before int64
	for _, call := range t.calls {
		tool := slices.Index(tokenTools[:], call.Tool) + 1
		b = append(b, byte(tool))
		if tool == 0 {
			b = appendText(b, call.Tool)
		}
		b = binary.AppendVarint(binary.AppendVarint(b, call.Time.UnixMilli()-before), call.DurationMs)
		before = call.Time.UnixMilli()
		for _, text := range [...]string{call.ActivityID, call.AgentID, call.Error, call.Message} {
			b = appendText(b, text)
		}
		b = binary.AppendVarint(b, int64(len(call.Warnings)))
		for _, warning := range call.Warnings {
			b = appendText(append(appendText(b, warning.Code), byte(warning.Layer)), warning.Message)
		}
	}
	return b
}

func parseToken(body []byte) (token, error) {
	r := &tokenReader{rest: body}
	t := token{session: r.text(), self: linkTo(body)}
	position := r.number()
	t.number = position >> 1
	t.final = position&1 == 1
	copy(t.link[:], r.take(tokenLinkSize))
	workflowID := r.text()
	seq := r.number()
	for at := int64(0); len(r.rest) > 0; seq++ {
		call := Call{Seq: seq, WorkflowID: workflowID}
		if tool := r.byte(); tool == 0 {
			call.Tool = r.text()
		} else if tool <= len(tokenTools) {
			call.Tool = tokenTools[tool-1]
		} else {
			r.fail()
		}
		at += r.number()
		call.Time, call.DurationMs = time.UnixMilli(at).UTC(), r.number()
		call.ActivityID, call.AgentID, call.Error, call.Message = r.text(), r.text(), r.text(), r.text()
		call.Status = StatusOf(call.Error)
		for left := r.number(); left > 0 && !r.failed; left-- {
			call.Warnings = append(call.Warnings, Warning{Code: r.text(), Layer: r.byte(), Message: r.text()})
		}
		t.calls = append(t.calls, call)
	}
	if r.failed || len(t.calls) == 0 {
		return token{}, fmt.Errorf("%w: its body cannot be read", ErrBadToken)
	}
	return t, nil
}

// tokenReader yields zero values once it has failed.
type tokenReader struct {
	rest   []byte
	failed bool
}

func (r *tokenReader) fail() {
	r.rest = nil
	r.failed = true
}

func (r *tokenReader) take(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.fail()
		return nil
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *tokenReader) byte() int {
	if b := r.take(1); b != nil {
		return int(b[0])
	}
	return 0
}

func (r *tokenReader) unsigned() uint64 {
	value, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return value
}

func (r *tokenReader) number() int64 {
	zigzag := r.unsigned()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func (r *tokenReader) text() string { return string(r.take(r.unsigned())) }

// deflaters reuses compressors, because each new one allocates large tables and a token is only a few hundred bytes.
var deflaters = sync.Pool{New: func() any {
	// Levels below 7 do not use the dictionary on input this short.
	writer, _ := flate.NewWriterDict(nil, 7, []byte(tokenDictionary)) // fails only for a bad level
	return writer
}}

// pack puts the format before a body, and deflates the body where that makes it shorter.
func pack(body []byte) []byte {
	if len(body) >= deflateFrom {
		packed := bytes.NewBuffer([]byte{tokenFormat | tokenDeflated})
		writer := deflaters.Get().(*flate.Writer)
		defer deflaters.Put(writer)
		writer.Reset(packed)
		if _, err := writer.Write(body); err == nil && writer.Close() == nil && packed.Len() <= len(body) {
			return packed.Bytes()
		}
	}
	return append([]byte{tokenFormat}, body...)
}

func unpack(packed []byte) ([]byte, error) {
	switch packed[0] {
	case tokenFormat:
		return packed[1:], nil
	case tokenFormat | tokenDeflated:
		return io.ReadAll(flate.NewReaderDict(bytes.NewReader(packed[1:]), []byte(tokenDictionary)))
	}
	return nil, fmt.Errorf("in format %d, which a later Lockstep wrote; upgrade to read it", packed[0]&^tokenDeflated)
}
