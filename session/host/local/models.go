package local

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
)

const bundleFormat = 1

type storedBundle struct {
	Format int `json:"format"`
	workflows.Bundle
}

// workflowKey identifies a workflow in a pinned bundle.
type workflowKey struct{ digest, id string }

func (h *Host) bundlePath(digest string) string { return h.home.Path("models", digest, "bundle.json") }

// pin stores a bundle under its digest, unless an intact copy is already there.
func (h *Host) pin(ctx context.Context, bundle workflows.Bundle) error {
	digest := bundle.Digest()
	if _, err := h.readBundle(digest); err == nil {
		return nil
	}
	text, err := json.Marshal(storedBundle{bundleFormat, bundle})
	if err != nil {
		return err
	}
	unlock, err := h.home.Lock(ctx, ".models")
	if err != nil {
		return err
	}
	defer unlock()
	if _, err := h.readBundle(digest); err == nil { // A session that started at the same moment has pinned it.
		return nil
	}
	if err := h.home.Replace(h.bundlePath(digest), text); err != nil {
		return err
	}
	return h.home.SyncFolder(h.home.Path("models"))
}

func (h *Host) readBundle(digest string) (workflows.Bundle, error) {
	var stored storedBundle
	if _, err := hex.DecodeString(digest); err != nil {
		return stored.Bundle, fmt.Errorf("%q is not a digest", digest)
	}
	text, err := h.home.Read(h.bundlePath(digest))
	if err == nil && (json.Unmarshal(text, &stored) != nil || stored.Digest() != digest) {
		err = host.Damage("its pinned model was changed or removed")
	}
	return stored.Bundle, err
}

// workflow returns the workflow that a session was started on.
func (h *Host) workflow(start trace.Start) (*workflows.Workflow, error) {
	h.mu.Lock()
	workflow := h.workflows[workflowKey{start.Digest, start.WorkflowID}]
	h.mu.Unlock()
	if workflow != nil {
		return workflow, nil
	}
	bundle, err := h.readBundle(start.Digest)
	if err != nil {
		return nil, err
	}
	workflow, err = workflows.Load(bundle, start.WorkflowID)
	if err != nil {
		return nil, fmt.Errorf("this Lockstep cannot run the pinned model: %w", err)
	}
	h.cacheWorkflow(workflow)
	return workflow, nil
}

func (h *Host) cacheWorkflow(workflow *workflows.Workflow) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.workflows) >= maxCached {
		clear(h.workflows)
	}
	h.workflows[workflowKey{workflow.Digest, workflow.ID()}] = workflow
}
