// Package engine defines the interface between the workflow engines (packages bpmn and cmmn) and
// the hosts that run them. It holds the shared types, and no engine of its own.
//
// # The model
//
// A [Machine] is a compiled workflow. One run of it is called a case, and a [State] is that case at
// one moment. The host passes a state and an [Event] to [Machine.Advance] and gets back a [Step]:
// the next state, the commands to carry out, and the rows to append to the record.
//
// Everything that a case waits for is a [Wait] with a unique [Key], and the event that ends the
// wait carries that key. Each event is stored as an input row of the record, so replaying a record
// means feeding its input rows to a new machine and comparing the rows that come out.
//
// For replay to work, a machine must never do I/O, read a clock or a random source, start a
// goroutine, depend on the order of a Go map, or modify the state that it is given.
//
// # What a host must do
//
// The host sets the time of each event. It reads the open waits from [State.Waits], and ends each
// with an event from one of these constructors:
//
//	Kind of wait             What it waits for                 Constructor
//	activity                 the agent's work                  [Checked], then [Complete] or [Fail]
//	checkpoint               a person's answer                 [Answer]
//	choice                   the agent's pick of an option     [Choose]
//	message, signal, event   something outside the case        [Send]
//	connector                the host's own call, [Wait.Call]  [Return], [Fail] or [Stall]
//	timer                    the time in [Wait.Due]            [Fire]
//	incident                 a person's fix, see [Wait.Text]   [Resolve]
//
// The host must fire the timers that are due before it applies any other event, and whenever
// [Waits.NextTimer] falls due. It asks for the next timer again after each [Fire], because one timer
// may start or withdraw another. The event keeps the due time as its time, so a case runs the same
// way whether or not a server was up.
//
// The tool send_event maps to [Send], which finds the wait by the event's name or by its element's
// id. A message goes to one wait, and a signal goes to every wait of that name.
//
// An activity_id that comes without a handle maps to [Choose]. [Waits.Available] lists what may be
// chosen: the branches of a labelled gateway (each under the id of its first activity), an ad-hoc
// activity, an enabled or discretionary plan item, or a stage that may be completed by hand. An
// activity_id that comes with a handle is not a false claim if completing the handle's activity
// makes it available, and the host may go on to choose it.
//
// A [Command] with Withdrawn set names a wait that was interrupted. Its handle is no longer valid.
//
// # Files
//
// Start with engine.go ([Machine], [State], [Step]). Then read event.go (what goes in), wait.go
// (what a case waits for) and row.go (what comes out). definition.go describes what a workflow
// declares, address.go finds the wait that a name refers to, and change.go and connector.go hold
// the types for measured changes and for connectors.
//
// This package is not part of the promised API.
package engine
