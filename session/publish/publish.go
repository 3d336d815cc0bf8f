// Package publish keeps the workflows that a team has uploaded to its servers, in numbered versions.
//
// Start at [Store.Publish] and [Store.Activate]. A published version is never changed or removed.
//
// This package is not part of the promised API.
package publish

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/lockstep/lockstep/enforcement"
	"github.com/lockstep/lockstep/session/auth"
	"github.com/lockstep/lockstep/session/connector"
	"github.com/lockstep/lockstep/session/host"
	"github.com/lockstep/lockstep/session/items"
	"github.com/lockstep/lockstep/session/preflight"
	"github.com/lockstep/lockstep/trace"
	"github.com/lockstep/lockstep/workflows"
)

// Model is a workflow that has been published.
type Model struct {
	ID string `json:"id"`
	// Active is the version that new sessions get, or 0 if they get what the folders of workflows hold.
	Active      int          `json:"active"`
	Versions    []Version    `json:"versions"`
	Activations []Activation `json:"activations,omitempty"`
}

// Version is one publication of a model.
type Version struct {
	// Number counts a model's versions from 1.
	Number int `json:"version"`
	// Declared is the version that its file states.
	Declared  string    `json:"declared_version,omitempty"`
	Title     string    `json:"title"`
	Digest    string    `json:"digest"`
	Published time.Time `json:"published"`
	By        string    `json:"by,omitempty"`
}

// Activation is a change of a model's active version.
type Activation struct {
	Version int       `json:"version"`
	Time    time.Time `json:"time"`
	By      string    `json:"by,omitempty"`
}

// Publication is the outcome of [Store.Publish].
type Publication struct {
	ID string `json:"id"`
	Version
	// Created is false if the latest version had the same files, so that a retry makes no second version.
	Created bool `json:"created"`
	// Problems are those that do not keep the workflow from running.
	Problems workflows.Problems `json:"problems,omitempty"`
}

// Store keeps the published models. It is safe for concurrent use.
type Store struct {
	models items.Collection[Model]
	// bundles holds the files of each version, under their digest.
	bundles    items.Collection[workflows.Bundle]
	operations *connector.Registry
	now        func() time.Time

	mu       sync.Mutex
	compiled map[compiledKey]*workflows.Workflow
}

// NewStore returns the store that is kept in a host's items. It checks the connectors of uploads against the operations.
func NewStore(hostItems host.Items, operations *connector.Registry, now func() time.Time) *Store {
	return &Store{
		models:     items.NewCollection[Model](hostItems, "models"),
		bundles:    items.NewCollection[workflows.Bundle](hostItems, "bundles"),
		operations: operations,
		now:        now,
		compiled:   map[compiledKey]*workflows.Workflow{},
	}
}

// Publish stores files as the next version of the workflow of that id in them or, for "", of the first
// that can run. It activates nothing. If the model is invalid, the error is [workflows.Problems].
func (s *Store) Publish(ctx context.Context, caller auth.Caller, files workflows.Bundle, workflowID string) (*Publication, error) {
	if err := caller.Require(auth.Administer, "publish"); err != nil {
		return nil, err
	}
	bundle, err := readUpload(files)
	if err != nil {
		return nil, err
	}
	workflow, err := workflows.Load(bundle, workflowID)
	if _, isInvalid := errors.AsType[workflows.Problems](err); isInvalid {
		return nil, err
	}
	if err != nil {
		return nil, enforcement.InvalidArgument.Refuse("%v", err)
	}
	connectorProblems := preflight.Problems(workflow, s.operations)
	if connectorProblems.Err() != nil {
		return nil, connectorProblems
	}
	if err := s.bundles.Set(ctx, workflow.Digest, &bundle); err != nil {
		return nil, err
	}
	published := &Publication{ID: workflow.ID(), Problems: append(workflows.Validate(bundle), connectorProblems...)}
	err = s.models.Update(ctx, items.HashKey(workflow.ID()), func(model *Model) (*Model, error) {
		if model == nil {
			model = &Model{ID: workflow.ID()}
		}
		count := len(model.Versions)
		published.Created = count == 0 || model.Versions[count-1].Digest != workflow.Digest
		if published.Created {
			model.Versions = append(model.Versions, Version{
				Number:    count + 1,
				Declared:  workflow.Version,
				Title:     workflow.Title,
				Digest:    workflow.Digest,
				Published: trace.Instant(s.now()),
				By:        caller.Label(),
			})
		}
		published.Version = model.Versions[len(model.Versions)-1]
		return model, nil
	})
	return published, err
}

// Activate makes a version the one that new sessions get. With 0, they get what the folders of workflows hold.
// Running sessions keep their version.
func (s *Store) Activate(ctx context.Context, caller auth.Caller, id string, number int) (*Model, error) {
	if err := caller.Require(auth.Administer, "activate"); err != nil {
		return nil, err
	}
	if number != 0 {
		// A version that this release cannot run must not replace one that it can.
		if _, err := s.Version(ctx, id, number); err != nil {
			return nil, err
		}
	}
	var activated *Model
	err := s.models.Update(ctx, items.HashKey(id), func(model *Model) (*Model, error) {
		activated = model
		if model == nil {
			return nil, s.unknownModel(ctx, id)
		}
		if model.Active != number {
			model.Active = number
			model.Activations = append(model.Activations, Activation{Version: number, Time: trace.Instant(s.now()), By: caller.Label()})
		}
		return model, nil
	})
	return activated, err
}

// Models lists the published models, in the order of their ids.
func (s *Store) Models(ctx context.Context) ([]*Model, error) {
	models, err := s.models.All(ctx)
	return slices.SortedFunc(maps.Values(models), func(a, b *Model) int { return cmp.Compare(a.ID, b.ID) }), err
}

// Model returns a published model, or a refusal if there is none of that id.
func (s *Store) Model(ctx context.Context, id string) (*Model, error) {
	found, err := s.models.Get(ctx, items.HashKey(id))
	if found == nil && err == nil {
		return nil, s.unknownModel(ctx, id)
	}
	return found, err
}

func (s *Store) unknownModel(ctx context.Context, id string) error {
	models, _ := s.Models(ctx) // only for the hint
	ids := make([]string, len(models))
	for i, published := range models {
		ids[i] = published.ID
	}
	return enforcement.RefuseUnknown("published model", id, ids, "Publish it first.")
}

// Version returns a published version, compiled.
func (s *Store) Version(ctx context.Context, id string, number int) (*workflows.Workflow, error) {
	published, err := s.Model(ctx, id)
	if err != nil {
		return nil, err
	}
	if number < 1 || number > len(published.Versions) {
		return nil, enforcement.NotFound.Refuse("%s has no version %d. Its versions are 1 to %d.", id, number, len(published.Versions))
	}
	return s.compile(ctx, id, published.Versions[number-1].Digest)
}
