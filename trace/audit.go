package trace

import (
	"crypto/ed25519"
	"strconv"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
)

// chainCheck recomputes a hash chain row by row.
type chainCheck struct {
	head     Head
	isBroken bool
}

func (c *chainCheck) follow(row StoredRow) {
	c.head.Append(row.Row, row.Time)
	c.isBroken = c.isBroken || c.head != row.Head() || !row.Time.Equal(Instant(row.Time))
}

// matches reports whether the chain ends at an export's head, and the bundle is the one that the session pinned.
func (c *chainCheck) matches(e *Export) bool {
	start := e.Started()
	return !c.isBroken && c.head == e.Head && start.Session == e.Session && start.Digest == e.Bundle.Digest()
}

// Audit checks an export's chain and replays its inputs, in one pass over its rows.
type Audit struct {
	header   *Export
	chain    chainCheck
	replayer Replayer
}

// NewAudit begins the audit of an export, whose own rows it ignores. With a nil workflow, every input is rejected.
func NewAudit(header *Export, workflow *workflows.Workflow) *Audit {
	return &Audit{header: header, replayer: Replayer{Workflow: workflow}}
}

// Follow reads the record's next row.
func (a *Audit) Follow(row StoredRow) {
	a.chain.follow(row)
	a.replayer.Follow(row)
}

// Result returns what the audit found. With no keys, the signature is left unchecked.
func (a *Audit) Result(keys []ed25519.PublicKey) ReplayResult {
	e := a.header
	result := e.integrity(a.chain.matches(e), keys)
	result.ReplayedWith = engine.Semantics
	semantics, _ := strconv.ParseInt(string(e.Engine), 10, 64)
	result.VersionSkew = semantics < 1 || semantics > engine.Semantics || semantics != engine.StartOf(e.startRow().Attrs).Semantics
	result.ChainLen, result.Divergences, result.Rejected = a.replayer.Findings()
	result.Match = len(result.Divergences) == 0 && len(result.Rejected) == 0
	return result
}
