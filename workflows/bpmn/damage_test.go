package bpmn_test

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/beevik/etree"

	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/scenario"
)

// damage makes one change to a process, of the kinds that a careless drawing has.
func damage(random *rand.Rand, process *etree.Element) {
	all := process.FindElements(".//*")
	if len(all) == 0 {
		return
	}
	victim := all[random.IntN(len(all))]
	other := all[random.IntN(len(all))]
	tags := []string{"task", "userTask", "receiveTask", "subProcess", "adHocSubProcess", "transaction", "startEvent", "endEvent", "boundaryEvent",
		"intermediateCatchEvent", "intermediateThrowEvent", "exclusiveGateway", "parallelGateway", "inclusiveGateway", "eventBasedGateway"}
	extras := []string{"multiInstanceLoopCharacteristics", "standardLoopCharacteristics", "signalEventDefinition", "messageEventDefinition", "errorEventDefinition",
		"escalationEventDefinition", "compensateEventDefinition", "cancelEventDefinition", "terminateEventDefinition", "linkEventDefinition"}
	flags := []string{"triggeredByEvent", "parallelMultiple", "cancelActivity", "isInterrupting", "isForCompensation"}
	switch random.IntN(7) {
	case 0:
		victim.Parent().RemoveChild(victim)
	case 1:
		victim.Tag = tags[random.IntN(len(tags))]
	case 2:
		victim.CreateElement(extras[random.IntN(len(extras))])
	case 3:
		victim.CreateAttr(flags[random.IntN(len(flags))], []string{"true", "false"}[random.IntN(2)])
	case 4:
		if len(victim.Attr) > 0 {
			victim.Attr[random.IntN(len(victim.Attr))].Value = other.SelectAttrValue("id", "")
		}
	case 5:
		flow := victim.Parent().CreateElement("sequenceFlow")
		flow.CreateAttr("id", "added")
		flow.CreateAttr("sourceRef", victim.SelectAttrValue("id", ""))
		flow.CreateAttr("targetRef", other.SelectAttrValue("id", ""))
	default:
		boundary := victim.Parent().CreateElement("boundaryEvent")
		boundary.CreateAttr("id", "attached")
		boundary.CreateAttr("attachedToRef", victim.SelectAttrValue("id", ""))
		boundary.CreateElement(extras[random.IntN(len(extras))])
	}
}

// FuzzDamagedModels checks that a damaged model either fails to load, or runs without a panic and
// replays.
func FuzzDamagedModels(f *testing.F) {
	files, _ := filepath.Glob("testdata/*.bpmn")
	var models []*etree.Document
	for _, file := range files {
		data, err := os.ReadFile(file)
		doc := etree.NewDocument()
		if err != nil || doc.ReadFromBytes(data) != nil {
			f.Fatal(file, err)
		}
		models = append(models, doc)
	}
	for seed := range uint64(1000) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 2))
		doc := models[random.IntN(len(models))].Copy()
		processes := doc.Root().SelectElements("process")
		process := processes[random.IntN(len(processes))]
		for _, other := range processes {
			if other != process && len(processes) > 2 && other.SelectAttrValue("id", "") != "called" {
				doc.Root().RemoveChild(other)
			}
		}
		for range 1 + random.IntN(4) {
			damage(random, process)
		}
		text, _ := doc.WriteToString()
		t.Log(text)
		bundle := workflows.Bundle{Main: "m.bpmn", Files: map[string]string{"m.bpmn": text}}
		_ = workflows.Validate(bundle) // whatever it finds, it must not panic
		workflow, err := workflows.Load(bundle, process.SelectAttrValue("id", ""))
		if err != nil {
			t.Skip("refused")
		}
		sim, err := scenario.Start(workflow, nil)
		if err != nil {
			t.Fatal(err)
		}
		for range 25 {
			moves := sim.Moves()
			if incident := sim.State().Waits().First(engine.WaitIncident); incident != nil {
				if last := sim.Turns()[len(sim.Turns())-1]; len(last.Rows) > 1000 {
					return // a loop that never waits takes too long to run again
				}
				moves = append(moves, scenario.Move{Events: []engine.Event{engine.Resolve(incident, engine.Attrs{}.WithInt("x", 2))}})
			}
			if len(moves) == 0 {
				break
			}
			if err := sim.Apply(moves[random.IntN(len(moves))].Events...); err != nil {
				t.Fatal(err)
			}
		}
		if len(sim.Turns()) < 100 {
			checkReplay(t, workflow, sim.Turns())
		}
	})
}
