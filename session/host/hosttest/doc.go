// Package hosttest holds every host to the host interface, and measures each beside its floor. It has only tests.
//
// This package is not part of the promised API.
package hosttest
