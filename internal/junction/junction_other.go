//go:build !windows

package junction

import "errors"

// Create fails, because only Windows has junctions.
func Create(_, _ string) error { return errors.ErrUnsupported }
