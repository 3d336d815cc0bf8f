package feel_test

import (
	"slices"
	"testing"
	"time"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"

	"github.com/lockstep/lockstep/workflows/feel"
)

// BenchmarkConditionAgainstCEL times one condition in FEEL and in plain cel-go
// (type-checked and optimised), in alternating batches, and reports the median ratio.
func BenchmarkConditionAgainstCEL(b *testing.B) {
	for _, c := range []struct {
		name, limit string
		amount      feel.Value
		celType     *cel.Type
		celAmount   any
	}{
		{"whole", "500", feel.Int(420), cel.IntType, types.Int(420)},
		{"decimal", "500.0", eval(b, "419.95"), cel.DoubleType, types.Double(419.95)},
	} {
		b.Run(c.name, func(b *testing.B) {
			expression := compile(b, `amount <= 500 and tier = "gold"`)
			env := feel.Env{Variables: feel.Context(feel.Entry{Name: "amount", Value: c.amount}, feel.Entry{Name: "tier", Value: feel.String("gold")})}
			program := plainCEL(b, `amount <= `+c.limit+` && tier == "gold"`, cel.Variable("amount", c.celType), cel.Variable("tier", cel.StringType))
			activation, _ := cel.NewActivation(map[string]any{"amount": c.celAmount, "tier": types.String("gold")})
			var ours, theirs, ratios []float64
			for b.Loop() {
				x := nanosecondsEach(b, func() bool {
					result, _ := expression.Eval(env)
					yes, _ := result.Value.AsBool()
					return yes
				})
				y := nanosecondsEach(b, func() bool {
					result, _, _ := program.Eval(activation)
					return result == types.True
				})
				ours = append(ours, x)
				theirs = append(theirs, y)
				ratios = append(ratios, x/y)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(ours), "feel-ns")
			b.ReportMetric(median(theirs), "cel-ns")
			b.ReportMetric(median(ratios), "feel/cel")
		})
	}
}

func plainCEL(b *testing.B, source string, variables ...cel.EnvOption) cel.Program {
	env, err := cel.NewEnv(variables...)
	if err != nil {
		b.Fatal(err)
	}
	checked, issues := env.Compile(source)
	if issues.Err() != nil {
		b.Fatal(issues.Err())
	}
	program, err := env.Program(checked, cel.EvalOptions(cel.OptOptimize))
	if err != nil {
		b.Fatal(err)
	}
	return program
}

func nanosecondsEach(b *testing.B, condition func() bool) float64 {
	const batch = 2000
	start := time.Now()
	for range batch {
		if !condition() {
			b.Fatal("the condition is not true")
		}
	}
	return float64(time.Since(start)) / batch
}

func median(samples []float64) float64 {
	slices.Sort(samples)
	return samples[len(samples)/2]
}
