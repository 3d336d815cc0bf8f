package session

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/internal/clip"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/evidence"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/hoststate"
	"github.com/lockstep/lockstep/session/items"
	"github.com/lockstep/lockstep/session/sessionindex"
	"github.com/lockstep/lockstep/session/view"
	"github.com/lockstep/lockstep/session/workspaces"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows/catalog"
	"github.com/lockstep/lockstep/workflows/engine"
)

const (
	startTool   = "start_session"
	maxKeyBytes = 255
)

// StartSession starts a session.
func (s *Service) StartSession(ctx context.Context, req Request, starting Starting) Reply {
	if req.Submission != nil {
		starting.Key = req.Submission.Key // a request for evidence names the index, so that must be the same when the call comes again
	}
	if starting.Key != "" {
		return s.startIdempotent(ctx, req, starting)
	}
	for {
		reply := s.startAs(ctx, req, sessionindex.New(), starting)
		if !errors.Is(reply.err, host.ErrExists) {
			return reply
		}
	}
}

// startAs starts a session under an index. If that is taken, the reply's err is [host.ErrExists].
func (s *Service) startAs(ctx context.Context, req Request, index string, starting Starting) Reply {
	prepare := func(c *call) error {
		c.newIndex = index
		c.claimsSession = starting.claim
		return c.prepareStart(starting)
	}
	return s.handle(ctx, req, operation{tool: startTool, permission: auth.Run, kind: startsSession, evidence: prepare})
}

// prepareStart finds the workflow and the workspace, checks the inputs, and adds the event that starts the session.
func (c *call) prepareStart(starting Starting) error {
	c.entry.WorkflowID = clip.Text(starting.WorkflowID, 80)
	c.view.First = true
	if err := c.req.Caller.Require(c.op.permission, c.op.tool); err != nil {
		return err
	}
	folder, err := c.startWorkspace(starting)
	if err != nil {
		return err
	}
	entry, err := c.startWorkflow(starting, folder)
	if err != nil {
		return err
	}
	variables := enforcement.DecodeQuotedJSON(entry.Inputs, starting.Variables)
	if err := enforcement.CheckInputs(entry.Definition, variables); err != nil {
		return err
	}
	if err := c.service.worker.RequireReady(entry.Workflow, folder); err != nil {
		return err
	}
	if err := c.service.catalog.RequireTrusted(c.service.options.Home, folder, entry); err != nil {
		return err
	}
	c.setSession(hoststate.NewSession(entry.Workflow))
	start := trace.Start{
		Session:   c.newIndex,
		Version:   entry.Version,
		Digest:    entry.Digest,
		Source:    entry.Source,
		Workspace: folder,
		Goal:      starting.Goal,
		Parent:    starting.Parent,
		Owner:     c.req.Caller.ID,
		Strict:    c.service.options.Strict || entry.Strict,
		Request:   starting.fingerprint(),

		HidesBundled: entry.HidesBundled(),
	}
	baseline, err := c.recordBaseline(&start, starting.Base)
	if err != nil {
		return err
	}
	event := engine.Start(entry.ID(), variables, view.NotesFolder(c.newIndex))
	event.Attrs = slices.Concat(event.Attrs, c.req.withoutHome(start).Attrs(), baseline)
	c.filter = c.newFilter(start)
	c.addAgentEvent(event)
	return nil
}

// startWorkspace returns a new session's workspace. Unless the call names one, a session takes its parent's.
func (c *call) startWorkspace(starting Starting) (string, error) {
	folder, err := c.service.resolveWorkspace(c.req, starting.Workspace)
	if err != nil || starting.Parent == "" {
		return folder, err
	}
	locked, err := c.service.store.Lock(c.ctx, c.req.Caller, starting.Parent)
	if err != nil {
		return "", err
	}
	defer locked.Release()
	parent := hoststate.Session(locked).Start
	if starting.Workspace == "" && c.req.Submission == nil && c.service.workspaces.MayEnter(parent) {
		return parent.Workspace, nil
	}
	return folder, nil
}

func (c *call) startWorkflow(starting Starting, folder string) (entry catalog.Entry, err error) {
	if starting.Model != nil {
		return *starting.Model, nil
	}
	entry, c.view.Notice, err = c.service.catalog.Find(c.ctx, folder, starting.WorkflowID)
	return entry, err
}

// recordBaseline notes in start where the workspace is, and returns the attributes that say how it stands.
func (c *call) recordBaseline(start *trace.Start, base *evidence.Origin) (engine.Attrs, error) {
	var source evidence.Source = evidence.Local{LocalMachine: c.service.machine}
	if from := c.req.Submission; from != nil {
		source = &from.Submission
		start.Machine = from.MachineName
		start.Folder = from.Folder
	}
	if workflow := c.session.Workflow; evidence.FolderOf(*start) == "" && workflow.NeedsEvidence() {
		if c.req.Submission == nil && c.service.workspaces.IsConfined(c.req.Caller) {
			return nil, enforcement.NotAvailable.Refuse("%s checks a project's files, and this server has no workspace. %s", workflow.ID(), workspaces.RemoteAdvice)
		}
		return nil, enforcement.InvalidArgument.Refuse("%s checks a project's files, and the server does not know which. Pass workspace: the absolute path of the project's folder.", workflow.ID())
	}
	attrs, notice, err := c.collector.Begin(c.ctx, source, start, base)
	c.view.Notice = strings.TrimSpace(c.view.Notice + " " + notice)
	return attrs, err
}

// commitStart stores the new session. If the start is refused or fails, nothing of it is left.
func (c *call) commitStart(refused error) Reply {
	s := c.service
	if refused != nil {
		s.cleanUp(c.newIndex)
		return c.replyUnrecorded(nil, refused)
	}
	reply, rows := c.apply(nil)
	created := *c.session // once the host has the session, its connectors may move it
	if c.claimsSession {
		s.worker.Claim(c.newIndex)
	}
	err := s.store.Host.Create(c.ctx, hoststate.Wrap(c.session), rows)
	if err != nil && c.claimsSession {
		s.worker.Unclaim(c.newIndex)
	}
	if errors.Is(err, host.ErrExists) {
		return Reply{err: err}
	}
	if err != nil {
		s.cleanUp(c.newIndex)
		return c.replyUnrecorded(nil, err)
	}
	if !created.Ended() {
		s.workspaces.NoteMove(c.newIndex)
	}
	s.telemetry.CountStart(created.Start.WorkflowID)
	if created.Ended() {
		s.telemetry.CountEnd(created.Start.WorkflowID, created.Status())
	}
	c.count(reply)
	return reply
}

// fingerprint is what the record keeps of an idempotent start: a hash of the key, a dot, and a digest of the arguments.
func (s Starting) fingerprint() string {
	if s.Key == "" {
		return ""
	}
	arguments := engine.Attrs{}.WithString("workflow", s.WorkflowID).WithAttrs("variables", s.Variables).
		WithString("goal", s.Goal).WithString("workspace", s.Workspace).WithString("parent", s.Parent)
	return items.HashKey(s.Key)[:32] + "." + digestOf(arguments)
}

// startIdempotent derives the session's index from the caller and the key. A host creates an index only once, so
// however many servers are asked, one starts the session, and nothing else has to be stored or to expire.
func (s *Service) startIdempotent(ctx context.Context, req Request, starting Starting) Reply {
	if err := req.Caller.Require(auth.Run, startTool); err != nil {
		return s.refuseUnrecorded(ctx, req, startTool, err)
	}
	if len(starting.Key) > maxKeyBytes {
		return s.refuseUnrecorded(ctx, req, startTool, enforcement.LimitExceeded.Refuse("An idempotency key has at most %d bytes. Use a UUID.", maxKeyBytes))
	}
	keyHash := sha256.Sum256([]byte(starting.Key))
	lock := &s.startLocks[int(keyHash[0])%len(s.startLocks)]
	lock.Lock()
	defer lock.Unlock()
	for attempt := 0; ; attempt++ { // an index that an unrelated session has is skipped
		index, isUsable := sessionindex.ForKey(req.Caller.ID, starting.Key, attempt)
		if !isUsable {
			continue
		}
		existing, err := s.fingerprintOf(ctx, req.Caller, index)
		if errors.Is(err, host.ErrNotFound) {
			reply := s.startAs(ctx, req, index, starting)
			if !errors.Is(reply.err, host.ErrExists) {
				return reply
			}
			existing, err = s.fingerprintOf(ctx, req.Caller, index) // another server was first
		}
		existingKey, _, _ := strings.Cut(existing, ".")
		switch {
		case err != nil && !errors.Is(err, host.ErrNotFound):
			return s.refuseUnrecorded(ctx, req, startTool, err)
		case existing == starting.fingerprint():
			req.Session = index
			return s.handle(ctx, req, operation{tool: startTool, permission: auth.Run, gate: (*call).repeatStart})
		case strings.HasPrefix(starting.fingerprint(), existingKey+"."):
			return s.refuseUnrecorded(ctx, req, startTool,
				enforcement.HandleUsed.Refuse("This idempotency key started session %s, with other arguments. Use a new key for a new session.", index))
		}
	}
}

// repeatStart gives a start that has been made before the same reply again.
func (c *call) repeatStart() error {
	c.view.First = true
	c.view.Resend = true
	c.resendToken()
	c.warn(enforcement.RepeatedCall.Warn("This key had started the session already. Nothing changed."))
	return nil
}

// fingerprintOf returns a session's fingerprint, or "" if it is another caller's or was started with no key.
func (s *Service) fingerprintOf(ctx context.Context, caller auth.Caller, index string) (string, error) {
	locked, err := s.store.Host.Lock(context.WithoutCancel(ctx), index)
	if err != nil {
		return "", err
	}
	defer locked.Release()
	if start := hoststate.Session(locked).Start; start.Owner == caller.ID {
		return start.Request, nil
	}
	return "", nil
}

// EndSession terminates a session, on the record. It skips requireMovable, so that a session
// that waits at a checkpoint can be abandoned.
func (s *Service) EndSession(ctx context.Context, req Request, reason string) Reply {
	return s.handle(ctx, req, operation{tool: "end_session", permission: auth.Run, terminates: true, gate: func(c *call) error {
		if err := c.session.RequireOpen(); err != nil {
			return err
		}
		if strings.TrimSpace(reason) == "" {
			return enforcement.InvalidArgument.Refuse("reason is missing. Say why the session ends early: the person will read it.")
		}
		c.addAgentEvent(engine.Cancel(reason))
		return nil
	}})
}
