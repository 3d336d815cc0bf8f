package xmldoc

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

func TestFilesAsToolsSaveThem(t *testing.T) {
	document := func(declared, name string) string {
		return "<?xml version='1.0' encoding='" + declared + "'?>\n<p:a xmlns:p='urn:x'>\n<p:b name='" + name + "'/></p:a>"
	}
	encode := func(e encoding.Encoding, s string) string {
		out, err := e.NewEncoder().String(s)
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
	for name, c := range map[string]struct{ file, want string }{
		"BOM":            {"\uFEFF" + document("UTF-8", "é"), "é"},
		"CRLF":           {strings.ReplaceAll(document("UTF-8", "é"), "\n", "\r\n"), "é"},
		"CR":             {strings.ReplaceAll(document("UTF-8", "é"), "\n", "\r"), "é"},
		"UTF-16LE":       {encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), document("UTF-16", "é")), "é"},
		"UTF-16BE":       {encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), document("UTF-8", "é")), "é"},
		"Latin-1":        {encode(charmap.ISO8859_1, document("ISO-8859-1", "é")), "é"},
		"decoded before": {string(AsFile(document("ISO-8859-1", "é"))), "é"},
		"Cyrillic":       {encode(charmap.Windows1251, document("windows-1251", "я")), "я"},
	} {
		root, err := Parse([]byte(c.file))
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		if b := root.First("urn:x", "b"); b.Attr("name") != c.want || b.Line != 3 {
			t.Errorf("%s: got %+v", name, b)
		}
	}
}

func TestErrorsNameTheirLineAndCause(t *testing.T) {
	for file, want := range map[string]string{
		"":                     "line 1: the file holds no XML element",
		"id: change":           "end a YAML workflow's name in .yaml",
		"<a>\n<b>\n</a>":       "line 3: the XML is not well-formed: element <b> closed by </a>",
		"<a>\nx < 3</a>":       "write < as &lt;",
		"<a>\ncaf\xe9</a>":     "line 2: this is not valid UTF-8 text",
		"<\x00a\x00/\x00>\x00": "line 1: this is not valid UTF-8 text",
		"<?xml version='1.0' encoding='ISO-8859-1'?><a>é</a>":   "declares the encoding ISO-8859-1, but its text is UTF-8",
		"<?xml version='1.0' encoding='Martian'?><a/>":          `unknown encoding "Martian"`,
		"<?xml version='1.0' encoding='Shift_JIS'?><a>\x81</a>": "not valid Shift_JIS text",
		"<a/>\n<a/>": "line 2: a second root",
		"<!DOCTYPE a [<!ENTITY e 'x'>]><a>&e;</a>": "DTD entities are never expanded",
		strings.Repeat("<a>", MaxDepth+1):          "nest deeper",
		strings.Repeat(" ", MaxBytes+1):            "larger than 16 MiB",
	} {
		_, err := Parse([]byte(file))
		if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestDecodedTextParsesWhateverItDeclares(t *testing.T) {
	root, err := ParseText("<?xml version='1.0' encoding='ISO-8859-1'?><a>é</a>")
	if err != nil || root.Text() != "é" {
		t.Errorf("got %q and %v", root.Text(), err)
	}
}
