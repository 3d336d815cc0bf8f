package loop_test

import (
	"fmt"
	"testing"
	"testing/fstest"
	"time"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/agent"
	"github.com/lockstep/lockstep/workflows/engine"
)

// parallelAgentsModel has one agent task with %d parallel instances.
const parallelAgentsModel = `<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL" xmlns:ls="urn:lockstep:model:1"><process id="crowd">
	<serviceTask id="work">
		<extensionElements><ls:connector type="agent:run"><ls:arg name="spec" value='"clerk"'/></ls:connector></extensionElements>
		<multiInstanceLoopCharacteristics><loopCardinality>%d</loopCardinality></multiInstanceLoopCharacteristics>
	</serviceTask>
</process></definitions>`

// startAgents starts that many agents at once.
func startAgents(t testing.TB, agents int) (*workflows.Workflow, engine.State) {
	bundle, err := workflows.ReadBundle(fstest.MapFS{
		"crowd.bpmn":        {Data: fmt.Appendf(nil, parallelAgentsModel, agents)},
		"agents/clerk.yaml": {Data: []byte("{provider: openai, model: m, prompt: Work., tools: [http], limits: {turns: 9, deadline: 1h}}")},
	}, "crowd.bpmn")
	if err != nil {
		t.Fatal(err)
	}
	workflow, err := workflows.Load(bundle, "")
	if err != nil {
		t.Fatal(err)
	}
	start := engine.Start(workflow.ID(), nil, "")
	start.Time = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	step, err := workflow.Advance(nil, start)
	if err != nil {
		t.Fatal(err)
	}
	return workflow, step.State
}

// BenchmarkTurn is one reply with a tool call, beside other agents of the same case.
func BenchmarkTurn(b *testing.B) {
	for _, agents := range []int{1, 100, 10_000} {
		b.Run(fmt.Sprint("agents=", agents), func(b *testing.B) {
			workflow, state := startAgents(b, agents)
			var event engine.Event
			for wait := range state.Waits().Of(engine.WaitConnector) {
				event = agent.ReplyEvent(wait, state.(agent.CaseState).Conversation(wait.Key), replyWithCalls("http:get"))
				break
			}
			event.Time = time.Date(2030, 1, 1, 0, 0, 1, 0, time.UTC)
			for b.Loop() {
				if _, err := workflow.Advance(state, event); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
