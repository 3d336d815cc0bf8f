package xmldoc

import (
	"syscall/js"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

// encodingNamed uses the browser's tables, which would otherwise be a tenth of the WebAssembly.
// It is nil for a name that the browser does not know.
func encodingNamed(name string) encoding.Encoding {
	defer func() { _ = recover() }() // TextDecoder throws
	return browsers{Encoding: encoding.Nop, decoder: js.Global().Get("TextDecoder").New(name)}
}

type browsers struct {
	encoding.Encoding
	transform.NopResetter
	decoder js.Value
}

func (b browsers) NewDecoder() *encoding.Decoder { return &encoding.Decoder{Transformer: b} }

// Transform takes the whole text at once.
func (b browsers) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	data := js.Global().Get("Uint8Array").New(len(src))
	js.CopyBytesToJS(data, src)
	text := b.decoder.Call("decode", data).String()
	if len(text) > len(dst) {
		return 0, 0, transform.ErrShortDst
	}
	return copy(dst, text), len(src), nil
}
