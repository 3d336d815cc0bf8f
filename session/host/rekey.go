package host

import "github.com/lockstep/lockstep/trace"

// Rekey describes the replacement of a deployment's secret. A host carries it out on storage that no server uses.
//
// It gives each value that verifies under Old a MAC under New, and leaves every other value as it is. So a damaged
// value stays damaged, and an interrupted replacement can be run again.
type Rekey struct {
	Old, New *trace.Keys
	// Item returns the value that an item has afterwards. It depends only on its arguments, so that the nodes of a
	// cluster come to the same result.
	Item func(kind string, value []byte) []byte
}
