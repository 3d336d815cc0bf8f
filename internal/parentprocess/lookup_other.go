//go:build !linux && !darwin && !windows

package parentprocess

func lookUp(int) (process, bool) { return process{}, false }
