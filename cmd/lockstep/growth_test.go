package main

import (
	"crypto/ed25519"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/lockstep/lockstep/enforcement/findings"
	"github.com/lockstep/lockstep/enforcement/verify"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/trace/report"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/diagram"
	"github.com/lockstep/lockstep/workflows/dmn"
	"github.com/lockstep/lockstep/workflows/feel"
	"github.com/lockstep/lockstep/workflows/importer"
	"github.com/lockstep/lockstep/workflows/scenario"
)

var growthScale = flag.Int("growth-scale", 1, "multiply BenchmarkGrowth's usual sizes by this")

// growth is one kind of input. Prepare makes an input of n parts, and returns the job that is measured.
type growth struct {
	name    string
	usual   int
	prepare func(n int) (job func() error)
}

// BenchmarkGrowth returns the processor time and the allocated bytes of each job on ten times
// a usual input, as ratios to the usual one. 10 is linear.
func BenchmarkGrowth(b *testing.B) {
	for _, g := range slices.Concat(growthOfModels(), growthOfTexts(b), growthOfRecords(b)) {
		b.Run(g.name, func(b *testing.B) {
			n := g.usual * *growthScale
			usual := g.prepare(n)
			large := g.prepare(10 * n)
			first, _ := costOf(b, large, 1)
			rounds := max(1, int(30*time.Millisecond/max(first, time.Millisecond)))
			var times, sizes []float64
			for range 5 {
				usualTime, usualBytes := costOf(b, usual, 10*rounds)
				largeTime, largeBytes := costOf(b, large, rounds)
				times = append(times, float64(largeTime)/float64(usualTime))
				sizes = append(sizes, largeBytes/usualBytes)
			}
			slices.Sort(times)
			slices.Sort(sizes)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(n), "usual-parts")
			b.ReportMetric(times[len(times)/2], "x-time")
			b.ReportMetric(sizes[len(sizes)/2], "x-bytes")
		})
	}
}

// costOf returns the mean of some runs of a job.
func costOf(b *testing.B, job func() error, runs int) (processor time.Duration, allocated float64) {
	spent := func() (time.Duration, uint64) {
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		return processorTime(b), memory.TotalAlloc
	}
	runtime.GC()
	timeBefore, bytesBefore := spent()
	for range runs {
		if err := job(); err != nil {
			b.Fatalf("%.1000v", err)
		}
	}
	timeAfter, bytesAfter := spent()
	return (timeAfter - timeBefore) / time.Duration(runs), float64(bytesAfter-bytesBefore) / float64(runs)
}

// repeatNumbered repeats a text n times. In each copy, # becomes its number, from 1, and ^ the number before.
func repeatNumbered(n int, text string) string {
	var all strings.Builder
	for i := 1; i <= n; i++ {
		all.WriteString(strings.NewReplacer("#", fmt.Sprint(i), "^", fmt.Sprint(i-1)).Replace(text))
	}
	return all.String()
}

func oneFile(name, text string) workflows.Bundle {
	return workflows.Bundle{Main: name, Files: map[string]string{name: text}}
}

// grownBPMN is a row of stages, each a choice between a task and a fork of two.
func grownBPMN(n int) workflows.Bundle {
	flow := func(from, to, condition string) string {
		return fmt.Sprintf(`<sequenceFlow id="%s-%s" sourceRef="%[1]s" targetRef="%[2]s">%s</sequenceFlow>`, from, to, condition)
	}
	stage := `<exclusiveGateway id="or#" default="or#-fork#"/><task id="a#" name="One"/><parallelGateway id="fork#"/>
		<task id="b#" name="Two"/><task id="c#" name="Three"/><parallelGateway id="join#"/><exclusiveGateway id="done#"/>` +
		flow("done^", "or#", "") + flow("or#", "a#", "<conditionExpression>size > #</conditionExpression>") + flow("or#", "fork#", "") +
		flow("fork#", "b#", "") + flow("fork#", "c#", "") + flow("b#", "join#", "") + flow("c#", "join#", "") + flow("a#", "done#", "") + flow("join#", "done#", "")
	return oneFile("grown.bpmn", `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" id="d"><process id="grown"><startEvent id="done0"/>`+
		repeatNumbered(n, stage)+`</process></definitions>`)
}

func grownCMMN(n int) workflows.Bundle {
	return oneFile("grown.cmmn", `<definitions xmlns="http://www.omg.org/spec/CMMN/20151109/MODEL" id="d"><case id="grown"><casePlanModel id="plan">
		<planItem id="item0" definitionRef="task0"/><task id="task0"/>`+
		repeatNumbered(n, `<planItem id="item#" definitionRef="task#"><entryCriterion sentryRef="after#"/></planItem><task id="task#" name="Task #"/>
			<sentry id="after#"><planItemOnPart sourceRef="item^"><standardEvent>complete</standardEvent></planItemOnPart></sentry>`)+
		`</casePlanModel></case></definitions>`)
}

// grownYAML is a row of stages, each of which may be sent back once.
func grownYAML(n int) workflows.Bundle {
	return oneFile("grown.yaml", "id: grown\nactivities:\n"+repeatNumbered(n, `  - id: work#
    do: Do part#.
    steps: [{id: read, do: Read.}, {id: edit, do: Edit.}]
    outputs: {good#: boolean}
  - id: review#
    do: "Review it: {{ good# }}"
    next: [{if: "!good#", to: work#, max: 1, else: end}]
`))
}

func growthOfModels() (all []growth) {
	for _, format := range []struct {
		name  string
		usual int
		model func(int) workflows.Bundle
	}{{"BPMN", 8, grownBPMN}, {"CMMN", 30, grownCMMN}, {"YAML", 15, grownYAML}} {
		all = append(all, growth{format.name + "/load", format.usual, func(n int) func() error {
			bundle := format.model(n)
			return func() error { return errorOf(workflows.Load(bundle, "")) }
		}}, growth{format.name + "/validate", format.usual, func(n int) func() error {
			bundle := format.model(n)
			return func() error { return workflows.Validate(bundle).Err() }
		}}, growth{format.name + "/layout", format.usual, func(n int) func() error {
			workflow := must(workflows.Load(format.model(n), ""))
			return func() error { return errorOf(diagram.SVG(workflow, diagram.Marks{})) }
		}})
	}
	return append(all, growth{"DMN/load-and-validate", 50, func(n int) func() error {
		files := map[string][]byte{"grown.dmn": []byte(`<definitions xmlns="https://www.omg.org/spec/DMN/20230324/MODEL/" id="d" name="d" namespace="urn:d">
			<decision id="price" name="price"><decisionTable hitPolicy="UNIQUE"><input><inputExpression><text>size</text></inputExpression></input>
			<input><inputExpression><text>tier</text></inputExpression></input><output/>` +
			repeatNumbered(n, `<rule><inputEntry><text>[^..#)</text></inputEntry><inputEntry><text>"t#"</text></inputEntry><outputEntry><text>#</text></outputEntry></rule>`) +
			`</decisionTable></decision></definitions>`)}
		return func() error {
			_, problems := dmn.Load(files)
			return workflows.Problems(problems).Err()
		}
	}})
}

func growthOfTexts(b *testing.B) []growth {
	return []growth{
		{"FEEL", 20, func(n int) func() error {
			text := "{a0: 1" + repeatNumbered(n, `, a#: if a^ > # then sum([a^, 1]) else string length("part #")`) + "}"
			return func() error { return errorOf(must(feel.Compile(text)).Eval(feel.Env{})) }
		}},
		{"variables", 100, func(n int) func() error {
			text := []byte(`{"n": 0` + repeatNumbered(n, `, "file#": {"path": "src/part#.go", "lines": [^, #.5], "new": true}`) + "}")
			return func() error { return errorOf(must(feel.FromJSON(text)).MarshalJSON()) }
		}},
		{"config", 10, func(n int) func() error {
			text := []byte("commands:\n" + repeatNumbered(n, "  test#: {run: [go, test, ./part#], timeout: 5m}\n"))
			return func() error { return errorOf(config.Parse("config.yaml", text)) }
		}},
		{"scenarios", 15, func(n int) func() error {
			bundle := grownYAML(n)
			text := []byte("model: grown.yaml\nscenarios:\n  - name: straight through\n    steps:\n" +
				repeatNumbered(n, "      - {complete: work#, outputs: {good#: true}}\n      - complete: review#\n") + "      - expect: completed\n")
			return func() error {
				got, err := must(scenario.Parse("grown.scenarios.yaml", text)).Run(bundle)
				if err != nil {
					return err
				}
				return errorUnless(got.Passed, got)
			}
		}},
		{"import", 15, func(n int) func() error {
			w := newWorkspace(b)
			w.write("grown/workflow.yaml", "id: grown\ninitialActivity: part1\n")
			for i := 1; i <= n; i++ {
				activity := fmt.Sprintf("id: part%d\nsteps:\n  - {kind: technique, technique: way%[1]d}\n", i)
				if i < n {
					activity += fmt.Sprintf("transitions:\n  - {to: part%d, isDefault: true}\n", i+1)
				}
				w.write(fmt.Sprintf("grown/activities/%04d-part%[1]d.yaml", i), activity)
				w.write(fmt.Sprintf("grown/techniques/way%d.md", i), "## Protocol\n\n1. Do it.\n")
			}
			return func() error { return errorOf(importer.Import(os.DirFS(w.dir), "grown")) }
		}},
	}
}

// grownRecord is a real session of some calls, as its reviewer gets it.
type grownRecord struct {
	text   []byte
	export *trace.Export
	keys   []ed25519.PublicKey
	secret *trace.Keys
	tokens []string
}

func recordOf(b *testing.B, calls int) *grownRecord {
	w := newWorkspace(b)
	w.write(w.models+"/loop.yaml", "id: loop\nactivities:\n  - {id: work, do: Work., outputs: {note: string}, next: [{if: note != 'stop', to: work}]}\n")
	a := w.serve().start("loop", nil)
	for i := range calls - 1 {
		a.complete(args{"note": fmt.Sprint("Round ", i)})
	}
	a.complete(args{"note": "stop"})
	text := []byte(w.run("export", a.view.Session))
	secret := decode[struct{ Secret []byte }](b, w.read(w.home+"/key")).Secret
	return &grownRecord{text, must(trace.ParseExport(text)), must(trace.ParsePublicKeys([]byte(w.run("key")))), must(trace.NewKeys(secret)), a.tokens}
}

func growthOfRecords(b *testing.B) (all []growth) {
	records := map[int]*grownRecord{}
	add := func(name string, job func(*grownRecord) error) {
		all = append(all, growth{"record/" + name, 50, func(n int) func() error {
			if records[n] == nil {
				records[n] = recordOf(b, n)
			}
			return func() error { return job(records[n]) }
		}})
	}
	add("read", func(r *grownRecord) error { return errorOf(trace.ParseExport(r.text)) })
	add("export", func(r *grownRecord) error {
		return trace.NewExport(r.secret.FirstSigningKey(), r.export.Session, r.export.Bundle, r.export.Rows).Write(io.Discard)
	})
	add("replay", func(r *grownRecord) error {
		verdict := trace.Replay(r.export, must(workflows.Load(r.export.Bundle, "")), r.keys)
		return errorUnless(verdict.Holds(), verdict)
	})
	add("verify", func(r *grownRecord) error {
		verdict := must(verify.Record(r.export.Stream(), verify.Expected{Keys: r.keys, Model: r.export.Bundle}))
		// The workflow has no check, so only the findings before "checks" can hold.
		holds := !slices.ContainsFunc(verdict.Findings[:5], func(finding verify.Finding) bool { return !finding.OK })
		return errorUnless(holds, verdict)
	})
	add("report", func(r *grownRecord) error { return report.New(r.export, r.keys, findings.Replay).WriteHTML(io.Discard) })
	add("tokens", func(r *grownRecord) error {
		resolved := must(trace.Resolve(r.secret, r.tokens))
		return errorUnless(resolved.Complete, resolved)
	})
	return all
}

func errorOf[T any](_ T, err error) error { return err }

func errorUnless(good bool, outcome any) error {
	if good {
		return nil
	}
	return fmt.Errorf("the outcome is %+v", outcome)
}
