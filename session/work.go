package session

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/place"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/workflows"
	"github.com/lockstep/lockstep/workflows/agent"
)

// Work has this process carry out commands and fire timers, for every session that it
// can, until the service is closed. A server calls it; a command that soon exits does not.
func (s *Service) Work() {
	s.worksForAll.Store(true)
	s.host.Work(worker{s})
}

// worker is the service as a host calls it.
type worker struct{ *Service }

func (w worker) Accepts(state host.State) bool {
	c := hoststate.Unwrap(state)
	if _, asked := w.runs.Load(c.Start.Session); asked {
		return true
	}
	outside := w.options.Workspace != "" && c.Start.Workspace != "" && !place.Holds(w.options.Workspace, c.Start.Workspace)
	barred := len(c.Workflow.Connectors) > 0 && !w.mayEnter(c.Start) // timers alone touch no workspace
	return w.worksForAll.Load() && !outside && !barred && w.canRun(c.Workflow) == nil
}

func (w worker) Wake(ctx context.Context, index string) error {
	return w.background(ctx, index, func(*turn) error { return nil }) // loading a session fires them
}

// canRun refuses a workflow that names an operation which this program lacks, or calls one wrongly.
func (s *Service) canRun(workflow *workflows.Workflow) error {
	if err := s.canRunAgents(workflow); err != nil {
		return err
	}
	for _, task := range workflow.Connectors {
		if task.Operation == agent.Run {
			continue
		}
		if err := checkTask(task, s.operations); err != nil {
			return enforcement.NotAvailable.Refuse("%s cannot run %s. %s Mend the model; `lockstep connectors` lists the operations.",
				workflow.ID(), task.ElementID, connector.ErrorOf(err).Message)
		}
	}
	return nil
}

// readyToCall says before a session starts that its connectors could not run.
func (s *Service) readyToCall(workflow *workflows.Workflow, folder string) error {
	err := s.canRun(workflow)
	if err == nil && len(workflow.Connectors) > 0 {
		_, err = s.config(folder)
	}
	return err
}

// moves lets those who wait for a session hear at once that this process has moved it.
type moves struct {
	mu      sync.Mutex
	waiting map[string][]chan struct{}
}

func (m *moves) announce(index string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, moved := range m.waiting[index] {
		select {
		case moved <- struct{}{}:
		default:
		}
	}
}

// until asks whether a session is as wanted: now, after each move, and now and then in
// case another process has moved it. It reports false if the context ended first.
func (m *moves) until(ctx context.Context, index string, wanted func() bool) bool {
	moved := make(chan struct{}, 1)
	m.mu.Lock()
	if m.waiting == nil {
		m.waiting = map[string][]chan struct{}{}
	}
	m.waiting[index] = append(m.waiting[index], moved)
	m.mu.Unlock()
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.waiting[index] = slices.DeleteFunc(m.waiting[index], func(c chan struct{}) bool { return c == moved })
		if len(m.waiting[index]) == 0 {
			delete(m.waiting, index)
		}
	}()
	for ctx.Err() == nil {
		if wanted() {
			return true
		}
		select {
		case <-ctx.Done():
		case <-moved:
		case <-time.After(pollEvery):
		}
	}
	return false
}
