package session

import (
	"crypto/ed25519"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/engine"
	"github.com/lockstep/lockstep/workflows/feel"
)

// fixture is a service on a clock that the test moves, with a session of the example "change".
type fixture struct {
	*testing.T
	options Options
	service *Service
	now     time.Time
	view    *view.View
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{T: t, now: time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)}
	f.options = Options{Home: t.TempDir(), Workspace: t.TempDir(), Workflows: []string{"../testdata/examples/change"},
		MinDelay: DefaultMinDelay, Now: func() time.Time { return f.now }}
	f.restart()
	return f
}

// restart abandons the service without closing it, as killing the process would, and opens another.
func (f *fixture) restart() {
	f.Helper()
	var err error
	f.service, err = Open(f.Context(), f.options)
	f.check(err)
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) request() Request { return Request{Session: f.view.Session} }

// ok fails the test if a call was refused or warned, and otherwise keeps its view.
func (f *fixture) ok(reply Reply) {
	f.Helper()
	f.check(reply.Err())
	if len(reply.Warnings) > 0 {
		f.Fatalf("warnings: %v", reply.Warnings)
	}
	f.view = reply.Result.(*view.View)
}

// refused fails the test unless a call was refused with the code.
func (f *fixture) refused(code enforcement.Code, reply Reply) enforcement.Refusal {
	f.Helper()
	if reply.Refusal == nil || reply.Refusal.Code != code.Name {
		f.Fatalf("got %v, want %s", reply.Err(), code.Name)
	}
	return *reply.Refusal
}

func stringAttr(name, value string) engine.Attrs {
	return engine.Attrs{}.With(name, feel.String(value))
}

func (f *fixture) start() Reply {
	return f.service.StartSession(f.Context(), Request{}, Starting{WorkflowID: "change", Variables: stringAttr("task", "Rename a flag")})
}

// complete ends the open activity, and reports each of its steps as done.
func (f *fixture) complete(outputs engine.Attrs) Reply {
	report := Report{Handle: f.view.Activities[0].Handle, Outputs: outputs}
	for _, step := range f.view.Activities[0].Steps {
		report.Steps = append(report.Steps, enforcement.StepReport{StepID: step.ID, Output: "Done."})
	}
	return f.service.NextActivity(f.Context(), f.request(), report)
}

func (f *fixture) present() Reply { return f.service.PresentCheckpoint(f.Context(), f.request(), "") }

// respond answers the active checkpoint with an option or, for "", by its timer.
func (f *fixture) respond(option string) Reply {
	return f.service.RespondCheckpoint(f.Context(), f.request(), Response{Handle: f.view.Checkpoint.Handle, Option: option, AutoAdvance: option == ""})
}

func (f *fixture) getActivity() Reply {
	return f.service.GetActivity(f.Context(), f.request(), false, "")
}

// advanceToApproval starts a session, and takes it to its first checkpoint, presented.
func (f *fixture) advanceToApproval() {
	f.Helper()
	f.ok(f.start())
	f.ok(f.complete(stringAttr("summary", "One edit.")))
	f.ok(f.present())
}

// storedPath returns the path of one of the session's files in the home.
func (f *fixture) storedPath(name string) string {
	if name == "anchor" {
		return filepath.Join(f.options.Home, "anchors", f.view.Session)
	}
	return filepath.Join(f.options.Home, "sessions", f.view.Session, name)
}

func (f *fixture) read(name string) []byte {
	f.Helper()
	text, err := os.ReadFile(f.storedPath(name))
	f.check(err)
	return text
}

func (f *fixture) write(name string, text []byte) {
	f.Helper()
	f.check(os.WriteFile(f.storedPath(name), text, 0o600))
}

func TestAnAnswerWaitsForTheWholeDelayAndTheWholeTimer(t *testing.T) {
	f := newFixture(t)
	f.advanceToApproval()
	f.now = f.now.Add(2999 * time.Millisecond)
	f.ok(f.present())
	if left := f.refused(enforcement.TooSoon, f.respond("approve")).RetryAfterMs; left < 1 || left > 2 {
		t.Errorf("retry after %d ms", left)
	}
	f.now = f.now.Add(2 * time.Millisecond)
	f.ok(f.respond("approve"))

	f.ok(f.complete(stringAttr("risk", "high")))
	f.now = f.now.Add(time.Hour) // time before the presentation does not count
	f.ok(f.present())
	f.now = f.now.Add(29_999 * time.Millisecond)
	f.restart()
	f.refused(enforcement.TooSoon, f.respond(""))
	f.now = f.now.Add(2 * time.Millisecond)
	f.ok(f.respond(""))
	if f.view.Answer.OptionID != "seen" || f.view.Answer.Assurance != engine.Auto {
		t.Errorf("the timer answered %+v", f.view.Answer)
	}
}

func TestAClockThatIsSetBackNeitherSkipsTheDelayNorBlocksForever(t *testing.T) {
	f := newFixture(t)
	f.advanceToApproval()
	f.now = f.now.Add(-24 * time.Hour)
	f.refused(enforcement.TooSoon, f.respond("approve"))
	f.ok(f.present())
	f.now = f.now.Add(4 * time.Second)
	f.ok(f.respond("approve"))
}

func TestTimersThatFellDueWhileNoServerRanFireInOrder(t *testing.T) {
	f := newFixture(t)
	timer := func(id, duration string) string {
		return fmt.Sprintf(`<intermediateCatchEvent id=%q><timerEventDefinition><timeDuration>%s</timeDuration></timerEventDefinition></intermediateCatchEvent>`, id, duration)
	}
	f.options.Workflows = []string{t.TempDir()}
	f.check(os.WriteFile(filepath.Join(f.options.Workflows[0], "slow.bpmn"), []byte(
		`<definitions xmlns="http://www.omg.org/spec/BPMN/20100524/MODEL"><process id="slow"><startEvent id="start"/>`+
			timer("late", "PT3H")+timer("first", "PT1H")+timer("second", "PT1H")+
			`<sequenceFlow id="a" sourceRef="start" targetRef="late"/><sequenceFlow id="b" sourceRef="start" targetRef="first"/>
			<sequenceFlow id="c" sourceRef="first" targetRef="second"/></process></definitions>`), 0o600))
	f.restart()
	f.ok(f.service.StartSession(t.Context(), Request{}, Starting{WorkflowID: "slow"}))
	if f.view.Status != Waiting {
		t.Fatalf("the session is %s", f.view.Status)
	}
	f.now = f.now.AddDate(0, 0, 1)
	f.restart()
	reply := f.getActivity()
	f.ok(reply)
	if f.view.Status != "completed" || reply.Token == "" {
		t.Errorf("the session is %s, with the token %q", f.view.Status, reply.Token)
	}
	export, err := f.service.AsOwner().Export(t.Context(), f.view.Session)
	f.check(err)
	var fired string
	for _, row := range export.Rows {
		if row.Type == engine.TimerFired {
			fired += row.ElementID + row.Time.Format(" 15:04 ")
		}
	}
	if fired != "first 10:00 second 11:00 late 12:00 " {
		t.Errorf("fired: %s", fired)
	}
}

func TestASessionEndsAndReplaysWhateverTheClockDoes(t *testing.T) {
	offsets := []time.Duration{-100 * 365 * 24 * time.Hour, -time.Hour, -time.Millisecond, 0, time.Hour, 200 * 365 * 24 * time.Hour}
	for first := range offsets {
		f := newFixture(t)
		began := f.now
		next := first
		callAfterClockJump := func(call func() Reply) {
			t.Helper()
			next++
			f.now = began.Add(offsets[next%len(offsets)])
			f.restart()
			f.ok(call())
		}
		callAfterClockJump(f.start)
		callAfterClockJump(func() Reply { return f.complete(stringAttr("summary", "One edit.")) })
		callAfterClockJump(f.present)
		callAfterClockJump(f.present)
		f.now = f.now.Add(DefaultMinDelay + time.Second)
		f.ok(f.respond("approve"))
		callAfterClockJump(func() Reply { return f.complete(stringAttr("risk", "low")) })
		callAfterClockJump(func() Reply { return f.complete(nil) })

		export, err := f.service.AsOwner().Export(t.Context(), f.view.Session)
		f.check(err)
		workflow, err := workflows.Load(export.Bundle, "")
		f.check(err)
		replay := trace.Replay(export, workflow, []ed25519.PublicKey{f.service.PublicKey()})
		if f.view.Status != "completed" || !replay.Holds() {
			t.Errorf("from step %d, the session is %s, and replays as %+v", first, f.view.Status, replay)
		}
	}
}
