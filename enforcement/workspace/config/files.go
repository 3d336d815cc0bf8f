package config

import (
	"io/fs"
	"path"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/lockstep/lockstep/internal/yamltree"
)

// readAllowIgnored reads fs.allow_ignored.
func (c *Config) readAllowIgnored(_, v *yamltree.Node) *Error {
	items, err := readWords(v, "fs.allow_ignored")
	for _, item := range items {
		glob := path.Clean(item.Text)
		if !fs.ValidPath(glob) || glob == "." || !doublestar.ValidatePattern(glob) {
			return errorAt(item.Position, "fs.allow_ignored lists paths or globs from the top of the workspace, such as dist or build/*.json, not %q", item.Text)
		}
		c.AllowIgnored = append(c.AllowIgnored, glob)
	}
	return err
}
