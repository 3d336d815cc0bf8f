//go:build !linux

package home

import "github.com/spf13/afero"

// SyncData waits until a file's content and length are on disk.
func SyncData(file afero.File) error { return file.Sync() }

// StartSync does nothing except on Linux.
func StartSync(afero.File, int64) {}
