package config

import (
	"fmt"

	"github.com/lockstep/lockstep/internal/yamltree"
)

const (
	maxExpanded = 4 * MaxBytes // the size of a config with its aliases written out
	maxNesting  = 32
)

// fileStart is the position of errors that concern the whole file.
var fileStart = yamltree.Position{Line: 1, Column: 1}

func errorAt(at yamltree.Position, format string, args ...any) *Error {
	return &Error{Line: at.Line, Column: at.Column, Message: fmt.Sprintf(format, args...)}
}

// readYAML parses a config's text. An empty file is a null node.
func readYAML(text string) (*yamltree.Node, *Error) {
	if len(text) > MaxBytes {
		return nil, errorAt(fileStart, "the file is larger than %d KiB", MaxBytes>>10)
	}
	options := yamltree.Options{MaxDepth: maxNesting, MaxExpandedBytes: maxExpanded, BytesPerNode: 4, Merge: yamltree.MergeLenient}
	root, errs := yamltree.Parse(text, options)
	if len(errs) > 0 {
		return nil, errorAt(errs[0].Position, "%s", sanitize(errs[0].Message))
	}
	if root == nil {
		return &yamltree.Node{Position: fileStart}, nil
	}
	return root, nil
}
