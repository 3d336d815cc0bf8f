//go:build !windows

package fspath

import "path/filepath"

func evalLinks(path string) (string, error) { return filepath.EvalSymlinks(path) }
