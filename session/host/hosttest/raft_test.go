package hosttest

import (
	"log/slog"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/host/raft"
	"github.com/lockstep/lockstep/session/host/raft/group"
)

func init() {
	hostKinds = append(hostKinds, hostKind{"raft", openRaft(1, group.Leader)}, hostKind{"raft-3-leader", openRaft(3, group.Leader)},
		hostKind{"raft-3-follower", openRaft(3, group.Follower)})
}

// openRaft runs a cluster's nodes in this process, and returns the one that has the role. Its floor is an empty entry
// from that node.
func openRaft(size int, role string) func(testing.TB, host.Config) testHost {
	return func(tb testing.TB, setting host.Config) testHost {
		setting.Log = slog.New(slog.DiscardHandler)
		addresses := make([]string, size)
		nodes := map[string]*raft.Store{}
		for i := range addresses {
			listener := must(net.Listen("tcp", "127.0.0.1:0"))
			addresses[i] = listener.Addr().String()
			_ = listener.Close()
		}
		for _, address := range addresses {
			node := must(raft.Open(raft.Config{Serving: true, Config: group.Config{Dir: tb.TempDir(), Address: address, Peers: addresses}}, setting))
			nodes[address] = node
			tb.Cleanup(func() { _ = node.Close() })
		}
		ready := func() bool {
			return !slices.ContainsFunc(addresses, func(address string) bool { return nodes[address].Ready(tb.Context()) != nil })
		}
		for began := time.Now(); time.Since(began) < 2*time.Minute; time.Sleep(20 * time.Millisecond) {
			if members, _ := nodes[addresses[0]].Members(tb.Context()); len(members) == size && ready() {
				if i := slices.IndexFunc(members, func(m group.Member) bool { return m.Role == role }); i >= 0 {
					node := nodes[members[i].Address]
					return testHost{node, func(int) error { return node.ApplyNothing(tb.Context()) }}
				}
			}
		}
		tb.Fatal("the cluster did not form")
		return testHost{}
	}
}
