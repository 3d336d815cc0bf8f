package workflows_test

import (
	"fmt"
	"log"
	"os"
	"testing/fstest"
	"time"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/feel"
)

// A program runs a workflow on the engine alone, and plays the agent and the person itself.
func Example() {
	bundle, err := workflows.ReadBundle(os.DirFS("testdata"), "release.yaml")
	if err != nil {
		log.Panic(err)
	}
	workflow, err := workflows.Load(bundle, "release")
	if err != nil {
		log.Panic(err)
	}

	now := time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC)
	step, err := workflow.Start(now, feel.Entry{Name: "version", Value: feel.String("1.2")})
	for err == nil && step.State.Status() == workflows.Running {
		var event workflows.Event
		switch wait := step.State.Waits()[0]; wait.Kind {
		case workflows.WaitActivity:
			fmt.Println(wait.Text)
			event = workflows.Complete(wait, feel.Entry{Name: "risk", Value: feel.String("high")})
		case workflows.WaitCheckpoint:
			fmt.Println(wait.Text, wait.Options)
			event = workflows.Answer(wait, "ship", "")
		case workflows.WaitTimer:
			fmt.Println("Wait until", wait.Due.Format(time.Kitchen))
			now = wait.Due
			event = workflows.Fire(wait)
		}
		step, err = step.State.Advance(now, event)
	}
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(step.State.Status(), step.State.Variables())
	// Output:
	// Write the notes for 1.2.
	// Ship it, though the risk is high? [{ship Ship it} {hold Hold it}]
	// Wait until 9:30AM
	// completed {confirm_answer: "ship", risk: "high", version: "1.2"}
}

func ExampleValidate() {
	folder := fstest.MapFS{"tidy.yaml": {Data: []byte(`id: tidy
activities:
  - {id: clean, do: Remove dead code., next: preview}
  - {id: review, do: Read the change.}
`)}}
	bundle, err := workflows.ReadBundle(folder, "tidy.yaml")
	if err != nil {
		log.Panic(err)
	}
	for _, problem := range workflows.Validate(bundle) {
		fmt.Printf("%s:%d:%d: %s: %s\n", problem.File, problem.Line, problem.Column, problem.Severity, problem.Message)
	}
	// Output:
	// tidy.yaml:3:46: error: There is no activity "preview" in this list. Did you mean review?
}
