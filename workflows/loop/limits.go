package loop

import (
	"fmt"
	"math"

	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// perMillion converts [agent.Money] to the unit of [usage.Spend], because prices are per million
// tokens.
const perMillion = 1_000_000

// usage counts what a loop has used. The sums saturate, so no number that a provider reports can
// overflow them.
type usage struct {
	Turns  int64 `json:"turns,omitempty"`
	Tokens int64 `json:"tokens,omitempty"`
	Spend  int64 `json:"spend,omitempty"`
}

// add counts one turn.
func (u *usage) add(reply agent.Reply, prices agent.Prices) {
	u.Turns++
	u.Tokens = addSaturating(u.Tokens, reply.InputTokens, 1)
	u.Tokens = addSaturating(u.Tokens, reply.OutputTokens, 1)
	u.Spend = addSaturating(u.Spend, reply.InputTokens, int64(prices.Input))
	u.Spend = addSaturating(u.Spend, reply.OutputTokens, int64(prices.Output))
}

// addSaturating returns sum + count*each, or the largest int64 if that overflows. A negative count
// adds nothing.
func addSaturating(sum, count, each int64) int64 {
	switch {
	case count <= 0 || each == 0:
		return sum
	case count > (math.MaxInt64-sum)/each:
		return math.MaxInt64
	}
	return sum + count*each
}

// limitReached returns the code and the description of a limit that allows no further turn, or
// empty strings.
func (u usage) limitReached(limits agent.Limits) (code, reason string) {
	switch {
	case limits.Tokens > 0 && u.Tokens >= limits.Tokens:
		return agent.TokenLimit, fmt.Sprintf("used %d tokens of its %d", u.Tokens, limits.Tokens)
	case limits.Spend > 0 && u.Spend >= int64(limits.Spend)*perMillion:
		return agent.SpendLimit, fmt.Sprintf("spent %s of its %s", spendToNumber(u.Spend), spendToNumber(int64(limits.Spend)*perMillion))
	case u.Turns >= limits.Turns:
		return agent.TurnLimit, fmt.Sprintf("took all %d of its turns", limits.Turns)
	}
	return "", ""
}

// spendToNumber converts an amount in the unit of [usage.Spend] to an exact FEEL number in the
// currency.
func spendToNumber(spend int64) feel.Value {
	const unit = perMillion * perMillion
	value, _ := feel.FromJSON(fmt.Appendf(nil, "%d.%012d", spend/unit, spend%unit))
	return value
}

// attrs returns the usage as row attributes.
func (u usage) attrs() engine.Attrs {
	attrs := engine.Attrs{}.WithInt("turns", u.Turns).WithInt("tokens", u.Tokens)
	if u.Spend > 0 {
		attrs = attrs.With("spend", spendToNumber(u.Spend))
	}
	return attrs
}

// maxReplyTokens returns the most tokens that the next reply may have, given what is left of the
// budgets.
func (l *loop) maxReplyTokens() int64 {
	limits := l.spec.Limits
	limit := l.spec.Limits.Reply
	if l.ReplyLimitDoubled {
		limit *= 2
	}
	if limits.Tokens > 0 {
		limit = min(limit, limits.Tokens-l.Used.Tokens)
	}
	if price := int64(l.spec.Prices.Output); limits.Spend > 0 && price > 0 {
		limit = min(limit, (int64(limits.Spend)*perMillion-l.Used.Spend+price-1)/price)
	}
	return limit
}
