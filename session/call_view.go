package session

import (
	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/enforcement/workspace/config"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/view"
)

func (c *call) viewBuilder() view.Builder {
	options := c.view
	options.Judged = c.collector.Judged
	return view.Builder{
		Options:     options,
		Session:     c.session,
		Caller:      c.req.Caller,
		AgentID:     c.req.AgentID,
		Keys:        c.service.keys,
		Entry:       &c.entry,
		Environment: viewEnvironment{c},
	}
}

// viewForPerson returns the full view of a locked session, with no handles.
func (s *Service) viewForPerson(session *enforcement.Session, caller auth.Caller) *view.View {
	c := &call{service: s, req: Request{Caller: caller}, session: session, view: view.Options{First: true, Full: true, ForPerson: true}}
	return c.viewBuilder().Build()
}

// viewEnvironment implements [view.Environment] for one call.
type viewEnvironment struct{ *call }

func (e viewEnvironment) RunningChecks() int {
	return len(e.service.jobs.Running(e.session.Start.Session, "")) + len(e.req.remoteChecks())
}

func (e viewEnvironment) IsRepeatingChecks() bool { return e.otherRunningJob(finalChecksHandle) != nil }

func (e viewEnvironment) Config() (*config.Config, error) { return e.sessionConfig() }

func (e viewEnvironment) HideSecrets(text string) string {
	return e.service.machine.Redactor(e.session.Start.Workspace).KnownValues(text)
}

func (e viewEnvironment) WhyConnectorsWait() error { return e.service.worker.WhyWaiting(e.session) }
