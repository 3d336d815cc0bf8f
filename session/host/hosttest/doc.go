// Package hosttest tests every host against the contract of the host interface, and benchmarks each against its
// floor: the cheapest durable write that its storage allows. Start with contract_test.go. It has only tests.
//
// This package is not part of the promised API.
package hosttest
