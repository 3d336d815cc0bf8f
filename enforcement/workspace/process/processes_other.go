//go:build unix && !linux && !darwin

package process

import "syscall"

func sessionAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// processIDs has no portable source, so here only the process group is killed.
func processIDs() []int { return nil }

func parentOf(int) int         { return 0 }
func environmentOf(int) []byte { return nil }
