// Package testport finds ports for test servers that stop and start again. Only tests import it.
package testport

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"testing"
)

// returned holds the addresses that this process has tried, so that none is returned twice.
var returned sync.Map

// Address returns a free loopback address. Its port is below the system's ephemeral range,
// so that no outgoing connection takes it while its server is down.
func Address(tb testing.TB) string {
	tb.Helper()
	for range 1000 {
		address := "127.0.0.1:" + strconv.Itoa(10_000+rand.IntN(22_000))
		_, taken := returned.LoadOrStore(address, true)
		if taken {
			continue
		}
		listener, err := net.Listen("tcp", address)
		if err != nil {
			continue
		}
		if err := listener.Close(); err != nil {
			tb.Fatal(err)
		}
		return address
	}
	tb.Fatal("no port is free")
	return ""
}
