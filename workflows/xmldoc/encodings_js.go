package xmldoc

import (
	"syscall/js"

	"golang.org/x/text/encoding"
	"golang.org/x/text/transform"
)

// encodingNamed returns the encoding with that name, or nil if the browser does not know it. It
// uses the browser's tables, which would otherwise be a tenth of the WebAssembly.
func encodingNamed(name string) encoding.Encoding {
	defer func() { _ = recover() }() // TextDecoder throws
	return browserEncoding{Encoding: encoding.Nop, decoder: js.Global().Get("TextDecoder").New(name)}
}

// browserEncoding decodes text with a TextDecoder of the browser.
type browserEncoding struct {
	encoding.Encoding
	transform.NopResetter
	decoder js.Value
}

func (b browserEncoding) NewDecoder() *encoding.Decoder { return &encoding.Decoder{Transformer: b} }

// Transform takes the whole text at once.
func (b browserEncoding) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	data := js.Global().Get("Uint8Array").New(len(src))
	js.CopyBytesToJS(data, src)
	text := b.decoder.Call("decode", data).String()
	if len(text) > len(dst) {
		return 0, 0, transform.ErrShortDst
	}
	return copy(dst, text), len(src), nil
}
