package evidence

import (
	"context"
	"maps"
	"slices"

	"github.com/lockstep/lockstep/enforcement/workspace/examine"
)

// This file runs checks on the base while the agent works. A check waits for the run of the tests,
// which every examination needs. It never waits for the other checks, which few examinations need.

// preparationKey tells a session's two runs on the base apart.
type preparationKey struct {
	session string
	// otherChecks is false for the run of the tests.
	otherChecks bool
}

// preparation is a run on the base of a change, in the background.
type preparation struct {
	preparationKey
	workspace string
	cancel    context.CancelFunc
	done      chan struct{}
}

// prepare runs work in the background, until it is stopped. It does nothing if that key's work is running.
func (m *Machine) prepare(key preparationKey, workspace string, work func(context.Context)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.preparing[key] != nil {
		return
	}
	if m.preparing == nil {
		m.preparing = map[preparationKey]*preparation{}
	}
	ctx, cancel := context.WithCancel(context.Background())
	p := &preparation{preparationKey: key, workspace: workspace, cancel: cancel, done: make(chan struct{})}
	m.preparing[key] = p
	go func() {
		defer close(p.done)
		defer cancel()
		defer func() {
			// The same run is made again when the change is examined, where a panic is reported.
			_ = recover()
			m.mu.Lock()
			defer m.mu.Unlock()
			delete(m.preparing, key)
		}()
		work(ctx)
	}()
}

// prepareOtherChecks runs the linters and builds on the base once the tests are done. That shows what
// they complained of before the agent installed any dependency.
func (m *Machine) prepareOtherChecks(request Request, project examine.Project, base string) {
	if len(request.PrepareOthers) == 0 || project.Config == nil || base == "" {
		return
	}
	project.Progress = nil
	m.prepare(preparationKey{session: request.Session, otherChecks: true}, request.Folder, func(ctx context.Context) {
		m.awaitBase(ctx, request.Session, func(string) {})
		for _, name := range request.PrepareOthers {
			if command, configured := project.Config.Commands[name]; configured && ctx.Err() == nil {
				project.PrepareFallback(ctx, base, command)
			}
		}
	})
}

// stopOtherChecks ends the runs of [Machine.prepareOtherChecks] for all sessions of a workspace, since
// they share one scratch copy.
func (m *Machine) stopOtherChecks(workspace string) {
	m.stopPreparations(func(p *preparation) bool { return p.otherChecks && p.workspace == workspace })
}

// stopPreparations cancels the runs that match, and returns once their processes are gone.
func (m *Machine) stopPreparations(matches func(*preparation) bool) {
	m.mu.Lock()
	running := slices.Collect(maps.Values(m.preparing))
	m.mu.Unlock()
	running = slices.DeleteFunc(running, func(p *preparation) bool { return !matches(p) })
	for _, p := range running {
		p.cancel()
	}
	for _, p := range running {
		<-p.done
	}
}

// awaitBase waits for the tests on the base, so that two runs of one suite do not meet on a port or a database.
func (m *Machine) awaitBase(ctx context.Context, session string, progress func(string)) {
	m.mu.Lock()
	p := m.preparing[preparationKey{session: session}]
	m.mu.Unlock()
	if p == nil {
		return
	}
	progress("Waiting for the tests to finish on the base")
	select {
	case <-p.done:
	case <-ctx.Done():
	}
}
