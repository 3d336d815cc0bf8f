// Package xmldoc reads a model's XML with etree, and adds what every reader of models needs: line
// numbers, resolved namespaces, the encodings that tools write, and limits. It never expands or
// fetches a DTD entity.
//
// Start with [Parse], which returns a tree of [Element]. decode.go converts a file's bytes to
// UTF-8.
//
// This package is not part of the promised API.
package xmldoc

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/beevik/etree"
)

// Limits on one file.
const (
	MaxBytes = 16 << 20
	MaxDepth = 200
	// maxNodes counts elements, attributes, comments and texts, each of which takes far more memory than its bytes.
	maxNodes    = 1_000_000
	maxElements = 200_000
)

// Error is a mistake that prevents a file from being read at all.
type Error struct {
	Line    int
	Message string
	Limit   bool // the file is past a limit, and may be well-formed
}

// Error returns the line and the message.
func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Message) }

// Element is an XML element. Its methods accept a nil receiver, so that
// optional children can be chained.
type Element struct {
	Space    string // the namespace URI, never the prefix
	Name     string
	Line     int
	Children []*Element
	node     *etree.Element
}

// Parse returns the root element of a file, in any encoding that [Decode] reads. The error is an *Error.
func Parse(file []byte) (*Element, error) {
	if len(file) > MaxBytes {
		return nil, tooLargeError()
	}
	text, err := Decode(file)
	if err != nil {
		return nil, err
	}
	return parseUTF8(text)
}

// ParseText is like [Parse] for text that is UTF-8 already, whatever encoding it declares.
func ParseText(text string) (*Element, error) {
	if len(text) > MaxBytes {
		return nil, tooLargeError()
	}
	return parseUTF8([]byte(strings.TrimPrefix(text, "\ufeff")))
}

func tooLargeError() error {
	return &Error{Line: 1, Limit: true, Message: fmt.Sprintf("the file is larger than %d MiB; split the model into several files", MaxBytes>>20)}
}

// parseUTF8 reads the text twice: with encoding/xml for the lines and the limits, and with etree
// for the content.
func parseUTF8(data []byte) (*Element, error) {
	elements, err := scanElements(data)
	if err != nil {
		return nil, err
	}
	doc := etree.NewDocument()
	doc.ReadSettings.CharsetReader = alreadyDecoded
	doc.ReadSettings.Entity = xml.HTMLEntity
	if err := doc.ReadFromBytes(data); err != nil {
		return nil, &Error{Line: 1, Message: "the XML is not well-formed: " + err.Error()}
	}
	return buildTree(doc.Root(), &elements), nil
}

// alreadyDecoded is a CharsetReader that ignores the declared encoding.
func alreadyDecoded(_ string, r io.Reader) (io.Reader, error) { return r, nil }

// scanElements checks the syntax and the limits, and returns the elements in document order, with
// their lines but no children. It is needed because etree keeps no positions, and reports a
// mismatched tag without its line.
func scanElements(data []byte) ([]Element, error) {
	decoder := xml.NewDecoder(bytes.NewReader(data))
	decoder.CharsetReader = alreadyDecoded
	decoder.Entity = xml.HTMLEntity
	var elements []Element
	for depth, nodes := 0, 0; ; nodes++ {
		line, _ := decoder.InputPos()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && len(elements) > 0 {
			return elements, nil
		}
		if err != nil {
			return nil, syntaxError(err, line)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if depth == 0 && len(elements) > 0 {
				return nil, &Error{Line: line, Message: "a second root element follows the first; keep one model in a file"}
			}
			depth++
			if depth > MaxDepth {
				return nil, &Error{Line: line, Limit: true,
					Message: fmt.Sprintf("elements nest deeper than %d levels; flatten the model", MaxDepth)}
			}
			elements = append(elements, Element{Space: token.Name.Space, Name: token.Name.Local, Line: line})
			nodes += len(token.Attr)
		case xml.EndElement:
			depth--
			nodes-- // an end tag is not a node
		}
		if len(elements) > maxElements || nodes >= maxNodes {
			return nil, &Error{Line: line, Limit: true, Message: fmt.Sprintf(
				"the file has more than %d elements, or %d with their attributes, texts and comments; split the model into several files", maxElements, maxNodes)}
		}
	}
}

// syntaxError converts an error of encoding/xml to an Error, with advice for common mistakes.
func syntaxError(err error, line int) *Error {
	if errors.Is(err, io.EOF) {
		return &Error{Line: 1, Message: "the file holds no XML element; save the model as XML, or end a YAML workflow's name in .yaml"}
	}
	message := err.Error()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		line = syntax.Line
		message = syntax.Msg
	}
	switch {
	case strings.Contains(message, "character entity"):
		message += "; write & as &amp; (DTD entities are never expanded)"
	case strings.Contains(message, "element name after <"), strings.Contains(message, "unescaped <"):
		message += "; in text and attributes, write < as &lt;"
	}
	return &Error{Line: line, Message: "the XML is not well-formed: " + message}
}

// buildTree pairs an etree element and its descendants with the scanned elements, which it takes
// from the front of pending.
func buildTree(node *etree.Element, pending *[]Element) *Element {
	element := &(*pending)[0]
	*pending = (*pending)[1:]
	element.node = node
	for _, token := range node.Child {
		if child, ok := token.(*etree.Element); ok {
			element.Children = append(element.Children, buildTree(child, pending))
		}
	}
	return element
}

// Lookup returns the attribute that has no namespace, and whether it is there.
func (e *Element) Lookup(name string) (string, bool) {
	if e != nil {
		for _, attr := range e.node.Attr {
			if attr.Space == "" && attr.Key == name {
				return attr.Value, true
			}
		}
	}
	return "", false
}

// Attr returns the attribute that has no namespace, trimmed, or "".
func (e *Element) Attr(name string) string {
	value, _ := e.Lookup(name)
	return strings.TrimSpace(value)
}

// AttrIn returns the attribute of a namespace, trimmed, or "".
func (e *Element) AttrIn(space, name string) string {
	if e != nil {
		for i := range e.node.Attr {
			if attr := &e.node.Attr[i]; attr.Key == name && attr.NamespaceURI() == space {
				return strings.TrimSpace(attr.Value)
			}
		}
	}
	return ""
}

// VendorAttr returns the attribute of that name in any namespace, trimmed, or "".
func (e *Element) VendorAttr(name string) string {
	if e != nil {
		for _, attr := range e.node.Attr {
			if attr.Key == name && attr.Space != "xmlns" {
				return strings.TrimSpace(attr.Value)
			}
		}
	}
	return ""
}

// Descendants yields the element and all in it, in document order.
func (e *Element) Descendants() iter.Seq[*Element] {
	return func(yield func(*Element) bool) { e.walk(yield) }
}

// walk calls yield for the element and its descendants, and reports whether it reached the end.
func (e *Element) walk(yield func(*Element) bool) bool {
	if !yield(e) {
		return false
	}
	for _, child := range e.Children {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}

// Document returns the element as a file of its own, with the namespaces that it inherits.
func (e *Element) Document() []byte {
	root := e.node.Copy()
	for outer := e.node.Parent(); outer != nil; outer = outer.Parent() {
		for _, attr := range outer.Attr {
			declared := func(existing etree.Attr) bool { return existing.FullKey() == attr.FullKey() }
			if (attr.Space == "xmlns" || attr.FullKey() == "xmlns") && !slices.ContainsFunc(root.Attr, declared) {
				root.CreateAttr(attr.FullKey(), attr.Value)
			}
		}
	}
	data, _ := etree.NewDocumentWithRoot(root).WriteToBytes() // writing to memory cannot fail
	return data
}

// AttrNames lists the attributes that have no namespace.
func (e *Element) AttrNames() []string {
	var names []string
	for _, attr := range e.node.Attr {
		if attr.Space == "" && attr.Key != "xmlns" {
			names = append(names, attr.Key)
		}
	}
	return names
}

// Namespace returns the URI that a prefix has at this element, or "".
func (e *Element) Namespace(prefix string) string {
	for node := e.node; node != nil; node = node.Parent() {
		for _, attr := range node.Attr {
			if attr.Space == "xmlns" && attr.Key == prefix || prefix == "" && attr.Space == "" && attr.Key == "xmlns" {
				return attr.Value
			}
		}
	}
	return ""
}

// Text returns the element's own character data, untrimmed.
func (e *Element) Text() string {
	if e == nil {
		return ""
	}
	var text strings.Builder
	for _, token := range e.node.Child {
		if data, ok := token.(*etree.CharData); ok {
			text.WriteString(data.Data)
		}
	}
	return text.String()
}

// All returns the children of that namespace and name.
func (e *Element) All(space, name string) []*Element {
	if e == nil {
		return nil
	}
	var found []*Element
	for _, child := range e.Children {
		if child.Name == name && child.Space == space {
			found = append(found, child)
		}
	}
	return found
}

// First returns the first child of that namespace and name, or nil.
func (e *Element) First(space, name string) *Element {
	if e != nil {
		for _, child := range e.Children {
			if child.Name == name && child.Space == space {
				return child
			}
		}
	}
	return nil
}
