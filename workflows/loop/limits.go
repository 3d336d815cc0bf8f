package loop

import (
	"fmt"
	"math"

	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// perMillion relates [usage.Spend] to [agent.Money], as prices are per million tokens.
const perMillion = 1_000_000

// usage is what a loop has used. The sums stop at the largest number, whatever a provider reports.
type usage struct {
	Turns  int64 `json:"turns,omitempty"`
	Tokens int64 `json:"tokens,omitempty"`
	Spend  int64 `json:"spend,omitempty"`
}

func (u *usage) add(reply agent.Reply, prices agent.Prices) {
	u.Turns++
	u.Tokens = plusProduct(plusProduct(u.Tokens, reply.InputTokens, 1), reply.OutputTokens, 1)
	u.Spend = plusProduct(plusProduct(u.Spend, reply.InputTokens, int64(prices.Input)), reply.OutputTokens, int64(prices.Output))
}

func plusProduct(sum, count, each int64) int64 {
	switch {
	case count <= 0 || each == 0:
		return sum
	case count > (math.MaxInt64-sum)/each:
		return math.MaxInt64
	}
	return sum + count*each
}

// reached returns the code of a limit that allows no further turn, or "".
func (u usage) reached(limits agent.Limits) (code, reason string) {
	switch {
	case limits.Tokens > 0 && u.Tokens >= limits.Tokens:
		return agent.TokenLimit, fmt.Sprintf("used %d tokens of its %d", u.Tokens, limits.Tokens)
	case limits.Spend > 0 && u.Spend >= int64(limits.Spend)*perMillion:
		return agent.SpendLimit, fmt.Sprintf("spent %s of its %s", money(u.Spend), money(int64(limits.Spend)*perMillion))
	case u.Turns >= limits.Turns:
		return agent.TurnLimit, fmt.Sprintf("took all %d of its turns", limits.Turns)
	}
	return "", ""
}

func money(spend int64) feel.Value {
	const unit = perMillion * perMillion
	value, _ := feel.FromJSON(fmt.Appendf(nil, "%d.%012d", spend/unit, spend%unit))
	return value
}

func (u usage) attrs() engine.Attrs {
	attrs := engine.Attrs{}.WithInt("turns", u.Turns).WithInt("tokens", u.Tokens)
	if u.Spend > 0 {
		attrs = attrs.With("spend", money(u.Spend))
	}
	return attrs
}

// replyTokens bounds the next reply by what is left of the budgets.
func (l *loop) replyTokens() int64 {
	limits := l.spec.Limits
	most := l.spec.Limits.Reply
	if l.Roomy {
		most *= 2
	}
	if limits.Tokens > 0 {
		most = min(most, limits.Tokens-l.Used.Tokens)
	}
	if price := int64(l.spec.Prices.Output); limits.Spend > 0 && price > 0 {
		most = min(most, (int64(limits.Spend)*perMillion-l.Used.Spend+price-1)/price)
	}
	return most
}
