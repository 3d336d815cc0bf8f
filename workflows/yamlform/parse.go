package yamlform

import (
	"strings"

	"github.com/lockstep/lockstep/internal/yamltree"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/extension"
)

const (
	maxDepth = 100
	// maxExpandedBytes limits a file with its aliases written out.
	maxExpandedBytes = 4 * MaxBytes
)

// fileStart is the position of problems that concern the whole file.
var fileStart = yamltree.Position{Line: 1, Column: 1}

var problemCodes = map[yamltree.Cause]string{
	yamltree.Malformed:    extension.CodeMalformed,
	yamltree.OverLimit:    extension.CodeLimit,
	yamltree.DuplicateKey: extension.CodeDuplicateID,
}

func parseOptions() yamltree.Options {
	return yamltree.Options{MaxDepth: maxDepth, MaxExpandedBytes: maxExpandedBytes, BytesPerNode: 8}
}

// Read parses another program's YAML, with the limits and messages of a workflow. An empty file is a null node.
func Read(file, text string) (*yamltree.Node, []engine.Problem) {
	c := &compiler{file: file}
	root := c.readTree(text, parseOptions())
	if root == nil && len(c.problems) == 0 {
		root = &yamltree.Node{Position: fileStart}
	}
	return root, c.problems
}

// parse returns the document of a workflow or an agent spec. If there is none, it reports why and returns nil.
func (c *compiler) parse(text string) *yamltree.Node {
	options := parseOptions()
	options.RejectNumberComments = true
	root := c.readTree(text, options)
	if len(c.problems) > 0 {
		return nil
	}
	if root == nil {
		c.malformed(fileStart, "The file is empty. A workflow needs an id and activities; `lockstep new NAME` writes one.")
		return nil
	}
	if n := findTooManyPlaceholders(root); n != nil {
		c.report(n.Position, extension.CodeLimit, extension.TooManyPlaceholders, extension.MaxPlaceholders)
		return nil
	}
	return root
}

// readTree parses text and reports its errors as problems. It returns nil for an empty or invalid file.
func (c *compiler) readTree(text string, options yamltree.Options) *yamltree.Node {
	if len(text) > MaxBytes {
		c.report(fileStart, extension.CodeLimit, "The file is larger than %d MiB. Split it into workflows that call each other.", MaxBytes>>20)
		return nil
	}
	root, errs := yamltree.Parse(text, options)
	for _, err := range errs {
		c.report(err.Position, problemCodes[err.Cause], "%s", err.Message)
	}
	return root
}

// findTooManyPlaceholders returns the first value with more {{ placeholders }} than the limit, or nil.
// The time to compile a text grows with the square of their number.
func findTooManyPlaceholders(n *yamltree.Node) *yamltree.Node {
	if strings.Count(n.Text, "{{") > extension.MaxPlaceholders {
		return n
	}
	for _, item := range n.Items {
		if found := findTooManyPlaceholders(item); found != nil {
			return found
		}
	}
	for _, field := range n.Fields {
		if found := findTooManyPlaceholders(field.Value); found != nil {
			return found
		}
	}
	return nil
}
