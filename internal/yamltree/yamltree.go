// Package yamltree reads YAML into a tree of nodes with their lines and columns. Workflows, agent
// specs, scenario files and the config are all read through it, so they share its limits and its
// advice on common mistakes. Start at [Parse].
//
// It never interprets a scalar: `no`, `1.10` and `007` stay as they were typed, and the caller
// decides what they mean. It does no I/O.
package yamltree

import "fmt"

// Position is a place in a file. Lines and columns start at 1.
type Position struct{ Line, Column int }

// fileStart is the position of errors that concern the whole file.
var fileStart = Position{Line: 1, Column: 1}

// Kind says what a [Node] holds.
type Kind int

// The kinds of node.
const (
	Null Kind = iota
	Scalar
	List
	Mapping
)

// Node is a YAML value with its aliases and merge keys resolved. An alias shares the node of its
// anchor, so callers must not change a node.
type Node struct {
	Position
	Kind Kind
	// Text is a scalar as it was typed, without quotes. For a null it is "", "~" or "null".
	Text string
	// Plain is true for a scalar that has no quotes or tag and is not a block, so that it may be a number or a boolean.
	Plain bool
	// Tag is the node's tag, such as "!!str", or "".
	Tag    string
	Items  []*Node // of a list
	Fields []Field // of a mapping, in the file's order, with merged fields last

	expandedBytes int // the approximate size with aliases written out
}

// Field is one key of a mapping and its value.
type Field struct{ Key, Value *Node }

// Find returns the value of a key, or nil if the key is absent. The receiver may be nil.
func (n *Node) Find(key string) *Node {
	if n == nil {
		return nil
	}
	for _, field := range n.Fields {
		if field.Key.Text == key {
			return field.Value
		}
	}
	return nil
}

// Get is like [Node.Find], but also returns nil if the value is null.
func (n *Node) Get(key string) *Node {
	value := n.Find(key)
	if value == nil || value.Kind == Null {
		return nil
	}
	return value
}

// Has reports whether the key is present, even with a null value. The receiver may be nil.
func (n *Node) Has(key string) bool { return n.Find(key) != nil }

// Options are the rules in which one file format differs from another.
type Options struct {
	// MaxDepth limits how deep lists and mappings nest, not counting what aliases bring in.
	MaxDepth int
	// MaxExpandedBytes limits the size of the document with its aliases written out. Each node counts
	// as its text plus BytesPerNode. If it is zero, the caller must limit its own walk of the tree.
	MaxExpandedBytes int
	BytesPerNode     int
	// Merge says what the merge key << does.
	Merge MergeRule
	// AllowTags accepts any tag and leaves it to the caller. Otherwise only !!str is accepted.
	AllowTags bool
	// RejectNumberComments rejects text such as `fix issue #12`, whose end YAML would drop as a comment.
	RejectNumberComments bool
}

// MergeRule says what the merge key << does.
type MergeRule int

const (
	// MergeStrict merges a mapping or a list of mappings, and rejects any other value.
	MergeStrict MergeRule = iota
	// MergeLenient merges mappings and ignores other values.
	MergeLenient
	// MergeForbidden rejects the merge key.
	MergeForbidden
)

// Cause classifies an [Error].
type Cause int

// The causes of an error.
const (
	Malformed Cause = iota
	OverLimit
	DuplicateKey
)

// Error is a mistake in a file. Its message is one or more sentences that name the cause and the fix.
// The message may quote the file, including its control characters.
type Error struct {
	Position
	Cause   Cause
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("%d:%d: %s", e.Line, e.Column, e.Message) }

func newError(at Position, cause Cause, format string, args ...any) *Error {
	return &Error{Position: at, Cause: cause, Message: fmt.Sprintf(format, args...)}
}
