package dmn_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/lockstep/lockstep/workflows/feel"
)

// BenchmarkTableScaling times UNIQUE tables of 1,000 and 10,000 rules in alternating batches, and
// reports the median ratio. The index can use the cells of "constant" and "computed". It can use
// none of "unindexed", so every rule of that table is tried.
func BenchmarkTableScaling(b *testing.B) {
	for _, c := range []struct{ name, rule string }{
		{"constant", `[%d..%d) | "t%d" | %d`},
		{"computed", `? >= %d and ? < %d | ? = "t%d" | %d`},
		{"unindexed", `abs(?) >= %d and abs(?) < %d | lower case(?) = "t%d" | %d`},
	} {
		b.Run(c.name, func(b *testing.B) {
			small := tableBatch(b, c.rule, 1000)
			large := tableBatch(b, c.rule, 10_000)
			var smalls, larges, ratios []float64
			for b.Loop() {
				x := small()
				y := large()
				smalls = append(smalls, x)
				larges = append(larges, y)
				ratios = append(ratios, y/x)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(smalls), "1k-ns")
			b.ReportMetric(median(larges), "10k-ns")
			b.ReportMetric(median(ratios), "10k/1k")
		})
	}
}

func priceTable(format string, size int) string {
	rules := make([]string, size)
	for i := range rules {
		rules[i] = fmt.Sprintf(format, i/10*100, i/10*100+100, i%10, i)
	}
	return decision("d", table("UNIQUE", "amount, tier", rules...))
}

// tableBatch returns a function that evaluates inputs spread over a table, and returns the mean
// time.
func tableBatch(b *testing.B, format string, size int) func() float64 {
	const batch = 20
	model, _ := load(priceTable(format, size))
	d := find(b, model, "d")
	var envs [batch]feel.Env
	rule := func(i int) int { return i * (size - 1) / (batch - 1) }
	for i := range envs {
		envs[i].Variables = evaluate(b, fmt.Sprintf(`{amount: %d, tier: "t%d"}`, rule(i)/10*100+50, rule(i)%10))
	}
	return func() float64 {
		start := time.Now()
		for i, env := range envs {
			if outcome, err := d.Evaluate(env); err != nil || !outcome.Value.Equal(feel.Int(int64(rule(i)))) {
				b.Fatalf("got %s, %v; want %d", outcome.Value, err, rule(i))
			}
		}
		return float64(time.Since(start)) / batch
	}
}

// BenchmarkLoadScaling reports the same ratio for reading, compiling and checking the tables.
func BenchmarkLoadScaling(b *testing.B) {
	const rule = `[%d..%d) | "t%d" | %d`
	timeOf := func(xml string) float64 {
		start := time.Now()
		load(xml)
		return float64(time.Since(start))
	}
	small := priceTable(rule, 1000)
	large := priceTable(rule, 10_000)
	var larges, ratios []float64
	for b.Loop() {
		x := timeOf(small)
		y := timeOf(large)
		larges = append(larges, y/1e6)
		ratios = append(ratios, y/x)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(larges), "10k-ms")
	b.ReportMetric(median(ratios), "10k/1k")
}

func median(samples []float64) float64 {
	slices.Sort(samples)
	return samples[len(samples)/2]
}
