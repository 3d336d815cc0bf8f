package yamlform

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/beevik/etree"

	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/extension"
)

const (
	bpmnNamespace  = "http://www.omg.org/spec/BPMN/20100524/MODEL"
	zeebeNamespace = "http://camunda.org/schema/zeebe/1.0"
	dmnNamespace   = "https://www.omg.org/spec/DMN/20230324/MODEL/"
	feelLanguage   = "https://www.omg.org/spec/DMN/20230324/FEEL/"
)

// origin is where in the YAML an element, and each of its attributes, came from.
type origin struct {
	at         yamltree.Position
	attributes []attribute
}

// attribute is an XML attribute with the position of the YAML value that it came from.
type attribute struct {
	name, value string
	at          yamltree.Position
}

// positionFor returns the position of the value that a message is about: the one that it quotes, or
// whose {{ expression }} it quotes. Otherwise it returns that of the element.
func (o *origin) positionFor(message string) yamltree.Position {
	for _, attr := range o.attributes {
		if strings.Contains(message, strconv.Quote(extension.Source(attr.value))) ||
			strings.Contains(message, "/"+attr.value+".md") || strings.HasPrefix(message, attr.name+" ") {
			return attr.at
		}
		for rest := attr.value; rest != ""; {
			_, expression, after, found := cutTemplate(rest)
			rest = after
			if found && strings.Contains(message, fmt.Sprintf("%.200q", extension.Source(expression))) {
				return attr.at
			}
		}
	}
	return o.at
}

// writeDefinitions creates the root element.
func (c *compiler) writeDefinitions(id string, at yamltree.Position) {
	c.definitions = c.add(etree.NewElement(""), "definitions", at,
		"xmlns", bpmnNamespace, "xmlns:ls", extension.Namespace, "xmlns:zeebe", zeebeNamespace,
		"xmlns:xsi", "http://www.w3.org/2001/XMLSchema-instance",
		"id", id+".definitions", "targetNamespace", "urn:lockstep:workflows", "expressionLanguage", feelLanguage)
}

// add appends an element that came from the YAML position at. Its attributes are alternating names
// and values; those with empty values are left out.
func (c *compiler) add(parent *etree.Element, name string, at yamltree.Position, attributes ...string) *etree.Element {
	element := parent.CreateElement(name)
	for pair := range slices.Chunk(attributes, 2) {
		if pair[1] != "" {
			element.CreateAttr(pair[0], pair[1])
		}
	}
	c.origins[element] = &origin{at: at}
	return element
}

// setAttr sets an attribute to read(from), and records where it came from. It does nothing if from
// is nil.
func (c *compiler) setAttr(element *etree.Element, name string, from *yamltree.Node, read func(*yamltree.Node) string) {
	if from != nil {
		value := read(from)
		element.CreateAttr(name, value)
		c.origins[element].attributes = append(c.origins[element].attributes, attribute{name, value, from.Position})
	}
}

// ensureChild returns the child with that tag, which it adds if there is none.
func (c *compiler) ensureChild(parent *etree.Element, name string) *etree.Element {
	if found := parent.SelectElement(name); found != nil {
		return found
	}
	return c.add(parent, name, c.origins[parent].at)
}

// addExtension is like add, but appends to the owner's extensionElements.
func (c *compiler) addExtension(owner *etree.Element, name string, at yamltree.Position, attributes ...string) *etree.Element {
	return c.add(c.ensureChild(owner, "extensionElements"), name, at, attributes...)
}

// addDocumentation adds read(from) as the element's documentation, unless that is empty.
func (c *compiler) addDocumentation(element *etree.Element, from *yamltree.Node, read func(*yamltree.Node) string) {
	if text := read(from); text != "" {
		c.add(element, "documentation", from.Position).SetText(text)
		c.origins[element].attributes = append(c.origins[element].attributes, attribute{"documentation", text, from.Position})
	}
}

// addExpression adds a child that holds a formal expression.
func (c *compiler) addExpression(parent *etree.Element, name string, at yamltree.Position, text string) {
	c.add(parent, name, at, "xsi:type", "tFormalExpression").SetText(text)
}

// mapVariable adds a zeebe:input or a zeebe:output.
func (c *compiler) mapVariable(owner *etree.Element, direction string, at yamltree.Position, name, expression string) {
	mappings := c.ensureChild(c.ensureChild(owner, "extensionElements"), "zeebe:ioMapping")
	c.add(mappings, "zeebe:"+direction, at, "source", "="+expression, "target", name)
}

// declareGlobal returns the id of the BPMN error or message, as kind says, whose name is in from.
// It declares each beside the process on first use.
func (c *compiler) declareGlobal(kind string, from *yamltree.Node) string {
	name := c.text(from)
	if name == "" {
		return ""
	}
	if key := kind + " " + name; c.declared[key] == "" {
		c.declared[key] = kind + "." + strconv.Itoa(len(c.declared)+1)
		element := c.add(c.definitions, kind, from.Position, "id", c.declared[key], "name", name)
		if kind == "error" {
			element.CreateAttr("errorCode", name)
		}
	}
	return c.declared[kind+" "+name]
}

// document returns the finished XML, in schema order and indented.
func (c *compiler) document() *etree.Document {
	sortChildren(c.definitions)
	document := etree.NewDocument()
	document.WriteSettings.CanonicalText = true
	document.WriteSettings.CanonicalAttrVal = true
	document.CreateProcInst("xml", `version="1.0" encoding="UTF-8"`)
	document.SetRoot(c.definitions)
	document.Indent(2)
	return document
}

// sortChildren puts the children of an element, at any depth, in the order that BPMN's schema
// requires.
func sortChildren(element *etree.Element) {
	children := element.ChildElements()
	if len(children) == 0 || element.Tag == "extensionElements" {
		return
	}
	rank := func(child *etree.Element) int {
		switch child.Tag {
		case "documentation":
			return -3
		case "extensionElements":
			return -2
		case "multiInstanceLoopCharacteristics", "standardLoopCharacteristics":
			return -1
		case "sequenceFlow":
			return 1
		case "completionCondition":
			return 2
		}
		return 0
	}
	slices.SortStableFunc(children, func(a, b *etree.Element) int { return cmp.Compare(rank(a), rank(b)) })
	for i := len(children) - 1; i >= 0; i-- {
		element.RemoveChildAt(i)
	}
	for _, child := range children {
		element.AddChild(child)
		sortChildren(child)
	}
}
