//go:build !linux

package home

import "github.com/spf13/afero"

// SyncData puts a file's bytes and length on disk.
func SyncData(file afero.File) error { return file.Sync() }
